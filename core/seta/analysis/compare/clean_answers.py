"""What became of the answers on clean samples: without labels, the only sign of a blind model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from seta.analysis.compare.accuracy import counted_in
from seta.analysis.compare.common_pairs import Pairing
from seta.analysis.phrasing import counted, percent
from seta.analysis.results import Results
from seta.store.answer_spread import (
    FIELD,
    Answer,
    AnswerCounts,
    Spread,
    Spreads,
    stored_spreads,
    without_decimals,
)
from seta.store.reader import read_run
from seta.store.records import Count

# Fewer changed answers than this show no collapse.
_ENOUGH_CHANGED = 5
_ENOUGH_SAMPLES = 10
_FEW_VALUES = 5


@dataclass(frozen=True)
class CleanAnswers:
    """Over the samples in common. `changed` is None if a run stores no outputs.

    `warning` is empty unless the later run may ignore its input, and labels do not clear it.
    """

    samples: int
    changed: int | None
    warning: str = ""

    def __str__(self) -> str:
        if self.changed is None:
            unknown = "A private or stripped run holds no answers, so changed ones are not counted."
            return self.warning or unknown
        count = f"{self.changed:,} of {counted(self.samples, 'clean answer')} changed."
        return f"{count} {self.warning}".strip()


def clean_answers(
    baseline: Results, results: Results, pairing: Pairing, is_more_accurate: bool
) -> CleanAnswers:
    """`changed` counts exact differences, since a stored run cannot evaluate its relations."""
    later = pairing.after.sample[pairing.after.sample_starts].tolist()
    old, new = (stored_spreads(run.header.meta) for run in (baseline, results))
    changed = None
    if not (baseline.header.settings.private or results.header.settings.private):
        before = _answers(baseline, [pairing.twins[sample] for sample in later])
        after = _answers(results, later)
        changed = sum(_exact(a) != _exact(b) for a, b in zip(before, after, strict=True))
        if not (old and new):
            old, new = (AnswerCounts(enumerate(side)).spreads() for side in (before, after))
    if changed == 0 or is_more_accurate or _is_always_right(results):
        return CleanAnswers(len(later), changed)
    warning = ""
    if old and new and (changed is None or changed >= _ENOUGH_CHANGED):
        found = (
            _collapse(one, other, " in one of their fields" * bool(field) + aside)
            for earlier, name in pairing.parts.outputs
            for field in (key[len(name) :] for key in new if key.partition(FIELD)[0] == name)
            if earlier + field in old
            for one, other, aside in zip(
                old[earlier + field], new[name + field], ("", ", decimals aside"), strict=True
            )
        )
        warning = next(filter(None, found), "")
    had_variety = any(exact.distinct > 1 for exact, _ in old.values())
    warning = warning or constant_answer(results, 2 if had_variety else _ENOUGH_SAMPLES)
    return CleanAnswers(len(later), changed, warning)


def constant_answer(results: Results, enough_samples: int = _ENOUGH_SAMPLES) -> str:
    """A sentence if no input, clean or perturbed, is seen to change the answer; else empty."""
    table = results.table
    samples = table.sample[table.sample_starts].tolist()
    # An injected fault changes the answer whatever the input.
    is_moved = table.failed("output").any() and not results.header.has_only_faults
    if is_moved or table.distinct_samples < enough_samples:
        return ""
    if _is_always_right(results):
        return ""
    spreads: Spreads = stored_spreads(results.header.meta)
    if not spreads and results.header.settings.private:
        return "No answer ever changed, and this run is too old to show that they are not all one."
    spreads = spreads or AnswerCounts(enumerate(_answers(results, samples))).spreads()
    if any(exact.distinct > 1 for exact, _ in spreads.values()):
        return ""
    return f"All {len(samples):,} samples get the same answer, clean or perturbed."


def _is_always_right(results: Results) -> bool:
    labelled, right = (counted_in(results.table, c) for c in (Count.LABELLED, Count.RIGHT_CLEAN))
    return bool(labelled.all() and (right == labelled).all())


def _answers(results: Results, samples: Sequence[int]) -> list[dict[str, Answer]]:
    """From the stored outputs, which a private run lacks."""
    table = results.table
    outputs = {table.graph.names[index]: index for index in table.judged("output")}
    with read_run(results.header.path) as stored:
        calls = stored.clean_outputs(list(outputs.values()))
        values = stored.small_values({one for some in calls.values() for one in some})
    coarse = {one: without_decimals(value) for one, value in values.items()}

    def answer(references: list[str | None]) -> Answer:
        return tuple(references), tuple(coarse.get(one, one) for one in references)

    return [{name: answer(calls[n, index]) for name, index in outputs.items()} for n in samples]


def _exact(answers: dict[str, Answer]) -> list[Hashable]:
    return [answers[name][0] for name in sorted(answers)]


def _collapse(old: Spread, new: Spread, aside: str) -> str:
    """Many values have become few, or nearly every sample now gets the commonest one."""
    shares = old.commonest / old.samples, new.commonest / new.samples
    before, after = ((1 - share) * new.samples for share in shares)
    became_few = new.variety <= min(_FEW_VALUES, old.variety / 3) + 1e-9
    became_one = before - after >= _ENOUGH_CHANGED - 1e-9 and after <= before / 4 + 1e-9
    if not (became_one or (became_few and new.samples >= _ENOUGH_SAMPLES)):
        return ""
    return (
        f"The clean answers have collapsed{aside}: {counted(new.distinct, 'distinct answer')} "
        f"where there were {old.distinct:,}, and the commonest is given to {percent(shares[1])} "
        f"of samples, up from {percent(shares[0])}."
    )
