"""Finding the files that a manifest names.

Manifests are written on other machines and for other working folders. One reading of the paths,
a base folder and a leading part to drop, is chosen for the whole manifest, so a missing file is
never replaced by a namesake from somewhere else.
"""

from __future__ import annotations

import os
import re
from pathlib import PurePath, PurePosixPath

from seta.data.sample_set import Note, some
from seta.data.storage import File, OutsideFolder, is_system_file, printable, shared_depth
from seta.errors import SetaError

_PROBES = 200
_ANNOTATION_FOLDERS = {"annotations", "labels", "meta", "metadata", "manifests", "splits"}


def locate(references: dict[str, str], manifest: File, note: Note) -> dict[str, File]:
    """The file of each reference that has one. `references` says where each is written."""
    if not references:
        return {}
    finder = _Finder(manifest)
    folder = manifest.path.parent
    parts = {reference: _split(reference) for reference in references}
    found = finder.find_all(folder, parts, 0)
    if not found and (reading := _other_reading(finder, list(parts.values()))):
        base, drop = reading
        found = finder.find_all(base, parts, drop)
        if drop:
            dropped = PurePosixPath(*next(iter(parts.values()))[:drop])
            note(f"The paths in {manifest.name} were found without their leading '{dropped}'.")
    for reference, where in references.items():
        target = found[reference].path if reference in found else _join(folder, parts[reference])
        if not manifest.storage.allows(target):
            raise OutsideFolder(
                f"{where}: '{reference}' leads outside the folders that may be read."
            )
    if not found:
        reference, where = next(iter(references.items()))
        raise SetaError(
            f"None of the files in {manifest.name} was found, such as '{reference}' ({where}). "
            "Paths count from the manifest's folder."
        )
    if finder.respelt:
        note(f"Some paths in {manifest.name} matched only in another case or with an extension.")
    return found


def _split(reference: str) -> tuple[str, ...]:
    return PurePosixPath(reference.strip().replace("\\", "/").replace("\0", "")).parts


def _join(base: PurePath, parts: tuple[str, ...]) -> PurePath:
    return PurePath(os.path.normpath(base.joinpath(*parts)))


def _other_reading(finder: _Finder, paths: list[tuple[str, ...]]) -> tuple[PurePath, int] | None:
    if any(".." in parts for parts in paths):
        return None
    manifest = finder.manifest
    folder = manifest.path.parent
    bases = [folder, *finder.subfolders(folder)]
    if folder.name.lower() in _ANNOTATION_FOLDERS:
        bases += [folder.parent, *finder.subfolders(folder.parent)]
    bases += [sub for base in bases[1:] if base.name == "images" for sub in finder.subfolders(base)]
    probes = paths[:: -(-len(paths) // _PROBES)]
    for drop in range(shared_depth([parts[:-1] for parts in paths]) + 1):
        hits = {
            base: sum(finder.find(base, parts[drop:]) is not None for parts in probes)
            for base in bases
        }
        most = max(hits.values())
        if not most:
            continue
        best = [base for base, count in hits.items() if count == most]
        # instances_val.json goes with val/, and images/ is likelier than masks/.
        words = [*re.split(r"[\W_]+", manifest.path.stem.lower()), "images", "audio"]
        named = (base for word in words for base in best if base.name.lower() == word)
        if base := best[0] if len(best) == 1 or best[0] == folder else next(named, None):
            return base, drop
        raise SetaError(
            f"The files in {manifest.name} are in several folders "
            f"({some([base.name for base in best])}). Put the folder's name in each path."
        )
    return None


class _Finder:
    """Looks paths up as Windows and macOS do, without regard to case or the form of accents."""

    def __init__(self, manifest: File) -> None:
        self.manifest = manifest
        self.respelt = False
        self._listings: dict[PurePath, tuple[dict[str, bool], dict[str, list[str]]]] = {}

    def find_all(
        self, base: PurePath, paths: dict[str, tuple[str, ...]], drop: int
    ) -> dict[str, File]:
        self.respelt = False
        found = {reference: self.find(base, parts[drop:]) for reference, parts in paths.items()}
        return {reference: self.manifest.at(path) for reference, path in found.items() if path}

    def find(self, base: PurePath, parts: tuple[str, ...]) -> PurePath | None:
        if not parts:
            return None
        path = self._existing(_join(base, parts))
        return path if path and not self._listing(path.parent)[0].get(path.name, True) else None

    def subfolders(self, folder: PurePath) -> list[PurePath]:
        children = sorted(self._listing(folder)[0].items())
        return [folder / name for name, is_sub in children if is_sub and not is_system_file(name)]

    def _existing(self, path: PurePath) -> PurePath | None:
        if path.name in self._listing(path.parent)[0]:
            return path
        if path.parent == path or not self.manifest.storage.allows(path.parent):
            return None
        folder = path.parent if self._listing(path.parent)[0] else self._existing(path.parent)
        if folder is None:
            return None
        exact, loose = self._listing(folder)
        alike = [path.name] if path.name in exact else loose.get(_loose(path.name), [])
        if len(alike) != 1:
            return None
        self.respelt |= printable(alike[0]) != printable(path.name)
        return folder / alike[0]

    def _listing(self, folder: PurePath) -> tuple[dict[str, bool], dict[str, list[str]]]:
        if folder not in self._listings:
            try:
                exact = self.manifest.storage.children(folder)
            except (OSError, OutsideFolder):
                exact = {}
            loose: dict[str, list[str]] = {}
            for name, is_folder in exact.items():
                loose.setdefault(_loose(name), []).append(name)
                if not is_folder and (stem := name.rpartition(".")[0]):
                    loose.setdefault(_loose(stem), []).append(name)
            self._listings[folder] = exact, loose
        return self._listings[folder]


def _loose(name: str) -> str:
    return printable(name).casefold()
