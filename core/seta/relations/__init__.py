"""What must stay true of a component's output when its input is perturbed."""

from seta.relations.base import custom
from seta.relations.discrete import equal, levenshtein, same_set
from seta.relations.labels import same_label
from seta.relations.numeric import close, cosine, probabilities
from seta.relations.spatial import box_iou, detections, masks

__all__ = [
    "box_iou",
    "close",
    "cosine",
    "custom",
    "detections",
    "equal",
    "levenshtein",
    "masks",
    "probabilities",
    "same_label",
    "same_set",
]
