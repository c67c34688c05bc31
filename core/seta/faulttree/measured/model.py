"""A failure model whose every event comes from one run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, replace

import numpy as np

from seta.analysis.suspects import stretch_names, suspects_of
from seta.faulttree.events import BasicEvent
from seta.faulttree.expression import (
    ALWAYS,
    ANY,
    FAILURE_CLASSES,
    NEVER,
    Deviation,
    Term,
    all_of,
    any_of,
    leaves,
)
from seta.faulttree.measured.observations import Observations, estimate
from seta.faulttree.measured.transmission import WRONG, WRONG_IN_SPEC, Measure
from seta.faulttree.model import FailureModel, without_impossible
from seta.faulttree.pipeline_roles import role_of
from seta.faulttree.solution import solve

_MITIGATIONS = {
    "own": "Harden this component against the conditions in which it fails.",
    "shows": "Harden this component against the conditions in which it fails.",
    "passes": "Check this component's inputs, or give it a redundant one.",
    WRONG: "Check the answer before it is used.",
    WRONG_IN_SPEC: "Tighten the relation of the output.",
}


def measured_model(seen: Observations, measures: Sequence[Measure]) -> FailureModel:
    """Causes that never occurred are left out, and so are transmissions that never failed to.

    A transmission that the run never put to the test stays only if it bears on a top event. It is a
    placeholder of probability 0 with the interval 0 to 1, so it widens bounds and moves no figure.
    """
    events = {measure.name: event_of(measure, -1) for measure in measures}
    within = stretch_names(suspects_of(seen.table))
    for name, event in events.items():
        if stretch := within.get(event.component):
            mitigation = f"Find out which part of {stretch} is weak, by trying a real fix."
            events[name] = replace(event, mitigation=mitigation)
    untested = {measure.name for measure in measures if not measure.measured}
    for tree in _model(seen, measures, events, ()).trees().values():
        logic = solve(tree).logic
        slopes = logic.slopes(np.array([events[name].probability for name in logic.events]))
        untested -= {
            name for name, slope in zip(logic.events, slopes, strict=True) if slope > 1e-12
        }
    return _model(seen, measures, events, untested)


def event_of(measure: Measure, column: int) -> BasicEvent:
    """The measure as a basic event, in one condition or (column -1) over all."""
    component, mitigation = measure.deviation.component, _MITIGATIONS[measure.kind]
    if not measure.measured:
        reason = measure.reason + " The run never put this to the test." * (not measure.is_injected)
        return BasicEvent(measure.name, 0.0, (0, 1), "placeholder", component, reason, mitigation)
    if measure.overall and column == -1:
        value, low, high = astuple(measure.overall)
    else:
        value, low, high = estimate(measure.values[:, column], measure.trials[column])
    return BasicEvent(
        measure.name, value, (low, high), "measured", component, measure.reason, mitigation
    )


def _model(
    seen: Observations,
    measures: Sequence[Measure],
    events: Mapping[str, BasicEvent],
    dropped: Collection[str],
) -> FailureModel:
    def chance(measure: Measure) -> Term:
        if measure.name in dropped or measure.always(0):
            return NEVER
        # An own failure stays an event even if certain, so that it can be edited and blamed.
        return ALWAYS if measure.kind != "own" and measure.always(1) else measure.name

    rules: dict[Deviation, Term] = {}
    triggers = {measure.trigger for measure in measures}
    for deviation in dict.fromkeys(measure.deviation for measure in measures):
        local = [measure for measure in measures if measure.deviation == deviation]
        own = all_of(chance(measure) for measure in local if measure.kind in ("own", "shows"))
        passed = any_of(all_of([m.trigger, chance(m)]) for m in local if m.trigger is not None)
        for port, causes in {"own": own, "inherited": passed, "out": any_of([own, passed])}.items():
            part = replace(deviation, port=port)
            if port == "out" or part in triggers:
                rules[part] = without_impossible(causes, rules)
                if rules[part] == NEVER:
                    del rules[part]

    tops = {
        code: without_impossible(any_of(Deviation(code, name) for name in seen.judged), rules)
        for code in (ANY, *FAILURE_CLASSES)
    }
    for measure in measures:
        if measure.kind in (WRONG, WRONG_IN_SPEC):
            code, join = (
                measure.deviation.failure_class,
                all_of if measure.kind == WRONG else any_of,
            )
            tops[code] = join([tops[code], chance(measure)])
    if seen.failure == "any" and seen.table.is_judged.all():
        # The first component to fail does so by itself, and nothing upstream can hide that.
        own_measures = (m for m in measures if m.kind == "own" and m.deviation.failure_class == ANY)
        tops[ANY] = any_of(map(chance, own_measures))
    used = {leaf for term in (*rules.values(), *tops.values()) for leaf in leaves(term)}
    roles = {component.name: role_of(component, seen.graph) for component in seen.graph.components}
    kept = {name: event for name, event in events.items() if name in used}
    unjudged = tuple(one.name for one in seen.graph.components if not one.judged)
    return FailureModel(seen.graph.name, roles, kept, rules, tops, unjudged)
