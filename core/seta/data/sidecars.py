"""Files that describe one image each and bear its name: masks, YOLO labels and Pascal VOC."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from seta.data.annotations import largest
from seta.data.box_files import is_voc, read_voc, read_yolo, yolo_classes, yolo_lines
from seta.data.images import read_image, read_mask
from seta.data.media import IMAGES
from seta.data.sample_set import Entry, Note, describe, some
from seta.data.storage import File, OutsideFolder
from seta.errors import SetaError
from seta.sample import Sample

_SPLIT = "train(?:ing)?|val(?:id|idation)?|test(?:ing)?"
_IMAGE_WORD = "(?:jpeg)?images?|imgs?(?:_dir)?|leftimg8bit|rgb|frames|photos"
_LABEL_WORD = (
    "masks?|labels?|annot(?:ations?)?|ann(?:_dir)?|gt(?:fine|coarse)?|ground[_ -]?truths?|trimaps?"
    "|(?:semantic_?)?seg(?:mentations?)?(?:class|object|_?masks?|_?maps?)?(?:aug)?|xmls?"
)
_OF_A_SPLIT = f"(?:(?:{_SPLIT})[_ -]?)?(?:{{}})(?:[_ -]?(?:{_SPLIT}))?"
_LABEL_FOLDER = re.compile(_OF_A_SPLIT.format(_LABEL_WORD))
_ROLE_WORDS = re.compile(rf"{_IMAGE_WORD}|{_LABEL_WORD}|[_ -]")
_IMAGE_FOLDER = re.compile(_OF_A_SPLIT.format(_IMAGE_WORD))
_MASK_ENDING = re.compile(
    rf"(?:[_.-](?:{_LABEL_WORD}|gt(?:fine|coarse)_\w+|l|lab|lbl|anno|segm|truth|target))+$"
)
_IMAGE_ENDING = re.compile(r"[_.-](?:leftimg8bit|image|img|sat|rgb|input)$")
_PROBES = 5
_FLAT_VALUES = 64  # So many values cover a mask, even one that was saved as JPEG.

Objects = Callable[[Any, Note], list[dict[str, Any]]]


@dataclass
class Sidecars:
    """By the id of each image. `files` are all that were taken for sidecars."""

    masks: dict[str, File] = field(default_factory=dict)
    objects: dict[str, Objects] = field(default_factory=dict)
    categories: dict[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    files: set[File] = field(default_factory=set)

    def attached(self, entry: Entry) -> Entry:
        """What a manifest says comes first."""
        mask = None if "mask" in entry.meta else self.masks.get(entry.id)
        objects = None if "objects" in entry.meta else self.objects.get(entry.id)
        if not (mask or objects):
            return entry
        categories = entry.categories or self.categories.get(entry.id, ())
        return replace(entry, read=partial(_read, entry, mask, objects), categories=categories)


def find_sidecars(singles: list[File], names: dict[File, str], note: Note) -> Sidecars:
    """Those of the images in `singles`, among all the files in `names`."""
    found = Sidecars()
    images = [file for file in singles if file.suffix in IMAGES and file.suffix != ".pdf"]
    _find_masks(found, images, names, note)
    if images := [file for file in images if file not in found.files]:
        _find_boxes(found, _Partners(images, names), names, note)
    return found


class _Partners:
    """Finds the image that a file is named after: images/val/a.jpg for labels/val/a.txt."""

    def __init__(self, images: Iterable[File], names: dict[File, str]) -> None:
        self.images, self._names = list(images), names
        self._by_place: defaultdict[tuple[str, ...], list[File]] = defaultdict(list)
        self._by_stem: defaultdict[str, list[File]] = defaultdict(list)
        for image in self.images:
            *_, stem = place = self._place(image)
            self._by_place[place].append(image)
            self._by_stem[stem].append(image)

    def pairs(self, files: Iterable[File], *, masks: bool = False) -> dict[File, File]:
        """Each image's file. Where two claim one image, the first has it."""
        found: dict[File, File] = {}
        for file in files:
            *_, stem = place = self._place(file, masks)
            images = self._by_place.get(place) or self._by_stem.get(stem, [])
            if len(images) == 1:
                found.setdefault(images[0], file)
        return found

    def _place(self, file: File, is_mask: bool = False) -> tuple[str, ...]:
        path = PurePosixPath(self._names[file].lower())
        folders = (_ROLE_WORDS.sub("", folder) for folder in path.parent.parts)
        stem = _MASK_ENDING.sub("", path.stem) if is_mask else path.stem
        return *filter(None, folders), _IMAGE_ENDING.sub("", stem)


def _find_masks(found: Sidecars, images: list[File], names: dict[File, str], note: Note) -> None:
    groups: defaultdict[str, list[File]] = defaultdict(list)
    for image in images:
        groups[_mask_mark(names[image])].append(image)
    plain = groups.pop("", [])
    if not plain or not groups:
        return
    partners = _Partners(plain, names)
    # Classes are the mask, rather than the instances or the colours that come with them.
    for mark in sorted(groups, key=lambda mark: bool(re.search("object|instance|color", mark))):
        pairs = partners.pairs(groups[mark], masks=True)
        verdicts = [_is_mask(mask, image) for image, mask in _spread(pairs)]
        is_paired = 2 * len(pairs) > min(len(groups[mark]), len(plain))
        if is_paired and 2 * sum(verdicts) > len(verdicts):
            found.files.update(groups[mark])
            new = {names[image]: mask for image, mask in pairs.items()}
            found.masks = new | found.masks
        elif _are_side_by_side(groups[mark][0], plain[0]):
            note(f"The files in '{mark}' are no masks of the other images, so they are samples.")
    if found.masks:
        used = set(found.masks.values())
        note(f"Masks are in meta['mask']: {some(sorted(names[mask] for mask in used))}.")
        if unused := found.files - used:
            note(f"Skipped further masks: {some(sorted(names[mask] for mask in unused))}.")
        if bare := [names[image] for image in plain if names[image] not in found.masks]:
            note(f"Some images have no mask: {some(bare)}.")


def _mask_mark(name: str) -> str:
    """What in a path suggests a mask: "masks/", "_mask", both, or nothing."""
    path = PurePosixPath(name.lower())
    folders = [f"{folder}/" for folder in path.parent.parts if _LABEL_FOLDER.fullmatch(folder)]
    return "".join([*folders, *_MASK_ENDING.findall(path.stem)])


def _is_mask(mask: File, image: File) -> bool:
    """Classes such as masks/ and hats/ may share file names too, so the pixels decide."""
    try:
        values, pixels = read_mask(mask, _unsaid), read_image(image, _unsaid)
    except (OutsideFolder, MemoryError):
        raise
    except Exception:  # A damaged file tells nothing, and is reported when its sample is read.
        return _are_side_by_side(mask, image)
    variety = _variety(values)
    if _are_side_by_side(mask, image):
        is_coloured = (pixels != pixels[..., :1]).any()
        return variety <= _FLAT_VALUES or bool(values.ndim == 2 and is_coloured)
    fits = values.shape[:2] == pixels.shape[:2]
    return fits and variety <= _FLAT_VALUES and 2 * variety < _variety(pixels)


def _are_side_by_side(mask: File, image: File) -> bool:
    """Whether the image lies in a folder such as images/, and the mask does not."""
    folders = set(image.path.parent.parts) - set(mask.path.parent.parts)
    return any(_IMAGE_FOLDER.fullmatch(folder.lower()) for folder in folders)


def _variety(values: Any) -> int:
    """How many of the commonest values it takes to cover 99% of the pixels."""
    step = 1 + max(values.shape[:2]) // 128
    rows = np.atleast_3d(values)[::step, ::step]
    counts = sorted(Counter(map(bytes, rows.reshape(-1, rows.shape[2]))).values(), reverse=True)
    return int(np.searchsorted(np.cumsum(counts), 0.99 * sum(counts))) + 1


def _find_boxes(found: Sidecars, partners: _Partners, names: dict[File, str], note: Note) -> None:
    voc = partners.pairs(file for file in names if file.suffix == ".xml")
    if any(is_voc(file) for _, file in _spread(voc)):
        note("The boxes of the Pascal VOC files are in meta['objects'].")
        found.objects = {names[image]: partial(read_voc, file) for image, file in voc.items()}
        found.files.update(voc.values())
        return
    if voc:
        note("The .xml files that bear the images' names are damaged, or are not Pascal VOC.")
    yolo = partners.pairs(file for file in names if file.suffix == ".txt")
    if not _are_yolo({image: file for image, file in yolo.items() if file.size()}, note):
        return
    note("The boxes of the YOLO files are in meta['objects'].")
    found.files.update(yolo.values())
    labelled = {image.path.parent: file for image, file in yolo.items()}
    classes = {folder: yolo_classes(file, names, note) for folder, file in labelled.items()}
    for image in partners.images:
        # By YOLO's rule, an image without a file among those with one shows no object.
        if known := classes.get(image.path.parent):
            found.objects[names[image]] = partial(read_yolo, yolo.get(image), known)
            found.categories[names[image]] = known.categories
            found.files.update(known.files)


def _are_yolo(pairs: dict[File, File], note: Note) -> bool:
    """Captions and transcripts bear their image's name too."""
    faults = []
    for _, file in _spread(pairs):
        try:
            if yolo_lines(file, _unsaid):
                return True
        except SetaError as error:
            faults.append(describe(error))
    if faults:
        note(f"The .txt files beside the images are no YOLO labels. {faults[0]}")
    return False


def _read(entry: Entry, mask: File | None, objects: Objects | None, note: Note) -> Sample:
    image, label, meta = entry.read(note), entry.label, dict(entry.meta)
    if objects:
        meta["objects"] = objects(image, note)
        label = largest(meta["objects"]) if label is None else label
    if mask:
        try:
            meta["mask"] = read_mask(mask, note)
        except (SetaError, OSError) as error:
            raise SetaError(f"its mask {mask.name} is unreadable: {describe(error)}") from error
        if meta["mask"].shape[:2] != image.shape[:2]:
            note("Some masks are not of the size of their images.")
    return Sample(image, label=label, meta=meta)


def _spread(pairs: dict[File, File]) -> list[tuple[File, File]]:
    return list(pairs.items())[:: 1 + len(pairs) // _PROBES]


def _unsaid(sentence: str) -> None:
    """Probing a file is not yet reading it."""
