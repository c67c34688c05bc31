"""Tracing a sample twice, to find what varies by itself: volatile fields, and random components."""

from collections import defaultdict, deque
from collections.abc import Iterator

from seta.games.trees import mask_of
from seta.pipelines.plan import Component
from seta.pipelines.traits import RANDOM, WOBBLES
from seta.tracing.clean_trace import judged_against
from seta.tracing.context import Context
from seta.tracing.evaluation import evaluate
from seta.tracing.interventions import answering_from
from seta.tracing.labels import outcome_of
from seta.tracing.plain.shadow import same_results
from seta.tracing.skipping import outline
from seta.tracing.trace import Call, Intervention, Job, Subject, Trace, Unscored
from seta.tracing.volatile import VolatileFields, compared_fields
from seta.values.leaves import leaves


def traced(context: Context, subject: Subject, *interventions: Intervention) -> Job[Context]:
    """A new context, whose `clean` is a trace of the subject's own value."""
    again = Context(context.plan, context.resource, subject, subject.value)
    again.interventions = interventions
    again.clean = yield from evaluate(again)
    again.interventions = ()
    return again


def disagree(first: Context, again: Context, volatile: VolatileFields) -> Job[bool]:
    """Whether `again` would fail, if it were a perturbed trace. Notes the volatile fields."""
    plan = first.plan
    chats = (first.clean[name] for name, one in plan.components.items() if one.declared.is_sampled)
    replies = (call.result.output.obj for stage in chats for call in stage.calls.values())
    said = {leaf.strip() for one in replies for _, leaf in leaves(one, "") if isinstance(leaf, str)}
    for component in plan.components.values():
        if calls := _paired(first.clean, again.clean, component):
            volatile.compare(component, calls, said)
        if any(_wobbles(component, *pair) for pair in calls):
            component.traits.add(WOBBLES)
    if _first_to_differ(first, again, set()) is None:
        return False
    judged = mask_of([*plan.graph.judged, len(plan.components)])
    try:
        outcome = outcome_of(first, (yield from judged_against(first, again)))
    except Unscored:
        return True
    return bool(outcome & judged)


def find_random(first: Context, again: Context) -> Job[dict[str, list[str]]]:
    """Marks the components that vary by themselves, and gives the fields in which each did.

    The first to differ is one. With that held to its results, the next to differ is another.
    """
    found: dict[Component, list[str]] = {}
    other, plan = first, first.plan
    while differing := _first_to_differ(other, again, set(found)):
        component, found[differing[0]] = differing
        is_last = all(one in found or one is plan.main for one in plan.components.values())
        if component is plan.main or is_last:
            break
        held = answering_from(again.clean, lambda call: call.component in found)
        other = yield from traced(first, again.subject.afresh(b"%d" % len(found)), held)
    for component in found:
        component.traits.add(RANDOM)
    return {component.name: fields for component, fields in found.items()}


def _wobbles(component: Component, first: Call, second: Call) -> bool:
    """Whether a part of plain code gave two results for one sample and the same arguments."""
    is_same = first.watched and second.watched and first.watched.identity == second.watched.identity
    return bool(is_same) and outline(component, first.result) != outline(component, second.result)


def _first_to_differ(
    first: Context, second: Context, known: set[Component]
) -> tuple[Component, list[str]] | None:
    """The first component whose result differs, and in which fields; or else the main function."""
    plan = first.plan
    calls = [
        (call.watched.ending if call.watched else (float("inf"), one.index), one, twin, call)
        for one in plan.components.values()
        for twin, call in _paired(first.clean, second.clean, one, strictly=False)
        if one not in known and not same_results(twin.result, call.result)
    ]
    if calls:
        _, component, twin, call = min(calls, key=lambda entry: entry[0])
        fields = compared_fields(twin.result.output, call.result.output).items()
        return component, [at.lstrip(".") for at, old in fields if old is not None and "." in at]
    is_other_course = any(
        len(first.clean[n].calls) != len(s.calls) for n, s in second.clean.items()
    )
    return (plan.main, []) if is_other_course and plan.main and plan.main not in known else None


def _paired(
    first: Trace, second: Trace, component: Component, strictly: bool = True
) -> list[tuple[Call, Call]]:
    """Its calls in two traces of one sample. `strictly`, only if they are as many."""
    before, after = (list(trace[component.name].calls.values()) for trace in (first, second))
    if strictly and len(before) != len(after):
        return []
    return list(_equal_first(before, after))


def _equal_first(before: list[Call], after: list[Call]) -> Iterator[tuple[Call, Call]]:
    """Pairs calls with equal inputs first, since threads may race to make them in another order."""
    waiting: defaultdict[object, deque[Call]] = defaultdict(deque)
    for call in before:
        waiting[call.watched.signature if call.watched else call.path].append(call)
    left_over = []
    for call in after:
        if queue := waiting[call.watched.signature if call.watched else call.path]:
            yield queue.popleft(), call
        else:
            left_over.append(call)
    free = {call for queue in waiting.values() for call in queue}
    yield from zip((call for call in before if call in free), left_over, strict=False)
