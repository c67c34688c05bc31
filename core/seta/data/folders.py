"""Deciding what in a folder, a zip or a glob is a sample, and what only describes them."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePath

from seta.data.arrays import is_stack, npy_entries, npz_entries
from seta.data.containers import holds_only_audio
from seta.data.manifests import BINARY_TABLES, TABLES, Manifest, read_manifest
from seta.data.media import AUDIO, IMAGES, MEDIA, VIDEOS, file_entries, unknown_format
from seta.data.sample_set import Broken, Entry, Note, bounded, describe, some
from seta.data.sidecars import find_sidecars
from seta.data.storage import Archive, Disk, File, OutsideFolder, is_system_file, shared_depth, walk
from seta.data.tables import Names
from seta.errors import SetaError

_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}
_CONTAINERS = {"images", "imgs", "img", "jpegimages", "audio", "wav", "wavs", "clips", "data"}
_PAPERWORK = re.compile(
    r"((readme|licen[cs]e|cc-?by|cc0)([-. ].*)?|copying|notice|source|requirements)\.txt",
    re.IGNORECASE,
)
_STRAY_FILES = 3
_PROBES = 20
_MOST_MANIFESTS = 20  # More tables than this beside the samples are sidecars, one for each.


def entries_of(file: File, note: Note, fields: Names = ()) -> list[Entry]:
    """The samples of one file or folder that the user named."""
    if isinstance(file.storage, Disk) and os.path.isdir(file.path):  # noqa: PTH112
        return entries_of_many(file, [file], note, fields)
    if file.suffix == ".zip":
        root = _archive_root(Archive(file), note)
        return entries_of_many(root, [root], note, fields)
    if fields and file.suffix not in TABLES + BINARY_TABLES:
        raise SetaError(f"{file.name} is no table. {_wanted(fields)}")
    if file.suffix in (*TABLES, *BINARY_TABLES, ".txt"):
        return read_manifest(file, note, fields).entries
    if file.suffix == ".npy":
        return npy_entries(file, note)
    if file.suffix == ".npz":
        return npz_entries(file, note)
    if file.suffix not in MEDIA + VIDEOS and not holds_only_audio(file):
        raise unknown_format(file)
    entries = file_entries(file, file.name)
    if isinstance(entries[0].read, Broken):
        raise SetaError(f"Cannot read {file.name}: {entries[0].read.cause}")
    return entries


def entries_of_many(root: File, places: list[File], note: Note, fields: Names) -> list[Entry]:
    """The samples among files and folders that lie under `root`."""
    skipped: dict[str, list[str]] = {}
    found: dict[File, None] = {}
    for place in places:
        parts = place.path.relative_to(root.path).parts
        if any(is_system_file(part) and part != ".." for part in parts):
            skipped.setdefault("hidden and system files", []).append(place.name)
        elif place == root or os.path.isdir(place.path):  # noqa: PTH112
            found.update(dict.fromkeys(bounded(walk(place, skipped), place.name)))
        else:
            found[place] = None
    names = {file: file.id_under(root.path) for file in found}
    files = sorted(names, key=names.__getitem__)
    if fields:
        tables = [file for file in files if file.suffix in TABLES + BINARY_TABLES]
        return _joined(_having_fields(tables, fields, note), names, note, fields)
    entries, used = _choose(files, names, root, note)
    if others := [names[file] for file in files if file not in used]:
        skipped["files that are not samples"] = others
    for reason, left_out in sorted(skipped.items(), reverse=True):
        note(f"Skipped {reason}: {some(sorted(set(left_out)))}.")
    return entries


def _having_fields(tables: list[File], fields: Names, note: Note) -> list[File]:
    """The one table with these columns, or its parts if it is Parquet."""
    found, problems = [], []
    for table in tables:
        try:
            read_manifest(table, lambda sentence: None, fields)
            found.append(table)
        except OutsideFolder:
            raise
        except SetaError as error:
            problems.append(describe(error))
    if not found:
        raise SetaError(" ".join([_wanted(fields), *problems[:1]]))
    if len(found) > 1 and any(table.suffix != ".parquet" for table in found):
        names = some([table.name for table in found])
        raise SetaError(f"Several tables have these fields ({names}). Give the path of one.")
    for problem in problems if len(found) > 1 else ():
        note(f"A table was left out. {problem}")
    return found


def _wanted(fields: Names) -> str:
    return f"The samples are records: give a table with the columns {', '.join(fields)}."


def _archive_root(archive: Archive, note: Note) -> File:
    """Zipping a folder wraps its content in the folder's name, which is no part of the ids."""
    children = archive.children(archive.root)
    visible = [name for name in children if not is_system_file(name)]
    if len(visible) != 1 or not children[visible[0]]:
        return File(archive, archive.root)
    if hidden := sorted(set(children) - set(visible)):
        note(f"Skipped hidden and system files: {some(hidden)}.")
    return File(archive, archive.root / visible[0])


def _choose(
    files: list[File], names: dict[File, str], root: File, note: Note
) -> tuple[list[Entry], set[File]]:
    """The entries, and the files that they account for."""

    def having(*suffixes: str) -> list[File]:
        return [file for file in files if file.suffix in suffixes]

    texts = [file for file in having(".txt") if not _PAPERWORK.fullmatch(file.name)]
    arrays, tables, binary_tables = having(".npy"), having(*TABLES), having(*BINARY_TABLES)
    loose_arrays = arrays if len(arrays) > 1 and not any(map(is_stack, arrays)) else []
    videos, audio = having(*VIDEOS), having(*AUDIO)
    # Opening every video would be slow, so a few tell whether to look for voice recordings.
    if any(map(holds_only_audio, videos[:: 1 + len(videos) // _PROBES])):
        voices = set(filter(holds_only_audio, videos))
        videos = [file for file in videos if file not in voices]
        if len(voices) >= len(videos):
            audio = sorted({*audio, *voices}, key=names.__getitem__)
    media = max(having(*IMAGES), audio, key=len)
    data_sets = tables + having(".npz", ".parquet")
    if 0 < len(media) <= _STRAY_FILES and (rival := _rival(data_sets)):
        raise SetaError(
            f"The samples could be {rival}, or {some([stray.name for stray in media])}. "
            "Give the path of what you mean."
        )
    # Videos are the samples only where nothing else is: one often shows off a data set.
    if videos:
        others = max(len(texts), len(arrays), (_STRAY_FILES + 1) * len(having(".zip")))
        if media or others > len(videos) or _rival(data_sets):
            note(f"To read the videos instead, give a pattern such as **/*{videos[0].suffix}.")
        else:
            media = videos
    # Beside data files, a few .txt are paperwork; beside images, any number are annotations.
    many_texts = len(texts) > max(1, 2 * len(tables + having(".npy", ".npz", ".zip")))
    if singles := media or loose_arrays or (texts if many_texts else []):
        if not media:
            note(f"Each {singles[0].suffix} file is one sample.")
        sidecars = find_sidecars(singles, names, note)
        singles = [file for file in singles if file not in sidecars.files]
        entries, used = _described(singles, (tables, binary_tables), names, root, note)
        return [sidecars.attached(entry) for entry in entries], used | sidecars.files
    zips = having(".zip") if isinstance(root.storage, Disk) else []
    collections = having(".npy", ".npz", *TABLES) + zips
    # Beside other data, a workbook is paperwork and Parquet a copy. Hugging Face's JSON is no data.
    if binary_tables and all(file.name.startswith("dataset_info") for file in collections):
        collections = binary_tables
    collections = collections or texts
    return _joined(collections, names, note), set(collections)


def _rival(collections: list[File]) -> str | None:
    """An image or two beside a whole data set may be its logo or its paper."""
    for file in collections[:_MOST_MANIFESTS]:
        try:
            if file.suffix == ".npz":
                count = len(npz_entries(file, lambda sentence: None))
            else:
                manifest = read_manifest(file, lambda sentence: None)
                count = 0 if manifest.files else len(manifest.entries)
        except (SetaError, OSError):
            continue
        if count > _STRAY_FILES:
            return f"the {count:,} in {file.name}"
    return None


def _described(
    singles: list[File],
    tables: tuple[list[File], ...],
    names: dict[File, str],
    root: File,
    note: Note,
) -> tuple[list[Entry], set[File]]:
    """Files that are a sample each: as a manifest among them lists them, or else all.

    A later list of `tables` counts only where no earlier one holds a manifest.
    """
    found = (_best_manifests(some_tables, set(singles), root.path, note) for some_tables in tables)
    manifests = next(filter(None, found), {})
    entries = [entry for manifest in manifests.values() for entry in manifest.entries]
    listed = {file for manifest in manifests.values() for file in manifest.files}
    unlisted = [file for file in singles if file not in listed]
    shown = some([names[table] for table in manifests])
    if any(manifest.detail for manifest in manifests.values()):
        note(f"The samples and their labels are those listed in {shown}.")
        if unlisted:
            note(f"Skipped files not listed in {shown}: {some([names[f] for f in unlisted])}.")
    else:
        # A table with no labels, such as a list of credits, adds fields but hides no file.
        entries += [entry for file in unlisted for entry in file_entries(file, names[file])]
        entries.sort(key=lambda entry: re.sub(r"#\d+$", "", entry.id))
        classes = _classes([names[file] for file in singles])
        entries = [_with_class(entry, classes) for entry in entries]
    return entries, {*singles, *listed, *manifests}


def _best_manifests(
    tables: list[File], singles: set[File], root: PurePath, note: Note
) -> dict[File, Manifest]:
    found: dict[File, Manifest] = {}
    notes: dict[File, list[str]] = {}
    if len(tables) > _MOST_MANIFESTS:
        stems = {file.path.stem for file in singles}
        tables = [table for table in tables if table.path.stem not in stems][:_MOST_MANIFESTS]
    for table in tables:
        try:
            manifest = read_manifest(table, notes.setdefault(table, []).append, (), root)
        except OutsideFolder:
            raise
        except (SetaError, OSError) as error:
            note(f"{table.name} was not used as a manifest. {describe(error)}")
        else:
            if manifest.files & singles:
                found[table] = manifest
    best = max((manifest.detail for manifest in found.values()), default=0)
    chosen = {table: manifest for table, manifest in found.items() if manifest.detail == best}
    listings = Counter(file for manifest in chosen.values() for file in manifest.files)
    if max(listings.values(), default=1) > 1:
        if not best:
            return {}
        shown = some([table.name for table in chosen])
        raise SetaError(f"Several manifests label the same files ({shown}). Give the path of one.")
    for table in chosen:
        for sentence in notes[table]:
            note(sentence)
    return chosen


def _classes(names: list[str]) -> dict[str, tuple[str | None, str | None]]:
    """Each file's class and split, from the folders in which the files differ."""
    folders = [name.split("/")[:-1] for name in names]
    shared = shared_depth(folders)
    below = [parts[shared:] for parts in folders]
    # "test" or "audio" may well be a class: they are not only where their siblings are alike.
    known = _SPLITS | _CONTAINERS
    splits: list[str | None] = [None] * len(names)
    while (top := {parts[0].lower() for parts in below if parts}) and top <= known:
        for position, parts in enumerate(below):
            if parts and (folder := parts.pop(0)).lower() in _SPLITS:
                splits[position] = folder
    return {
        name: (parts[0] if parts else None, split)
        for name, parts, split in zip(names, below, splits, strict=True)
    }


def _with_class(entry: Entry, classes: dict[str, tuple[str | None, str | None]]) -> Entry:
    label, split = classes.get(entry.id) or classes.get(entry.id.rpartition("#")[0], (None, None))
    return replace(entry, label=label, meta={"split": split, **entry.meta} if split else entry.meta)


def _joined(
    collections: list[File], names: dict[File, str], note: Note, fields: Names = ()
) -> list[Entry]:
    """Files that hold many samples each, one after another."""
    if len(collections) == 1:
        return entries_of(collections[0], note, fields)
    entries: list[Entry] = []
    failures = []
    for file in collections:
        try:
            found = entries_of(file, note, fields)
        except (OutsideFolder, MemoryError):
            raise
        except Exception as error:  # One damaged file must not cost the others.
            failures.append(describe(error))
            entries.append(Entry(names[file], Broken(failures[-1])))
        else:
            entries += [replace(entry, id=f"{names[file]}#{entry.id}") for entry in found]
    if failures and len(failures) == len(collections):
        raise SetaError(failures[0])
    if collections:
        note(f"Joined the samples of {some([names[file] for file in collections])}.")
    return entries
