"""Ways to degrade a sample. Built-in ones are asked for by name; these make your own."""

from seta.perturbations.adapters import from_albumentations, from_torchvision
from seta.perturbations.base import Perturbation
from seta.perturbations.base import check_severity as check_severity
from seta.perturbations.base import count_conditions as count_conditions
from seta.perturbations.base import split_severity as split_severity
from seta.perturbations.fit import suits as suits
from seta.perturbations.idle import idle_perturbations as idle_perturbations
from seta.perturbations.paraphrases import paraphrase
from seta.perturbations.recordings import as_setting as as_setting
from seta.perturbations.recordings import default_name as default_name
from seta.perturbations.recordings import recorded
from seta.perturbations.registry import PRESETS as PRESETS
from seta.perturbations.registry import built_in as built_in
from seta.perturbations.registry import chain, on
from seta.perturbations.registry import resolve as resolve
from seta.perturbations.registry import strength_of as strength_of
from seta.severity import SEVERITIES as SEVERITIES
from seta.severity import Strength
from seta.severity import parse_severities as parse_severities

# Only these are public. The other names above are for the dashboard, and are no promise.
__all__ = [
    "Perturbation",
    "Strength",
    "chain",
    "from_albumentations",
    "from_torchvision",
    "on",
    "paraphrase",
    "recorded",
]
