"""An experiment that tells a loop which ends by its own results from a loop over items.

An agent that stops early has had the same first turns. A classifier that is called less often may
have lost any of its items.
"""

from collections import Counter

from seta.pipelines.plan import Component
from seta.tracing.context import Context
from seta.tracing.interventions import Ended
from seta.tracing.trace import Invocation, Job, Proceed, Result, Trace


def find_loops(context: Context, trace: Trace, parts: set[Component]) -> Job[set[Component]]:
    """Those of `parts` that are called as often as when clean, once they give their clean results.

    So does any other part that is called another number of times. The rest give what they gave.
    """
    turns: Counter[str] = Counter()

    def by_turn(call: Invocation, proceed: Proceed) -> Job[Result]:
        name = call.component.name
        own, clean = trace[name].calls, context.clean[name].calls
        is_clean = call.component in parts or len(own) != len(clean)
        turns[name] += 1
        if (original := (clean if is_clean else own).get((turns[name] - 1,))) is None:
            raise Ended
        if original.watched and original.watched.encloses:
            yield from proceed(call)
        return context.result_in_frame(original, call.component, moved=True)

    yield from context.run_main(context.sample, by_turn)
    return {one for one in parts if turns[one.name] == len(context.clean[one.name].calls)}
