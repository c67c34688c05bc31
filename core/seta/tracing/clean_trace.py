"""A sample's clean trace: the one to compare with, and how far its repeats agree."""

import math
from collections import Counter
from dataclasses import dataclass

from seta.store.records import SET_ASIDE
from seta.tracing.context import Context
from seta.tracing.evaluation import evaluate
from seta.tracing.plain.worlds import judge_run
from seta.tracing.trace import Job, Trace, Unscored
from seta.usercode.tracebacks import summarise, users_traceback


@dataclass(frozen=True)
class CleanTrace:
    """The rest are by component, and empty without repeats.

    `own_noise` counts only the repeats in which everything upstream is in spec; None if none is.
    """

    context: Context
    noise: dict[str, float]
    own_noise: dict[str, float | None]
    entropy: dict[str, float]


def trace_clean(start: Context, repeats: int) -> Job[CleanTrace]:
    """Of `repeats` clean traces, the one that agrees with most others."""
    repeated, refusal = [], None
    for repeat in range(repeats):
        repeated.append(_repeat(start, repeat))
        repeated[-1].clean = yield from evaluate(repeated[-1])
    usable = []
    for index, context in enumerate(repeated):
        try:
            yield from _check_usable(context)
            usable.append(index)
        except Unscored as error:
            refusal = refusal or Unscored(SET_ASIDE, error.reason, error.traceback)
    if not usable:
        assert refusal
        raise refusal
    if repeats == 1:
        return CleanTrace(repeated[0], {}, {}, {})
    differs: dict[tuple[int, int], set[str]] = {}
    for first in usable:
        for second, context in enumerate(repeated):
            trace = yield from judged_against(repeated[first], context)
            differs[first, second] = {name for name, stage in trace.items() if not stage.in_spec}

    def most_agreeable(without: int | None) -> int:
        others = [index for index in range(repeats) if index != without]
        return min(
            [index for index in usable if index != without] or usable,
            key=lambda index: (
                sum(bool(differs[index, other]) for other in others),
                sum(len(differs[index, other]) for other in others),
            ),
        )

    # The reference was picked for agreeing with the other repeats, so against them it looks
    # steadier than it will against a perturbed trace. Each repeat is left out of its own pick.
    noisy = [differs[most_agreeable(k), k] for k in range(repeats)]
    names = list(start.plan.components)
    return CleanTrace(
        repeated[most_agreeable(None)],
        {name: sum(name in one for one in noisy) / repeats for name in names},
        {name: _own_noise(name, start.plan.graph.upstream_of(name), noisy) for name in names},
        {name: _entropy(name, differs, usable, repeats) for name in names},
    )


def _own_noise(name: str, upstream: set[str], noisy: list[set[str]]) -> float | None:
    calm = [name in one for one in noisy if not one & upstream]
    return sum(calm) / len(calm) if calm else None


def _repeat(context: Context, repeat: int) -> Context:
    subject = context.subject.afresh(b"%d" % repeat)
    return Context(context.plan, context.resource, subject, subject.value)


def judged_against(reference: Context, other: Context) -> Job[Trace]:
    """The clean trace of `other`, judged by that of `reference`. No call is made again."""
    plan, subject = reference.plan, other.subject
    context = Context(plan, reference.resource, subject, subject.value, clean=reference.clean)
    if plan.main:
        return (yield from judge_run(context, other.clean[plan.main.name].calls[()].result))
    return (yield from evaluate(context))


def _check_usable(context: Context) -> Job[None]:
    components, main = context.plan.components, context.plan.main
    for name, stage in context.clean.items():
        for call in stage.calls.values() if main in (None, components[name]) else ():
            if fault := call.result.fault:
                reason = f"'{name}' {fault.kind} on the clean sample: {fault.message}"
                raise Unscored(SET_ASIDE, reason, fault.traceback)
    for (index, _), answer in context.subject.when_answers.items():
        name = context.plan.graph.components[index].name
        if isinstance(answer, Exception) and context.clean[name].broken:
            reason = f"The when= of '{name}' raised on the clean sample: {summarise(answer)}"
            raise Unscored(SET_ASIDE, reason, users_traceback(answer))
    for name, stage in (yield from judged_against(context, context)).items():
        for path in stage.violating:
            measured = zip(components[name].criteria, stage.measures[path], strict=True)
            broken = next(c.describe(value) for c, value in measured if not c.holds(value))
            raise Unscored(SET_ASIDE, f"'{name}' fails against its own clean output: {broken}")


def _entropy(
    name: str, differs: dict[tuple[int, int], set[str]], usable: list[int], repeats: int
) -> float:
    """The entropy in nats of its answers, grouped by whether they satisfy its relations."""
    groups: Counter[int] = Counter()
    for index in range(repeats):
        alike = (first for first in groups if first in usable and name not in differs[first, index])
        groups[next(alike, index)] += 1
    return sum(size / repeats * math.log(repeats / size) for size in groups.values())
