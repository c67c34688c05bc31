"""The boxes of one image, from a YOLO .txt or a Pascal VOC .xml."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import yaml
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from seta.data.annotations import check_size
from seta.data.sample_set import Note, some
from seta.data.storage import File, shared_depth
from seta.data.text import numbered_lines, read_text
from seta.errors import SetaError

_NAME_LISTS = ("classes.txt", "_darknet.labels")
_OVERSHOOT = 0.05  # Tools let a box reach a little beyond the image.


@dataclass(frozen=True)
class YoloClasses:
    """`has_keypoints` is None unless a data.yaml tells poses from polygons."""

    categories: list[dict[str, Any]]
    has_keypoints: bool | None = None
    files: tuple[File, ...] = ()


def yolo_classes(label: File, files: Iterable[File], note: Note) -> YoloClasses:
    """Those of the data.yaml, classes.txt or .names file that lies nearest to the label."""
    found = []
    for file in files:
        if file.suffix in (".yaml", ".yml"):
            found += _described(file, note)
        elif file.suffix == ".names" or file.name.lower() in _NAME_LISTS:
            names = list(map(_name, read_text(file, note).rstrip().split("\n")))
            if "" in names:
                raise SetaError(f"{file.name}, line {names.index('') + 1} names no class. Fill it.")
            categories = [{"id": number, "name": name} for number, name in enumerate(names)]
            found.append(YoloClasses(categories, None, (file,)))
    if not found:
        note("No data.yaml or classes.txt names YOLO's classes, so their numbers stand for them.")
        return YoloClasses([])
    depths = [shared_depth([one.files[0].path.parent.parts, label.path.parts]) for one in found]
    nearest = [one for one, depth in zip(found, depths, strict=True) if depth == max(depths)]
    if any(one.categories != nearest[0].categories for one in nearest):
        rivals = some([one.files[0].name for one in nearest])
        raise SetaError(f"Several files name YOLO's classes differently ({rivals}). Keep one.")
    return max(nearest, key=lambda one: one.has_keypoints is not None)


def _described(file: File, note: Note) -> list[YoloClasses]:
    try:
        # BaseLoader leaves every value text, so that the classes "no" and "007" keep their names.
        settings = yaml.load(read_text(file, note), yaml.BaseLoader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise SetaError(f"{file.name} is not valid YAML: {cause}") from error
    if not isinstance(settings, dict):
        return []
    settings = {key.strip().lower(): value for key, value in settings.items()}
    if "names" not in settings:
        return []
    names = settings["names"]
    if isinstance(names, str) and names.endswith((".names", ".txt")):
        return []  # That file is found by itself.
    names = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(names, dict) or not all(
        str(number).isdecimal() and isinstance(name, str) and name for number, name in names.items()
    ):
        raise SetaError(f"{file.name}: 'names' must list the classes, as in names: [cat, dog].")
    categories = [{"id": int(number), "name": _name(name)} for number, name in names.items()]
    return [YoloClasses(categories, "kpt_shape" in settings, (file,))]


def yolo_lines(file: File, note: Note) -> list[tuple[str, int, list[float]]]:
    """Each line's place, its class and its other numbers."""
    lines = []
    for number, line in numbered_lines(read_text(file, note), file.name):
        where = f"{file.name}, line {number}"
        try:
            category, *values = map(float, line.split())
        except ValueError:
            category, values = -1.0, []
        if len(values) < 4 or category < 0 or not category.is_integer():
            raise SetaError(f"{where} is not a class and four numbers, as in 0 0.5 0.5 0.2 0.1.")
        if not all(-_OVERSHOOT <= value <= 1 + _OVERSHOOT for value in values[:4]):
            raise SetaError(f"{where} is not in fractions of the image, from 0 to 1.")
        lines.append((where, int(category), values))
    return lines


def read_yolo(
    file: File | None, classes: YoloClasses, image: Any, note: Note
) -> list[dict[str, Any]]:
    height, width = image.shape[:2]
    names = {category["id"]: category["name"] for category in classes.categories}
    objects = []
    lines = yolo_lines(file, note) if file else []
    # Ultralytics may append a confidence and a track id. A polygon's last y may be 1 too.
    are_tracked = any(values[-1] > 1 + _OVERSHOOT or len(values) == 6 for *_, values in lines)
    are_tracked &= all(values[-1] >= 1 and values[-1].is_integer() for *_, values in lines)
    for where, category, numbers in lines:
        values = numbers[: len(numbers) - are_tracked]
        if names and category not in names:
            raise SetaError(f"{where}: {classes.files[0].name} has no class {category}.")
        if len(values) <= 5 or classes.has_keypoints:  # A fifth number is a confidence.
            x, y, w, h = values[:4]
            xs, ys = [x - w / 2, x + w / 2], [y - h / 2, y + h / 2]
        elif classes.has_keypoints is None or max(values) > 1 + _OVERSHOOT:
            raise SetaError(
                f"{where} could be a polygon, or a box with keypoints. Add a data.yaml with "
                "'names', and with 'kpt_shape' for keypoints."
            )
        else:
            xs, ys = values[:-1:2], values[1::2]
        box = min(xs) * width, min(ys) * height, max(xs) * width, max(ys) * height
        objects.append({"box": box, "category": names.get(category, str(category))})
    return objects


def is_voc(file: File) -> bool:
    try:
        return _annotation(file).tag == "annotation"
    except SetaError:
        return False


def read_voc(file: File, image: Any, note: Note) -> list[dict[str, Any]]:
    root = _annotation(file)
    size = _numbers(root, "size/width", "size/height")
    if all(side > 0 for side in size) and root.find("object") is not None:
        check_size(image, size)
    objects: list[dict[str, Any]] = []
    for number, element in enumerate(root.findall("object"), 1):
        box = _numbers(element, "bndbox/xmin", "bndbox/ymin", "bndbox/xmax", "bndbox/ymax")
        category = _name(element.findtext("name", ""))
        if not category or not all(map(math.isfinite, box)):
            raise SetaError(f"{file.name}, object {number} lacks a <name> or a whole <bndbox>.")
        objects.append({"box": box, "category": category})
        if element.findtext("difficult", "").strip() == "1":
            objects[-1]["difficult"] = True
    return objects


def _annotation(file: File) -> Element:
    try:
        # Decoded first, since labelling tools seldom declare the encoding that they write.
        root = fromstring(read_text(file, lambda note: None).lstrip())
    except (ParseError, DefusedXmlException) as error:
        raise SetaError(f"{file.name} is not well-formed XML: {error}.") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _name(typed: str) -> str:
    return " ".join(typed.split())


def _numbers(element: Element, *paths: str) -> tuple[float, ...]:
    try:
        return tuple(float(element.findtext(path, "")) for path in paths)
    except ValueError:
        return (math.nan,)
