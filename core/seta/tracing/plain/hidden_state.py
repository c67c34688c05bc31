"""Experiments that find what plain code keeps outside the arguments and results of its parts."""

from collections import Counter
from collections.abc import Callable, Container

from seta.pipelines.plan import Component
from seta.pipelines.traits import LEAVES_STATE, READS_STATE, STATEFUL
from seta.tracing.context import Context
from seta.tracing.interventions import answering_from
from seta.tracing.judging import relations_hold
from seta.tracing.skipping import outline
from seta.tracing.trace import Call, Invocation, Job, Result, Trace

# Code that makes a random number of calls must not pass for a cache by luck.
_CONFIRMATIONS = 8
_SPOILT_TIMES = 3


def find_hidden_state(context: Context, trusted: Container[str] = ()) -> Job[None]:
    """Marks the parts that cannot be skipped. The perturbed sample must have run last.

    The clean sample is run with one part really called at a time, from the last to the first, so
    that what the earlier ones have left is still that of the perturbed sample.
    """
    main = context.plan.main
    assert main
    calls = context.clean[main.name].calls[()].result.inner
    parts = list(dict.fromkeys(call.component for call in calls))
    untried = [one for one in parts if not (one.is_random or one.is_pure or one.name in trusted)]
    for place, reader in reversed(list(enumerate([*parts, main]))):
        if reader not in (*untried, main) or reader.is_random or READS_STATE in reader.traits:
            continue
        if (yield from _is_spoilt(context, _among({reader}))):
            others = parts if reader.keeps_state else parts[:place]
            yield from _find_writers(context, [one for one in others if one is not reader])
            reader.traits.add(READS_STATE)
            return
    for part in (one for one in untried if one.may_skip):
        turns = [call.identity for call in calls if call.component is part]
        # Skipping every other call gives each real one a wrong past.
        if turns[1:] and (yield from _is_spoilt(context, _known_as(set(turns[1::2])))):
            part.traits.add(STATEFUL)


def run_for_its_state(context: Context) -> Job[None]:
    """Really runs the perturbed sample again."""
    probe = Context(context.plan, context.resource, context.subject.for_a_probe(), context.sample)
    yield from probe.run_main(context.sample, is_observed=True)


def calls_lost(context: Context, trace: Trace) -> Job[list[str]]:
    """The parts that the main function calls less often when it gets the same sample again."""
    assert context.plan.main
    first = trace[context.plan.main.name].calls[()].result
    before, lost = _counts(first), None
    for _ in range(_CONFIRMATIONS):
        again = yield from context.run_main(context.sample, answering_from(trace, lambda _: True))
        now = before - _counts(again)
        is_same = outline(context.plan.main, again) == outline(context.plan.main, first)
        if not (now and is_same) or _counts(again) - before or lost not in (None, now):
            return []
        lost = now
    return sorted(lost or ())


def _is_spoilt(context: Context, is_real: Callable[[Invocation], bool]) -> Job[bool]:
    """Whether skipping the other calls spoils the clean trace every time, and so not by chance."""
    for attempt in range(_SPOILT_TIMES):
        if attempt:
            yield from run_for_its_state(context)
        if (yield from _agrees(context, is_real)) or not (yield from _agrees(context, bool)):
            return False
    return True


def _find_writers(context: Context, suspects: list[Component]) -> Job[None]:
    """Those whose work on the perturbed sample spoils the clean one; failing that, all."""
    found, everyone = [], set(context.plan.components.values())
    for suspect in suspects if len(suspects) > 1 else ():
        yield from run_for_its_state(context)
        if not (yield from _agrees(context, _among(everyone - {suspect}))):
            found.append(suspect)
    for writer in found or suspects:
        writer.traits.add(LEAVES_STATE)


def _among(parts: set[Component]) -> Callable[[Invocation], bool]:
    return lambda call: call.component in parts


def _known_as(identities: set[bytes]) -> Callable[[Invocation], bool]:
    return lambda call: call.identity in identities


def _agrees(context: Context, is_real: Callable[[Invocation], bool]) -> Job[bool]:
    """Whether the clean sample gives its trace again, with only some calls really made."""
    main, subject = context.plan.main, context.subject
    assert main

    def is_skipped(call: Invocation) -> bool:
        traits = call.component.traits
        return call.component.is_random or not (is_real(call) or LEAVES_STATE in traits)

    probe = Context(context.plan, context.resource, subject.for_a_probe(), subject.value)
    skipped = answering_from(context.clean, is_skipped)
    again = yield from probe.run_main(subject.value, skipped, is_observed=True)
    first = context.clean[main.name].calls[()].result
    if _counts(first) != _counts(again):
        return False
    expected = {call.identity: call for call in first.inner}
    return _is_alike(context, main, first, Call((), {}, again)) and all(
        _is_alike(context, new.component, expected.get(new.identity, old).result, _as_call(new))
        for old, new in zip(first.inner, again.inner, strict=True)
    )


def _as_call(made: Invocation) -> Call:
    return Call((), made.inputs, made.result)


def _counts(whole: Result) -> Counter[str]:
    return Counter(call.component.name for call in whole.inner)


def _is_alike(context: Context, component: Component, old: Result, call: Call) -> bool:
    new = call.result
    if old.fault or new.fault or outline(component, old) == outline(component, new):
        return bool(old.fault) == bool(new.fault)
    return relations_hold(context, component, call, old.output.obj, new.output.obj)
