"""Why a clean answer is wrong: the clean sample again, with known right outputs put in."""

from seta.games.trees import Game, Leaf
from seta.pipelines.plan import LABEL, Component
from seta.store.records import RELATION_ERROR
from seta.tracing.context import Context
from seta.tracing.evaluation import run_component
from seta.tracing.labels import is_right, outputs_with_labels
from seta.tracing.plain.world import world_of
from seta.tracing.replay import MOST_BRANCHES
from seta.tracing.trace import (
    Call,
    Cue,
    Delivery,
    Job,
    Result,
    Script,
    Trace,
    Unscored,
    Value,
    Watched,
)
from seta.usercode.tracebacks import summarise
from seta.values.copying import isolated


def clean_game(reference: Context) -> Job[Game | None]:
    """A leaf's outcome is 1 if the answer stays wrong. None if it is right, or on an error."""
    has_truth = any(one.declared.truth for one in reference.plan.components.values())
    if not has_truth or False not in _verdicts(reference, reference.clean):
        return None
    worlds: dict[int, _World] = {}
    leaves, waiting = [], [(0, 0)]
    try:
        while waiting:
            inside, outside = waiting.pop()
            if inside not in worlds:
                if len(worlds) == MOST_BRANCHES:
                    raise Unscored(RELATION_ERROR, "It has too many wrong outputs")
                worlds[inside] = _World(reference, inside)
                yield from worlds[inside].run()
            if undecided := worlds[inside].mistaken & ~(inside | outside):
                bit = undecided & -undecided
                waiting += [(inside, outside | bit), (inside | bit, outside)]
            else:
                leaves.append(Leaf(inside, outside, int(worlds[inside].is_wrong)))
    except Unscored as refusal:
        reference.subject.problems.add(
            f"A wrong clean answer is left unexplained. {refusal.reason}"
        )
        return None
    return Game(tuple(sorted(leaves)))


def _verdicts(context: Context, trace: Trace) -> list[bool | None]:
    return [
        is_right(context, component, call)
        for component in outputs_with_labels(context)
        for call in trace[component.name].calls.values()
    ]


class _World(Script):
    """The components in the mask `truthful` give their right outputs.

    `mistaken` is the mask of those for which that would make a difference.
    """

    def __init__(self, reference: Context, truthful: int) -> None:
        self._reference, self._truthful = reference, truthful
        self._context = Context(
            reference.plan, reference.resource, reference.subject, reference.sample
        )
        self._truths: dict[Watched, Result] = {}
        self.mistaken = 0
        self.is_wrong = True

    def run(self) -> Job[None]:
        context, main = self._context, self._context.plan.main
        trace: Trace = {}
        if main:
            whole = yield from context.perform(context.sample, self)
            trace = (
                yield from world_of(context, whole, context.own_inputs(main, context.sample))
            ).trace
        for name, component in context.plan.components.items():
            if not main:
                trace[name] = yield from run_component(context, component, trace)
            for path, call in trace[name].calls.items():
                truth = (
                    self._truths.get(call.watched) if call.watched else self._truth(component, call)
                )
                if truth is None or truth.output.digest == call.result.output.digest:
                    continue
                self.mistaken |= 1 << component.index
                if self._truthful >> component.index & 1:
                    call.result = truth
                    trace[name].broken = [other for other in trace[name].broken if other != path]
        verdicts = _verdicts(context, trace)
        is_cut_off = any(trace[one.name].broken for one in outputs_with_labels(context))
        self.is_wrong = is_cut_off or False in verdicts or True not in verdicts

    def cue(self, call: Watched) -> Cue:
        truth = self._truth(call.component, Call((), call.inputs, call.result))
        if truth is None:
            return Cue()
        self._truths[call] = truth
        return Cue(truth if self._truthful >> call.component.index & 1 else None)

    def reaches_into(self, call: Watched, remembered: Result) -> bool:
        return True

    def _truth(self, component: Component, call: Call) -> Result | None:
        function, reads = component.declared.truth, component.truth_reads
        if function is None:
            return None
        context = self._context
        label = {LABEL: isolated(context.subject.label)} if LABEL in reads else {}
        try:
            output = function(**context.arguments(call, set(reads) - {LABEL}), **label)
        except Exception as error:
            reason = f"The truth= of '{component.name}' raised {summarise(error)}"
            raise Unscored(RELATION_ERROR, reason) from error
        if output is None:
            return None
        # Code that reads a stream must be handed one.
        clean = self._reference.clean[component.name].calls.values()
        stream = next((one.result.delivery.stream for one in clean), None)
        return Result(Value(isolated(output)), None, 0.0, {}, delivery=Delivery(stream=stream))
