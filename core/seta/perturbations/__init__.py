"""Ways to degrade a sample. Built-in ones are asked for by name; these make your own."""

from seta.perturbations.adapters import from_albumentations, from_torchvision
from seta.perturbations.base import SEVERITIES as SEVERITIES
from seta.perturbations.base import Perturbation
from seta.perturbations.base import count_conditions as count_conditions
from seta.perturbations.fit import suits as suits
from seta.perturbations.idle import idle_perturbations as idle_perturbations
from seta.perturbations.paraphrases import paraphrase
from seta.perturbations.recordings import as_setting as as_setting
from seta.perturbations.recordings import default_name as default_name
from seta.perturbations.recordings import recorded
from seta.perturbations.registry import PRESETS as PRESETS
from seta.perturbations.registry import built_in as built_in
from seta.perturbations.registry import chain, on
from seta.perturbations.registry import parse_severities as parse_severities
from seta.perturbations.registry import resolve as resolve

# Only these are public. The other names above are for the dashboard, and are no promise.
__all__ = [
    "Perturbation",
    "chain",
    "from_albumentations",
    "from_torchvision",
    "on",
    "paraphrase",
    "recorded",
]
