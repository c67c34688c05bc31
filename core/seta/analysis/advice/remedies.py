"""What to do about a component, to suit what it is and how it fails."""

import numpy as np

from seta.analysis.advice.explanations import gains
from seta.analysis.advice.ranking import Fix
from seta.analysis.phrasing import listed
from seta.analysis.table import Table
from seta.store.records import Count

_RETRAINING = {
    "noise": "retrain it on noisy inputs, or denoise its input",
    "blur": "retrain it with blur augmentation, or reject frames that are not sharp",
    "weather": "retrain it on data in poor weather and light, or normalise its input's contrast",
    "digital": "retrain it with compression, contrast and resampling augmentation",
    "geometric": "retrain it with flips, turns and shifts",
    "text": "fine-tune it on text with such slips, or normalise the text before it",
    "audio": "fine-tune it on audio with such noise and distortion, or clean the audio before it",
    "video": "train or tune it on clips with such faults, or steady the stream before it",
    "documents": "fine-tune it on degraded scans, or clean the pages before it",
}
_ROLES_WITHOUT_A_MODEL = ("transform", "tool", "vote", "source", "sink")


def remedy(table: Table, index: int, best: Fix) -> str:
    component = table.graph.components[index]
    own = table.count(Count.OWN)[:, index] > 0
    raised, violating = (table.count(c)[:, index].sum() for c in (Count.RAISED, Count.VIOLATING))
    sensitive = np.isin(table.ids, table.sensitive[table.sensitive[:, 1] == index, 0])
    if component.name == table.graph.main:
        advice = "look at its own branches and logic, which go astray while its parts are in spec"
    elif 2 * raised > violating:
        advice = "it mostly raises or hangs, so read its error in triage and handle that input"
    elif 2 * sensitive.sum() > own.sum():
        advice = "make it tolerate small changes in what the components before it give"
    elif component.role in _ROLES_WITHOUT_A_MODEL:
        advice = f"it is a {component.role}, so read its failures in triage and mend its code"
    else:
        advice = (
            f"read its failures in triage. If it is a trained model, {_retraining(table, best)}"
        )
    if table.graph.main not in (None, component.name):
        advice += ". Unwatched code that prepares its arguments counts as part of it"
    return f"Remedy for {component.name}: {advice}."


def _retraining(table: Table, best: Fix) -> str:
    by_name = gains(table, best)[1]
    families = {condition.perturbation: condition.family for condition in table.conditions}
    for family, advice in _RETRAINING.items():
        if sum(part for name, part in by_name.items() if families[name] == family) > 0.6:
            return advice
    worst = listed(list(by_name)[:3])
    return f"retrain it with {worst} among its augmentations, or replace it with a sturdier one"
