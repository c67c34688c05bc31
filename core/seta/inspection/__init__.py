"""Learning about a pipeline before a run. Its code runs in a child process, never in the asker."""

from seta.inspection.asking import Inquiry, Question, ask, end_trials, forget, take_spent
from seta.inspection.facts import Choice, Data, Matched, Outline
from seta.inspection.trial import calls_a_service, estimate

__all__ = [
    "Choice",
    "Data",
    "Inquiry",
    "Matched",
    "Outline",
    "Question",
    "ask",
    "calls_a_service",
    "end_trials",
    "estimate",
    "forget",
    "take_spent",
]
