"""The interventions that save calls: recording each result, and skipping a call that has one."""

from functools import partial

from seta.pipelines.plan import Component
from seta.pipelines.traits import IMPURE, STATEFUL, WOBBLES
from seta.tracing.trace import Intervention, Invocation, Job, Proceed, Result, Subject
from seta.tracing.volatile import OUTPUT, steady_digest
from seta.values.digest import combine


def skipping(subject: Subject, only_pure: bool) -> Intervention:
    """Answers a call from the sample's memo, while nothing speaks against it."""
    return partial(_skip, subject, only_pure)


def recording(subject: Subject) -> Intervention:
    """Keeps the result of each watched call, and notes a part that gives two for one input."""
    return partial(_record, subject)


def outline(component: Component, result: Result) -> bytes:
    """A digest of all that a call did, but for the fields that differ every time."""
    altered = result.delivery.altered
    return combine(
        b"raised" if result.fault else steady_digest(component, OUTPUT, result.output),
        *(steady_digest(component, name, after) for name, (_, after) in altered.items()),
    )


def _skip(subject: Subject, only_pure: bool, call: Invocation, proceed: Proceed) -> Job[Result]:
    may_skip = call.is_skippable and (call.component.is_pure or not only_pure)
    known = subject.memo.get(call.memo_key) if may_skip else None
    return known or (yield from proceed(call))


def _record(subject: Subject, call: Invocation, proceed: Proceed) -> Job[Result]:
    result, component = (yield from proceed(call)), call.component
    if result.inner:
        return result
    may_vary = component.is_random or component.keeps_state or component.declared.is_sampled
    if not (may_vary or component.is_pure):
        now = outline(component, result), call.identity
        earlier = subject.outlines.setdefault(combine(call.signature, call.models), now)
        if earlier[0] != now[0]:
            # Equal identities were in different runs of the main function.
            is_apart = earlier[1] == now[1] or WOBBLES in component.traits
            component.traits.add(IMPURE if is_apart else STATEFUL)
    # A call that gives nothing is made for its effect.
    if result.fault or result.output.obj is not None or component.is_pure or component.is_tool:
        subject.memo.setdefault(call.memo_key, result)
    return result
