"""The worlds of a graph: its components in running order, each hardened or not."""

from seta.pipelines.plan import Component
from seta.tracing.context import Context
from seta.tracing.evaluation import run_component
from seta.tracing.game_tree import Played
from seta.tracing.hardening import harden
from seta.tracing.judging import judge
from seta.tracing.labels import outcome_of
from seta.tracing.trace import Job, Stage, Trace
from seta.tracing.wiring import read_in_frame


class GraphWorlds:
    """The worlds of one pair of a graph."""

    def __init__(self, context: Context, observed: Trace) -> None:
        self.context = context
        self.observed = observed
        self.components = list(context.plan.components.values())
        # Each stage when hardened: itself, if that changes nothing.
        self._hardened: dict[Stage, Stage] = {}

    def play(self, base: Played | None, hardened: int) -> Job[Played]:
        """A world's state is its stages before they were hardened."""
        earlier, given = (base.state, base.trace) if base else (self.observed, self.observed)
        trace: Trace = {}
        stages, players, has_changed = {}, [], False
        for component in self.components:
            name = component.name
            stage = earlier[name]
            if has_changed and (component.upstream or component.steers):
                stage = yield from run_component(self.context, component, trace)
            if stage not in self._hardened:
                self._hardened[stage] = yield from self._harden(component, stage, trace)
            stages[name] = stage
            trace[name] = self._hardened[stage] if hardened >> component.index & 1 else stage
            players += [component.index] * (self._hardened[stage] is not stage)
            has_changed |= trace[name] is not given[name]
        return Played(trace, outcome_of(self.context, trace), tuple(players), stages)

    def _harden(self, component: Component, stage: Stage, trace: Trace) -> Job[Stage]:
        redone = yield from harden(self.context, component, stage, trace)
        return stage if redone is stage or _same_outputs(stage, redone) else redone

    def repeats(self) -> Job[bool]:
        """With nothing hardened, a graph's world is the trace itself."""
        yield from ()
        return True

    def blind_components(self) -> Job[set[str]]:
        yield from ()
        return {one.name for one in self.components if not one.reads_sample}

    def sensitivities(
        self, worlds: dict[str, Played], all_hardened: Played
    ) -> Job[dict[str, set[str]]]:
        """Tries each call that fails alone on the clean sample, with its upstream inputs as is."""
        found: dict[str, set[str]] = {}
        context, trace = self.context, all_hardened.trace
        for component in self.components:
            stage = worlds[component.name].trace[component.name]
            clean = context.clean[component.name].calls
            wanted, differing = [], {}
            for path in sorted(stage.violating):
                upstream = {
                    link.name: read_in_frame(context, link, path, trace[link.name], moved=False)
                    for link in component.links
                }
                before = clean[stage.twins[path] or ()].inputs
                if names := {
                    n for n, value in upstream.items() if value.digest != before[n].digest
                }:
                    differing[path] = names
                    twin = stage.twins[path] or ()
                    inputs = context.own_inputs(component, context.subject.value, twin) | upstream
                    wanted.append((path, inputs, False))
            if wanted:
                calls = yield from context.call(component, wanted)
                trial = Stage(stage.calls | {call.path: call for call in calls}, [], stage.twins)
                judge(
                    context,
                    component,
                    trial,
                    {s.name: trace[s.name] for s in self.components[: component.index]},
                )
                if broken := trial.violating & differing.keys():
                    found[component.name] = set().union(*(differing[path] for path in broken))
        return found


def _same_outputs(first: Stage, second: Stage) -> bool:
    """Whether hardening leaves its outputs as they are, and so needs no branch."""
    return first.violating == second.violating and all(
        call.result.output.digest == other.result.output.digest
        and call.moved == other.moved
        and bool(call.result.fault) == bool(other.result.fault)
        for call, other in zip(first.calls.values(), second.calls.values(), strict=True)
    )
