"""Measure the basic events of a run: own failures, and how errors pass from component to component.

A component deviates when it fails by itself, or when a trigger among its inputs holds and gets
through. Triggers are ordered: one input alone, then any two, any three... Each is measured on the
pairs where it is the last that holds and the component has no failure of its own, as the share
that fails beyond what the earlier triggers explain. A majority vote thus comes out as 0 for each
single input and 1 for any two, whether or not it was declared as one.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis.resampling import Estimate, rate
from seta.faulttree.architecture import ancestors
from seta.faulttree.diagram import Floats, Indices
from seta.faulttree.expression import ANY, FAILURE_CLASSES, Deviation, Term, any_of, at_least
from seta.faulttree.measured.observations import Flags, Observations, pooled

# Mildest first, so that an input which shows two classes at once counts towards the graver.
CLASSES = ("L", "VS", "VC", "C", "O")
# The kinds of event that stand between a changed answer and failure="wrong".
WRONG, WRONG_IN_SPEC = "wrong", "wrong in spec"


@dataclass(frozen=True)
class Measure:
    """A probability in each condition and, in the last column, over all of them.

    Row 0 of `values` is the run and the others are its resamples. `trials` counts the pairs behind
    each column; a condition with none takes the overall value. `occurrences` counts pairs too.
    """

    name: str
    deviation: Deviation
    kind: str
    reason: str
    values: Floats
    trials: Indices
    occurrences: int
    trigger: Term | None = None
    overall: Estimate | None = None
    # It comes from the pairs with an injected fault, and is the same in every condition.
    is_injected: bool = False

    @property
    def measured(self) -> bool:
        return bool(self.trials[-1])

    def always(self, value: float) -> bool:
        return self.measured and bool(np.abs(self.values[0] - value).max() < 1e-9)


@dataclass(frozen=True)
class _Trigger:
    name: str
    term: Term
    holds: Flags
    reason: str


@dataclass(frozen=True)
class Trial:
    """The pairs that put an event to the test, and those of them on which it `occurred`."""

    name: str
    kind: str
    reason: str
    tested: Flags
    occurred: Flags
    trigger: _Trigger | None = None


def deviations(seen: Observations, codes: Sequence[str]) -> list[Deviation]:
    """Those that the run can say something about, inputs first."""
    return [
        Deviation(code, name)
        for name in seen.graph.running_order
        for code in codes
        if code == ANY
        or seen.own(name, code).any()
        or seen.shown(name, code).any()
        or (seen.failure == "wrong" and name == seen.judged[-1] and seen.deviating(code).any())
    ]


def trials_of(seen: Observations, deviation: Deviation) -> list[Trial]:
    """The deviation's own failure, whether that shows, and then each trigger's transmission."""
    component, code = deviation.component, deviation.failure_class
    own, shown = seen.own(component, code), seen.shown(component, code)
    is_judged = seen.graph.components[seen.graph.index(component)].judged
    any_class = "out of spec" if is_judged else "changed"
    what = any_class if code == ANY else f"of class {code} ({FAILURE_CLASSES[code]})"
    name = f"{component}.fails" if code == ANY else f"{component}.fails_{code}"
    reason = f"Its output is {what} with every other component hardened."
    found = [Trial(name, "own", reason, np.ones_like(own), own)]
    if own.any():
        reason = "Its own failure is not displaced or cancelled by a failure upstream."
        found.append(Trial(f"{name}_shows", "shows", reason, own, own & shown))
    passing, explained = [], own
    for trigger in reversed(list(_triggers(seen, deviation))) if shown.any() or code == ANY else ():
        name = f"{trigger.name}->{component}.passes" + ("" if code == ANY else f"_as_{code}")
        reason = f"{trigger.reason}, and its own output is then {what}."
        decides, explained = trigger.holds & ~explained, explained | trigger.holds
        passing.append(Trial(name, "passes", reason, decides, decides & shown, trigger))
    return [*found, *reversed(passing), *_label_trials(seen, deviation)]


def _label_trials(seen: Observations, deviation: Deviation) -> Iterator[Trial]:
    """Whether a changed answer turns wrong, and whether an unchanged one does: the last steps."""
    if seen.failure != "wrong" or deviation.component != seen.judged[-1]:
        return
    code, wrong = deviation.failure_class, seen.table.turned_wrong
    changed, name = seen.deviating(code), f"{deviation.component}.turns_wrong"
    reason = "The answer that changed was right, and is now wrong."
    yield Trial(name + f"_as_{code}" * (code != ANY), WRONG, reason, changed, changed & wrong)
    if code == ANY and (wrong & ~changed).any():
        reason = "A right answer turns wrong while it stays in spec."
        yield Trial(f"{name}_in_spec", WRONG_IN_SPEC, reason, ~changed, wrong & ~changed)


def measures(seen: Observations, deviation: Deviation) -> list[Measure]:
    """The probability that each of `trials_of` gives."""
    found = []
    earlier: list[tuple[Flags, Floats]] = []
    for trial in trials_of(seen, deviation):
        if trial.trigger:
            values = _transmission(seen, trial, earlier)
            earlier.append((trial.trigger.holds, 1 - values))
        else:
            tested = seen.pairs if trial.kind == "own" else seen.count(trial.tested)
            values = _share(pooled(seen.count(trial.occurred)), pooled(tested))
        found.append(
            Measure(
                *(trial.name, deviation, trial.kind, trial.reason, values),
                seen.tally(trial.tested),
                int(trial.occurred.sum()),
                trial.trigger.term if trial.trigger else None,
                rate(seen.table, trial.occurred) if trial.kind == "own" else None,
            )
        )
    return found


def _triggers(seen: Observations, deviation: Deviation) -> Iterator[_Trigger]:
    edges = {component.name: component.reads for component in seen.graph.components}
    reads = edges[deviation.component]
    codes = [ANY] if deviation.failure_class == ANY else CLASSES

    def deviates(name: str) -> Term:
        return any_of(Deviation(code, name) for code in codes)

    further = sorted(ancestors(edges)[deviation.component] - set(reads))
    direct = np.sum([seen.shown(name) for name in reads], axis=0)
    if further:
        holds = np.any([seen.shown(name) for name in further], axis=0)
        reason = "A failure further upstream reaches it through inputs that stay in spec"
        # Only where the run shows it: otherwise every longer chain would gain an unmeasured event.
        if (holds & (direct == 0)).any():
            yield _Trigger("(upstream)", any_of(map(deviates, further)), holds, reason)
    for name in reads:
        for code in codes:
            if (holds := seen.shown(name, code)).any():
                label, how = (name, "") if code == ANY else (f"{code}-{name}", f" in class {code}")
                yield _Trigger(label, Deviation(code, name), holds, f"Its input {name} fails{how}")
        if codes == [ANY]:
            yield from _likelier_origin(seen, name, deviation.component, direct == 1)
    failing = [name for name in reads if seen.shown(name).any()]
    for count in range(2, min(len(failing), int(np.max(direct)) + 1) + 1):
        term = at_least(count, map(deviates, failing))
        yield _Trigger(f"({count} inputs)", term, direct >= count, f"{count} of its inputs fail")


def _likelier_origin(
    seen: Observations, name: str, reader: str, alone: Flags
) -> Iterator[_Trigger]:
    """An input's own failures and its inherited ones, if one kind gets through clearly more often.

    A reader may shrug off a missing item yet trust a wrong one. One rate for both would send the
    wrong causes down this edge, and misjudge how they overlap with those on other paths.
    """
    own, passed = seen.own(name) & seen.shown(name), seen.shown(reader)
    tested = alone & seen.shown(name) & ~seen.own(reader)
    first, second = passed[tested & own], passed[tested & ~own]
    if not len(first) or not len(second):
        return
    gap, variance = first.mean() - second.mean(), passed[tested].var()
    if gap**2 > 4 * variance * (1 / len(first) + 1 / len(second)):
        origin, holds = ("own", own) if gap > 0 else ("inherited", seen.inherited(name))
        reason = f"Its input {name} fails, of an {origin} cause"
        yield _Trigger(f"{name}({origin})", Deviation(ANY, name, origin), holds, reason)


def _transmission(
    seen: Observations, trial: Trial, earlier: Sequence[tuple[Flags, Floats]]
) -> Floats:
    """`earlier` has where each earlier trigger holds, and its chance of being stopped."""
    rows = np.flatnonzero(trial.tested)
    patterns = np.zeros(len(rows), np.intp)
    for holds, _ in earlier:
        patterns = np.unique(2 * patterns + holds[rows], return_inverse=True)[1]
    # How many of the tested pairs the earlier triggers alone would have left in spec.
    spared = np.zeros_like(pooled(seen.pairs))
    for pattern in np.unique(patterns):
        alike = rows[patterns == pattern]
        chance = math.prod(stopped for holds, stopped in earlier if holds[alike[0]])
        spared += pooled(seen.count(alike)) * chance
    excess = spared - pooled(seen.count(trial.tested & ~trial.occurred))
    # A probability cannot be negative, so keeping an excess that is only noise would add to
    # the prediction wherever the noise is positive, and take nothing away elsewhere.
    noise = np.quantile(excess[:, -1], 0.025) < -1e-9
    return np.zeros_like(excess) if noise else _share(excess, spared)


def _share(hits: Floats, trials: Floats) -> Floats:
    """With no trial, a condition takes the overall share, and a resample takes the run's."""
    known = trials > 1e-9
    shares = np.clip(hits / np.where(known, trials, 1), 0, 1) * known
    overall = np.where(known[:, -1], shares[:, -1], shares[0, -1])
    return np.where(known, shares, overall[:, np.newaxis])
