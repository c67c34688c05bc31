"""COCO's and SQuAD's JSON, as rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from seta.data.sample_set import Note
from seta.data.tables import Row
from seta.errors import SetaError


def is_coco(document: Any) -> bool:
    first = _first(document, "images")
    return "file_name" in first and ("annotations" in document or "categories" in document)


def is_squad(document: Any) -> bool:
    return "paragraphs" in _first(document, "data")


def coco_rows(document: dict[str, Any], name: str, note: Note) -> list[Row]:
    """An image's label is the category of its largest box."""
    objects: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    captions: defaultdict[str, list[str]] = defaultdict(list)
    crowds: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    with _expecting("COCO", f"{name}, categories"):
        declared = [
            c | {"name": str(c["name"] or c["id"]).strip()}
            for c in document.get("categories") or ()
        ]
        categories = {str(c["id"]): c for c in declared}
        namesakes = Counter(c["name"] for c in declared)
    for number, annotation in enumerate(document.get("annotations") or (), 1):
        with _expecting("COCO", f"{name}, annotation {number}"):
            image_id = str(annotation["image_id"])
            if "caption" in annotation:
                captions[image_id].append(annotation["caption"])
            elif annotation.get("bbox"):
                is_crowd = annotation.get("iscrowd") in (1, "1")
                if is_crowd:
                    note(f"The crowd regions in {name} are no objects: they are in meta['crowds'].")
                boxes = crowds if is_crowd else objects
                boxes[image_id].append(_object(annotation, categories, namesakes))
            else:
                note(f"The annotations in {name} that have no box were left out.")
    rows, seen = [], set()
    for number, image in enumerate(document["images"], 1):
        where = f"{name}, image {number}"
        with _expecting("COCO", where):
            image_id = str(image["id"])
            if image_id in seen:
                raise ValueError(f"the id {image_id} is another image's too")
            seen.add(image_id)
            found = objects.get(image_id, [])
            cells = {"path": image["file_name"], "label": largest(found), "objects": found}
            if image_id in crowds:
                cells["crowds"] = crowds[image_id]
            if image_id in captions:
                cells["captions"] = captions[image_id]
            stated = found and image.get("width") and image.get("height")
            size = (int(image["width"]), int(image["height"])) if stated else None
            rows.append(Row(where, cells, size=size, categories=declared))
    if unknown := (objects.keys() | captions.keys()) - seen:
        note(f"{name} annotates {len(unknown):,} images that it does not list.")
    return rows


def squad_rows(document: dict[str, Any], name: str) -> list[Row]:
    """The question is the sample; an unanswerable one has an empty list of answers."""
    rows = []
    index = 0
    for number, article in enumerate(document["data"], 1):
        where = f"{name}, article {number}"
        with _expecting("SQuAD", where):
            for paragraph in article["paragraphs"]:
                shared = {
                    "context": paragraph["context"],
                    "title": article.get("title", ""),
                    "paragraph": index,
                }
                for question in paragraph["qas"]:
                    answers = [answer["text"] for answer in question.get("answers") or ()]
                    own = {"id": question.get("id"), "text": question["question"], "label": answers}
                    rows.append(Row(where, own | shared))
                index += 1
    return rows


def largest(objects: list[dict[str, Any]]) -> str | None:
    """The category of the largest box."""
    areas = [(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (found["box"] for found in objects)]
    return objects[areas.index(max(areas))]["category"] if objects else None


def check_size(image: Any, stated: tuple[float, ...]) -> None:
    if (size := image.shape[1::-1]) != stated:
        raise SetaError(
            "it is {}×{}, but its boxes are for an image of {:g}×{:g}. Mend them, or give the "
            "images alone.".format(*size, *stated)
        )


def _first(document: Any, key: str) -> dict[str, Any]:
    items = document.get(key) if isinstance(document, dict) else None
    return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}


def _object(
    annotation: dict[str, Any], categories: dict[str, dict[str, Any]], namesakes: Counter[str]
) -> dict[str, Any]:
    box = [float(value) for value in annotation["bbox"]]
    if len(box) != 4 or not all(map(math.isfinite, box)):
        raise ValueError("'bbox' is not four numbers")
    category = str(annotation["category_id"])
    if categories and category not in categories:
        raise ValueError(f"the category {category} is not under 'categories'")
    x, y, width, height = box
    name = categories[category]["name"] if categories else category
    found = {"box": (x, y, x + width, y + height), "category": name}
    # Where the name does not tell the id, as when a parent category has its child's name.
    return found | {"category_id": categories[category]["id"]} if namesakes[name] > 1 else found


@contextmanager
def _expecting(layout: str, where: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise SetaError(f"{where} lacks {error}, which {layout} JSON needs.") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise SetaError(f"{where} is not valid {layout} JSON: {error}.") from error
