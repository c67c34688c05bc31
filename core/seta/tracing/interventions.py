"""The boundary that every call of a component passes: a stack of interventions.

An intervention is a function `(call, proceed)` that gives the call's result. It may answer by
itself, change the call and proceed, or proceed and change the result. The last `proceed` really
makes the call: in a batch for a graph, or there and then in plain code.

>>> def doubling(call, proceed):
...     result = yield from proceed(call)
...     return replace(result, output=Value(2 * result.output.obj))
"""

from collections.abc import Callable, Sequence
from functools import partial

from seta.tracing.trace import Intervention, Invocation, Job, Proceed, Request, Result, T, Trace


class Ended(BaseException):
    """Raised by an intervention that needs no more of this run of the main function."""


def through(stack: Sequence[Intervention], call: Invocation, make: Proceed) -> Job[Result]:
    """The call's result. The first of `stack` is the outermost."""
    if not stack:
        return make(call)
    return stack[0](call, partial(through, stack[1:], make=make))


def together(jobs: Sequence[Job[T]]) -> Job[list[T]]:
    """The results of several jobs, whose calls are asked for at once and so can share a batch."""
    results: dict[int, T] = {}
    while len(results) < len(jobs):
        requests: list[Request] = []
        for index, job in enumerate(jobs):
            try:
                requests += () if index in results else next(job)
            except StopIteration as finished:
                results[index] = finished.value
        if requests:
            yield requests
    return [results[index] for index in range(len(jobs))]


def answering_from(trace: Trace, is_wanted: Callable[[Invocation], bool]) -> Intervention:
    """Gives the wanted calls what `trace` has for the same arguments, or else in the same place.

    A call that encloses others is really made, so that those are met.
    """
    known: dict[object, Result] = {}
    for name, stage in trace.items():
        for call in stage.calls.values():
            if made := call.watched:
                known[made.identity] = known[name, made.place] = made.result
            else:
                known[name, call.path] = call.result

    def answer(call: Invocation, proceed: Proceed) -> Job[Result]:
        result = known.get(call.identity) or known.get((call.component.name, call.place))
        is_main = call.component.declared.form == "main"
        if result is None or result.inner or is_main or not is_wanted(call):
            return (yield from proceed(call))
        return result

    return answer
