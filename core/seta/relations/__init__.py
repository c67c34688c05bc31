"""What must stay true of a component's output when its input is perturbed."""

from seta.relations.base import WITH_BOXES as WITH_BOXES
from seta.relations.base import WITH_MASKS as WITH_MASKS
from seta.relations.base import Checks as Checks
from seta.relations.base import Criterion as Criterion
from seta.relations.base import custom, judge
from seta.relations.discrete import equal, levenshtein, same_set
from seta.relations.labels import same_label
from seta.relations.meaning import same_meaning
from seta.relations.numeric import close, cosine, probabilities
from seta.relations.objects import ObjectChange as ObjectChange
from seta.relations.objects import detections_in as detections_in
from seta.relations.objects import object_changes as object_changes
from seta.relations.points import keypoints
from seta.relations.rankings import identity_of as identity_of
from seta.relations.rankings import is_score as is_score
from seta.relations.rankings import top_k
from seta.relations.reading import scores_by_label as scores_by_label
from seta.relations.spatial import box_iou, detections, masks
from seta.relations.tracking import tracks

# Only these are public. The other names above are for the dashboard, and are no promise.
__all__ = [
    "box_iou",
    "close",
    "cosine",
    "custom",
    "detections",
    "equal",
    "judge",
    "keypoints",
    "levenshtein",
    "masks",
    "probabilities",
    "same_label",
    "same_meaning",
    "same_set",
    "top_k",
    "tracks",
]
