"""Boxes of perturbed images, as COCO JSON."""

import math
from collections.abc import Iterator
from typing import Any

from seta.analysis.triage.detail import PairDetail
from seta.boxes.detection import Detection, as_detections
from seta.geometry import move
from seta.relations.base import WITH_BOXES
from seta.values.plain import plain

# An object with both, such as a speed sign (its kind) that reads 60 (its label), is of its kind.
_CATEGORY_FIELDS = ("category", "kind")


class Coco:
    """Gathers images. An image's `labels` says whose its boxes are: "true" or "model-labelled"."""

    def __init__(self, name: str, categories: list[dict[str, Any]]) -> None:
        """`categories` are the data's own, which keep their ids."""
        self.name, self._categories = name, categories
        self.images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    @property
    def model_labelled(self) -> int:
        return sum(image["labels"] == "model-labelled" for image in self.images)

    def add(self, file: str, image: Any, detail: PairDetail, meta: dict[str, Any]) -> bool:
        """Whether `meta` had the boxes. An image with no boxes from anywhere is left out."""
        true = _true_boxes(meta.get("objects"))
        boxes = _clean_boxes(detail) if true is None else true
        if boxes is None:
            return False
        height, width = image.shape[:2]
        self.images.append(
            {"id": detail.id + 1, "file_name": file, "width": width, "height": height}
            | {"labels": "model-labelled" if true is None else "true"}
        )
        crowds = [] if true is None else _true_boxes(meta.get("crowds")) or []
        for position, (found, attributes) in enumerate(boxes + crowds):
            moved = move(found, detail.frame, "boxes", clip=True) if detail.frame else found
            x0, y0, x1, y1 = map(float, moved.box)
            if x1 > x0 and y1 > y0 and math.isfinite(x0 + y0 + x1 + y1):
                self._annotations.append(
                    {
                        "id": len(self._annotations) + 1,
                        "image_id": detail.id + 1,
                        "category_id": "object" if found.label is None else str(found.label),
                        "bbox": [x0, y0, x1 - x0, y1 - y0],
                        "area": (x1 - x0) * (y1 - y0),
                        "iscrowd": int(position >= len(boxes)),
                        "attributes": plain(attributes),
                    }
                )
        return true is not None

    def document(self) -> dict[str, Any]:
        ids = {category["name"]: category["id"] for category in self._categories}
        declared = [category["id"] for category in self._categories]
        numbers = (str(one).removesuffix(".0") for one in declared)
        highest = max((int(one) for one in numbers if one.isdecimal()), default=0)
        new = sorted({annotation["category_id"] for annotation in self._annotations} - ids.keys())
        added = [{"id": number, "name": name} for number, name in enumerate(new, highest + 1)]
        ids |= {category["name"]: category["id"] for category in added}

        def numbered(annotation: dict[str, Any]) -> dict[str, Any]:
            own = annotation["attributes"].get("category_id")  # It tells namesakes apart.
            number = own if own in declared else ids[annotation["category_id"]]
            return annotation | {"category_id": number}

        description = f"Perturbed samples of the failed pairs of the run '{self.name}'."
        if self.model_labelled:
            description += f" The boxes of {self.model_labelled:,} images are model-labelled."
        return {
            "info": {"description": description},
            "images": self.images,
            "annotations": list(map(numbered, self._annotations)),
            "categories": self._categories + added,
        }


def _true_boxes(objects: Any) -> list[tuple[Detection, dict[str, Any]]] | None:
    """An empty list is a true label too: there is nothing in the image."""
    if not isinstance(objects, list | tuple) or (found := as_detections(list(objects))) is None:
        return None
    if len(found) != len(objects):
        return [(one, {}) for one in found]
    return list(_with_attributes(objects, found))


def _with_attributes(objects: Any, found: list[Detection]) -> Iterator[tuple[Detection, Any]]:
    for given, one in zip(objects, found, strict=True):
        fields = given if isinstance(given, dict) else {}
        category = next((fields[name] for name in _CATEGORY_FIELDS if name in fields), one.label)
        rest = {
            k: v for k, v in fields.items() if isinstance(v, str | int | float) and v != category
        }
        yield Detection(one.box, category), rest


def _clean_boxes(detail: PairDetail) -> list[tuple[Detection, dict[str, Any]]] | None:
    """Those of the first component that gives boxes; a later one would repeat or refine them."""
    calls = [c for c in detail.calls if c.info.geometry in WITH_BOXES and c.clean]
    outputs = [c.clean.output for c in calls if c.clean and c.info.name == calls[0].info.name]
    items = (item for one in outputs for item in (one if isinstance(one, list) else [one]))
    if calls and calls[0].info.converts_boxes and not all(isinstance(i, Detection) for i in items):
        return None
    found = [as_detections(output) for output in outputs]
    if not found or None in found:
        return None
    return [(one, {"score": one.score}) for some in found for one in some or ()]
