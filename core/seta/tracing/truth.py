"""Why a clean answer is wrong: the clean sample again, with known right outputs put in."""

from functools import partial

from seta.games.trees import Game
from seta.pipelines.plan import LABEL, Component
from seta.store.records import RELATION_ERROR
from seta.tracing.context import Context
from seta.tracing.evaluation import evaluate
from seta.tracing.game_tree import MOST_BRANCHES, GameTree, Played
from seta.tracing.labels import is_right, outputs_with_labels
from seta.tracing.trace import Call, Invocation, Job, Proceed, Result, Trace, Unscored, Value
from seta.usercode.tracebacks import summarise
from seta.values.copying import isolated


def clean_game(reference: Context) -> Job[Game | None]:
    """A leaf's outcome is 1 if the answer stays wrong. None if it is right, or on an error."""
    has_truth = any(one.declared.truth for one in reference.plan.components.values())
    if not has_truth or False not in _verdicts(reference, reference.clean):
        return None
    play = partial(_play, reference)
    try:
        tree = GameTree((yield from play(None, 0)), play)
        if not (yield from tree.explore(lambda: len(tree.leaves) >= MOST_BRANCHES)):
            raise Unscored(RELATION_ERROR, "It has too many wrong outputs")
    except Unscored as refusal:
        reference.subject.problems.add(
            f"A wrong clean answer is left unexplained. {refusal.reason}"
        )
        return None
    return Game(tuple(sorted(tree.leaves)))


def _play(reference: Context, _: Played | None, truthful: int) -> Job[Played]:
    """The components in the mask give their right outputs. The players are those that err."""
    context = Context(reference.plan, reference.resource, reference.subject, reference.sample)
    mistaken = set()

    def give_truth(call: Invocation, proceed: Proceed) -> Job[Result]:
        result = yield from proceed(call)
        truth = _truth(context, call.component, Call((), call.inputs, result))
        if truth is None or (truth.digest == result.output.digest and not result.fault):
            return result
        mistaken.add(call.component.index)
        return result.giving(truth) if truthful >> call.component.index & 1 else result

    context.interventions, context.is_observed = (give_truth,), False
    trace = yield from evaluate(context)
    verdicts = _verdicts(context, trace)
    is_cut_off = any(trace[one.name].broken for one in outputs_with_labels(context))
    is_wrong = is_cut_off or False in verdicts or True not in verdicts
    return Played(trace, int(is_wrong), tuple(sorted(mistaken)))


def _verdicts(context: Context, trace: Trace) -> list[bool | None]:
    return [
        is_right(context, component, call)
        for component in outputs_with_labels(context)
        for call in trace[component.name].calls.values()
    ]


def _truth(context: Context, component: Component, call: Call) -> Value | None:
    function, reads = component.declared.truth, component.truth_reads
    if function is None:
        return None
    label = {LABEL: isolated(context.subject.label)} if LABEL in reads else {}
    arguments = context.arguments(call, set(reads) - {LABEL})
    try:
        output = function(**arguments, **label)
    except Exception as error:
        reason = f"The truth= of '{component.name}' raised {summarise(error)}"
        raise Unscored(RELATION_ERROR, reason) from error
    return None if output is None else Value.copy_of(output)
