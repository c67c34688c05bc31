"""`load_samples`: from whatever a user has to a `SampleSet`."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from seta.data.sample_set import Entry, Note, SampleSet, describe, some
from seta.data.storage import Disk, File, OutsideFolder, printable
from seta.errors import SetaError, suggest

PathLike = str | os.PathLike[str]
Loader = Callable[[Path], Iterable[Any]]
_WILDCARD = re.compile(r"[*?[]")


def load_samples(
    source: Any,
    *,
    load: Loader | None = None,
    within: PathLike | Iterable[PathLike] | None = None,
    clips: str | None = None,
    fields: Sequence[str] | None = None,
) -> SampleSet:
    """The samples in a path, a glob or a sequence, each decoded only when it is asked for.

    Args:
        source: A file, folder or glob, or a sequence of values, paths or `Sample`s.
        load: Reads a format of your own: it takes the path and returns values or `Sample`s.
        within: The folders outside which nothing may be read, by any link or manifest.
        clips: How video files are cut, thinned and reduced: any of a clip's length, the most
            frames a second and the longest side. Without it, each file is one whole sample.
        fields: Columns of a table, DataFrame or Hugging Face data set. Each sample is then a dict
            of them, with the files that they name decoded. Not used with `load`.

    Raises:
        SetaError: The source is missing, ambiguous or empty.

    Example:
        >>> samples = seta.load_samples("footage/", clips="4s,5fps,640px")
    """
    if isinstance(source, SampleSet):
        return source
    # The readers need NumPy and Pillow, which `import seta` does not wait for.
    from seta.data.sequences import sequence_entries
    from seta.data.video import Clips, cut_into_clips

    if isinstance(fields, str) or not all(isinstance(field, str) for field in fields or ()):
        raise SetaError(f"fields= is a list of a table's column names, not {fields!r:.60}.")
    disk, cutting, fields = _disk(within), Clips.parse(clips), fields or ()
    notes: list[str] = []
    if from_files := isinstance(source, str | os.PathLike):
        origin = printable(os.fspath(source))
        with _blamed(f"Cannot read {origin}"):
            entries = _path_entries(os.fspath(source), disk, load, notes.append, fields)
    else:
        origin = f"a Python {type(source).__name__}"
        entries = sequence_entries(source, disk, notes.append, fields)
    entries = cut_into_clips(entries, cutting, notes.append)
    if not entries:
        raise SetaError(" ".join([f"There are no samples in {origin}.", *notes[-2:]]))
    return SampleSet(entries, origin=origin, from_files=from_files, notes=notes)


def _disk(within: PathLike | Iterable[PathLike] | None) -> Disk:
    if within is None:
        return Disk()
    folders = [within] if isinstance(within, str | os.PathLike) else within
    return Disk(tuple(Path(folder).expanduser().resolve() for folder in folders))


def _path_entries(
    typed: str, disk: Disk, load: Loader | None, note: Note, fields: Sequence[str]
) -> list[Entry]:
    from seta.data.folders import entries_of, entries_of_many

    path = _as_path(typed, disk)
    if path.exists():
        file = File(disk, path)
        return _loaded(path, disk, load, note) if load else entries_of(file, note, fields)
    if not _WILDCARD.search(typed):
        raise _not_found(typed, path, disk)
    root, matches = _glob(typed, path, disk, note)
    if not load:
        return entries_of_many(File(disk, root), [File(disk, one) for one in matches], note, fields)
    return [
        replace(entry, id=f"{File(disk, match).id_under(root)}#{entry.id}")
        for match in matches
        for entry in _loaded(match, disk, load, note)
    ]


def _as_path(typed: str, disk: Disk) -> Path:
    if not typed.strip():
        raise SetaError("The path of the data is empty. Name a file, a folder or a glob.")
    if re.match(r"\w{2,}://", typed):
        raise SetaError(f"'{typed}' is an address, not a path. Download the data first.")
    path = Path(typed).expanduser().absolute()
    if not (disk.allows(path) and path.exists()):
        # Pasted paths come with quotes, spaces or another system's slashes.
        path = Path(typed.strip().strip("\"'").replace("\\", "/")).expanduser().absolute()
    disk.check(path, typed)
    return path.resolve() if ".." in path.parts and path.exists() else path


def _not_found(typed: str, path: Path, disk: Disk) -> SetaError:
    hint = ""
    if disk.allows(path.parent) and path.parent.is_dir():
        hint = suggest(path.name, disk.children(path.parent))
    hint = hint if hint.startswith("Did you mean") else "Check the path."
    return SetaError(f"There is no file or folder '{typed}'. {hint}")


def _glob(typed: str, pattern: Path, disk: Disk, note: Note) -> tuple[Path, list[Path]]:
    root = next(folder for folder in pattern.parents if folder.is_dir())
    rest = pattern.relative_to(root)
    disk.check(root, typed)
    if disk.within is not None and ".." in rest.parts:
        raise OutsideFolder(f"'{typed}' may lead outside the folders that may be read.")
    # Cameras write .JPG, and whoever types *.jpg means those too.
    if re.fullmatch(r"\.\w+", rest.suffix):
        any_case = "".join(f"[{letter.lower()}{letter.upper()}]" for letter in rest.suffix[1:])
        rest = rest.with_suffix(f".{any_case}")
    # Path.glob is no substitute: it takes hidden files, and ** alone gives only folders.
    found = glob.iglob(str(rest), root_dir=root, recursive=True)  # noqa: PTH207
    matches = sorted({root / name for name in found})
    # What lies behind a link that leads outside is not even named.
    matches = [match for match in matches if disk.allows(match.parent)]
    if outside := [match.name for match in matches if not disk.allows(match)]:
        note(f"Skipped links that lead outside the folders that may be read: {some(outside)}.")
    if matches := [match for match in matches if disk.allows(match)]:
        return root, matches
    raise SetaError(f"Nothing matches '{typed}'. Use ** to look in subfolders as well.")


def _loaded(path: Path, disk: Disk, load: Loader, note: Note) -> list[Entry]:
    from seta.data.sequences import sequence_entries

    # The user's function opens files by itself, so their folder is checked beforehand.
    for link in filter(Path.is_symlink, path.rglob("*") if disk.within is not None else ()):
        disk.check(link, str(link.relative_to(path)))
    with _blamed(f"The load= function failed on {path.name}"):
        found = load(path)
        if found is None or isinstance(found, str):
            raise SetaError(f"load= must return a sequence of samples, not {type(found).__name__}.")
        for sentence in found.notes if isinstance(found, SampleSet) else ():
            note(sentence)
        return sequence_entries(found, disk, note)


@contextmanager
def _blamed(opening: str) -> Iterator[None]:
    try:
        yield
    except (SetaError, MemoryError):
        raise
    except Exception as error:  # Decoders and users' functions raise anything at all.
        raise SetaError(f"{opening}: {describe(error)}") from error
