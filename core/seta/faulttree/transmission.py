"""Measure the basic events of a run: own failures, and how errors pass from component to component.

A component deviates when it fails by itself, or when a trigger among its inputs holds and gets
through. Triggers are ordered: one input alone, then any two, any three... Each is measured on the
pairs where it is the last that holds and the component has no failure of its own, as the share
that fails beyond what the earlier triggers explain. A majority vote thus comes out as 0 for each
single input and 1 for any two, whether or not it was declared as one.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seta.analysis.resampling import Estimate, rate
from seta.faulttree.architecture import ancestors
from seta.faulttree.diagram import Floats, Indices
from seta.faulttree.expression import ANY, FAILURE_CLASSES, Deviation, Term, any_of, at_least
from seta.faulttree.observations import Flags, Observations, pooled

# Mildest first, so that an input which shows two classes at once counts towards the graver.
CLASSES = ("L", "VS", "VC", "C", "O")


@dataclass(frozen=True)
class Measure:
    """A probability in each condition and, in the last column, over all of them.

    Row 0 of `values` is the run and the others are its resamples. `trials` counts the pairs behind
    each column; a condition with none takes the overall value.
    """

    name: str
    deviation: Deviation
    kind: str
    reason: str
    values: Floats
    trials: Indices
    trigger: Term | None = None
    overall: Estimate | None = None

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


def measures(seen: Observations, deviation: Deviation) -> list[Measure]:
    """The deviation's own rate, how often that shows, and the transmission of each trigger."""
    component, code = deviation.component, deviation.failure_class
    own, shown = seen.own(component, code), seen.shown(component, code)
    what = "out of spec" if code == ANY else f"of class {code} ({FAILURE_CLASSES[code]})"
    name = f"{component}.fails" if code == ANY else f"{component}.fails_{code}"
    owns, everywhere = pooled(seen.count(own)), seen.tally(np.ones_like(own))
    reason = f"Its output is {what} with every other component hardened."
    values, overall = _share(owns, pooled(seen.pairs)), rate(seen.table, own)
    found = [Measure(name, deviation, "own", reason, values, everywhere, overall=overall)]
    if own.any():
        reason = "Its own failure is not displaced or cancelled by a failure upstream."
        values = _share(pooled(seen.count(own & shown)), owns)
        found.append(Measure(f"{name}_shows", deviation, "shows", reason, values, seen.tally(own)))
    triggers = list(_triggers(seen, deviation))
    if shown.any() or code == ANY:
        for trigger, (values, trials) in zip(
            triggers, _fit(seen, triggers, own, shown), strict=True
        ):
            name = f"{trigger.name}->{component}.passes" + ("" if code == ANY else f"_as_{code}")
            reason = f"{trigger.reason}, and its own output is then {what}."
            found.append(Measure(name, deviation, "passes", reason, values, trials, trigger.term))
    return found


def _triggers(seen: Observations, deviation: Deviation) -> Iterator[_Trigger]:
    edges = {node.name: node.reads for node in seen.graph.nodes}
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


def _fit(
    seen: Observations, triggers: list[_Trigger], own: Flags, shown: Flags
) -> Iterator[tuple[Floats, Indices]]:
    holds = np.array([trigger.holds for trigger in triggers])
    stopped: list[Floats] = []
    for index, trigger in enumerate(triggers):
        decides = trigger.holds & ~own & ~holds[index + 1 :].any(axis=0)
        # How many of those pairs the earlier triggers alone would have left in spec.
        spared = np.zeros_like(pooled(seen.pairs))
        for pattern in np.unique(holds[:index, decides], axis=1).T if index else [np.zeros(0)]:
            alike = decides & (pattern == holds[:index].T).all(axis=1)
            chance = np.prod([stopped[earlier] for earlier in np.flatnonzero(pattern)], axis=0)
            spared += pooled(seen.count(alike)) * chance
        excess = spared - pooled(seen.count(decides & ~shown))
        # A probability cannot be negative, so keeping an excess that is only noise would add to
        # the prediction wherever the noise is positive, and take nothing away elsewhere.
        noise = np.quantile(excess[:, -1], 0.025) < -1e-9
        values = np.zeros_like(excess) if noise else _share(excess, spared)
        stopped.append(1 - values)
        yield values, seen.tally(decides)


def _share(hits: Floats, trials: Floats) -> Floats:
    """With no trial, a condition takes the overall share, and a resample takes the run's."""
    known = trials > 1e-9
    shares = np.clip(hits / np.where(known, trials, 1), 0, 1) * known
    overall = np.where(known[:, -1], shares[:, -1], shares[0, -1])
    return np.where(known, shares, overall[:, np.newaxis])
