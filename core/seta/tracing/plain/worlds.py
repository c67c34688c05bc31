"""The worlds of plain code: its main function, run again with some calls hardened.

A shadow never runs inside its world, since the two may share an object that the main function
resets. They take turns instead, until the shadow has nothing to change in the world.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from seta.games.trees import members
from seta.pipelines.plan import Component
from seta.store.records import OVER_LIMIT
from seta.tracing.context import Context
from seta.tracing.game_tree import Played
from seta.tracing.judging import judge, relations_hold
from seta.tracing.labels import outcome_of
from seta.tracing.plain.hardening import Hardening
from seta.tracing.plain.shadow import Shadow, Swap, same_results, tolerable, with_own_passed_on
from seta.tracing.plain.steering import explain_routing
from seta.tracing.plain.world import World, given, part, require_twins, world_of
from seta.tracing.skipping import outline
from seta.tracing.trace import NOT_ENDED, Call, Invocation, Job, Result, Stage, Trace, Unscored

_SPARE_ROUNDS = 20
# A part that is never skipped may give another result each time that it is hardened.
_MOST_REFRESHES = 2


def judge_run(context: Context, whole: Result) -> Job[Trace]:
    """The trace of a run of the main function, which becomes the context's observed world."""
    context.observed = world = yield from world_of(context, whole)
    if context.clean:
        require_twins(world)
        yield from explain_routing(context, world, thoroughly=True)
    return world.trace


class PlainWorlds:
    """The worlds of one pair of plain code."""

    def __init__(self, context: Context) -> None:
        assert context.plan.main
        self._context, self._main = context, context.plan.main
        self._observed: World = context.observed

    def play(self, base: Played | None, hardened: int) -> Job[Played]:
        """A world's state is its `World` before the main function is hardened, and the mask."""
        before, earlier = base.state if base else (self._observed, 0)
        world = yield from self._settled(before, hardened)
        trace = self._forgiven(world, hardened)
        if hardened >> self._main.index & 1 and (stage := (yield from self._hardened_main(world))):
            trace[self._main.name] = stage
        joined = [self._context.plan.graph.names[i] for i in members(hardened & ~earlier)]
        choosers = {self._component(call).name for call in world.own_choices}
        is_idle = all(trace[name] is world.trace[name] and name not in choosers for name in joined)
        if base and world is before and is_idle:
            return base
        outcome = outcome_of(self._context, trace)
        return Played(trace, outcome, self._players(world), (world, hardened))

    def repeats(self) -> Job[bool]:
        """Whether, with nothing hardened, replay gives the trace that was observed."""
        context, observed = self._context, self._observed
        whole = yield from context.run_main(context.sample)
        if _outlines(self._main, whole) == _outlines(self._main, observed.main.result):
            return True
        world = yield from self._judged(whole)
        return outcome_of(context, world.trace) == outcome_of(context, observed.trace)

    def blind_components(self) -> Job[set[str]]:
        """Those that get the same arguments from the clean sample, given the same outputs."""
        world = self._observed
        shadow = yield from Shadow(self._context, world, (), pays=False).run()
        seeing = {
            part(call).component.name
            for call in world.calls
            if call in world.twins
            if call not in shadow.made or shadow.made[call].signature != part(call).signature
        }
        return set(world.trace) - seeing - {self._main.name}

    def sensitivities(self, worlds: dict[str, Played], _: Played) -> Job[dict[str, set[str]]]:
        """Tries each part that fails alone on the clean sample, with earlier outputs as is."""
        found: dict[str, set[str]] = {}
        for name, component in self._context.plan.components.items():
            world, stage = worlds[name].state[0], worlds[name].trace[name]
            if not stage.violating:
                continue
            targets = [stage.calls[path] for path in sorted(stage.violating)]
            last = max((part(call).ending for call in targets if call.watched), default=None)
            swaps = tolerable(self._context, world)
            earlier = [s for s in swaps if last is None or part(s.call).ending < last]
            suspects = {part(swap.call).component for swap in earlier} - {component}
            if not suspects or not (yield from self._breaks(world, targets, swaps, suspects)):
                continue
            found[name] = set()
            for suspect in suspects if len(suspects) > 1 else ():
                if (yield from self._breaks(world, targets, swaps, {suspect})):
                    found[name].add(suspect.name)
            found[name] = found[name] or {suspect.name for suspect in suspects}
        return found

    def _breaks(
        self, world: World, targets: list[Call], swaps: list[Swap], unrepaired: set[Component]
    ) -> Job[bool]:
        kept = [swap for swap in swaps if part(swap.call).component not in unrepaired]
        redone = yield from self._redone(Shadow(self._context, world, kept, targets))
        component = self._component(targets[0])
        calls = {
            call.path: replace(answer, result=world.shuffles[call].undone(answer.result))
            if call in world.shuffles
            else answer
            for call, answer in redone.items()
        }
        trial = Stage(
            calls, twins={path: world.trace[component.name].twins[path] for path in calls}
        )
        judge(self._context, component, trial, world.trace)
        return bool(trial.violating)

    def _component(self, call: Call) -> Component:
        return call.watched.component if call.watched else self._main

    def _players(self, world: World) -> tuple[int, ...]:
        """The components that hardening may change, in the order in which they go wrong."""
        found = [
            self._component(call)
            for call in (*world.calls, world.main)
            if call in world.own_choices or self._is_due(world, call)
        ]
        return tuple(dict.fromkeys(component.index for component in found))

    def _is_due(self, world: World, call: Call) -> bool:
        """Whether hardening makes it again. Redrawing only a random part's errors ends them."""
        component = self._component(call)
        is_violating = call.path in world.trace[component.name].violating
        return is_violating or (component.is_random and call in world.twins)

    def _forgiven(self, world: World, hardened: int) -> Trace:
        """The trace, without the calls that a hardened caller adds or skips for the sample."""
        trace = dict(world.trace)
        for chooser, calls in world.own_choices.items():
            # A random caller would choose as freely on the clean sample.
            component = self._component(chooser)
            for call in calls if _is_in(component, hardened) and not component.is_random else ():
                name = part(call).component.name
                stage = trace[name]
                if stage.calls.get(call.path) is call:
                    trace[name] = replace(stage, extra=stage.extra - {call.path})
                else:
                    trace[name] = replace(
                        stage, missing=[p for p in stage.missing if p != call.path]
                    )
        return trace

    def _settled(self, world: World, hardened: int) -> Job[World]:
        """The world with these components hardened: `world` itself, if that changes nothing."""
        context, tried, refreshes, is_sure = self._context, set[Call](), 0, True
        for _ in range(rounds := 2 * len(world.calls) + _SPARE_ROUNDS):
            fresh = [call for call in self._to_harden(world, hardened) if call not in tried]
            if not fresh and not refreshes and is_sure:
                return world
            tried.update(fresh)
            refreshes = _MOST_REFRESHES if fresh or not is_sure else refreshes - 1
            answered = [call for call in world.calls if part(call).stands_for]
            needless = [call for call in answered if self._is_needless(world, call)]
            targets = [*fresh, *(call for call in answered if call not in needless)]
            shadow = Shadow(context, world, tolerable(context, world), targets, hopeful=True)
            redone = (yield from self._redone(shadow)) if targets else {}
            if all(_is_as_given(call, new) for call, new in redone.items()) and not needless:
                refreshes, is_sure = 0, True
                continue
            hardening = Hardening(context, world, {part(c): new for c, new in redone.items()})
            whole = yield from context.run_main(context.sample, hardening)
            world, tried = (yield from self._judged(whole)), set()
            is_sure = not (shadow.has_hoped or hardening.has_guessed)
            refreshes *= _may_outdate_each_other(redone)
        raise Unscored(OVER_LIMIT, f"Hardening still changed the trace after {rounds} rounds")

    def _to_harden(self, world: World, hardened: int) -> list[Call]:
        """A stateful part gives all its results from the shadow, so its ids are of one series."""
        calls = [call for call in world.calls if _is_in(part(call).component, hardened)]
        off = {part(c).component for c in calls if world.violates(c) or part(c).stands_for}
        return [
            call
            for call in calls
            if call in world.twins and not part(call).stands_for
            if self._is_due(world, call)
            or (part(call).component.keeps_state and part(call).component in off)
        ]

    def _is_needless(self, world: World, call: Call) -> bool:
        """Whether it was hardened on a guess, and its own result was another one in spec."""
        made, twin = part(call), world.twins.get(call)
        own, component = made.guessed_against, made.component
        if own is None or twin is None:
            return own is not None
        if component.keeps_state or component.is_random or own.fault or twin.result.fault:
            return False
        own = world.shuffles[call].undone(own) if call in world.shuffles else own
        as_made = replace(call, result=own, moved=self._context.frame is not None)
        is_other = as_made.moved != call.moved or not same_results(own, call.result)
        clean = twin.result.output.obj
        return is_other and relations_hold(self._context, component, as_made, clean, own.output.obj)

    def _redone(self, shadow: Shadow) -> Job[dict[Call, Call]]:
        """The hardened call of each target that the shadow reaches."""
        context, world, redone = self._context, shadow.world, {}
        yield from shadow.run()
        for call in shadow.targets:
            if not call.watched:
                inputs = context.own_inputs(self._main, context.subject.value)
                redone[call] = Call((), inputs, shadow.result)
            elif (made := shadow.made.get(call)) and made.result is not NOT_ENDED:
                answer = Call(call.path, made.inputs, made.result)
                if (shuffle := world.shuffles.get(call)) and shuffle.is_undone_in(made):
                    answer.result = shuffle.done(answer.result)
                answer.result = with_own_passed_on(context, answer.result, part(call), answer)
                redone[call] = answer
        return redone

    def _judged(self, whole: Result) -> Job[World]:
        world = yield from world_of(self._context, whole)
        require_twins(world, is_observed=False)
        yield from explain_routing(self._context, world)
        return world

    def _hardened_main(self, world: World) -> Job[Stage | None]:
        """The hardened main function's stage, or None if that changes nothing."""
        context, main = self._context, self._main
        if not self._is_due(world, world.main):
            return None
        shadow = Shadow(context, world, tolerable(context, world), [world.main])
        answer = (yield from self._redone(shadow))[world.main]
        if answer.moved == world.main.moved and same_results(answer.result, world.main.result):
            return None
        stage = Stage({(): answer}, twins={(): ()})
        judge(context, main, stage, world.trace)
        return stage


def _is_in(component: Component, coalition: int) -> bool:
    return bool(coalition >> component.index & 1)


def _same(component: Component, first: Result, second: Result) -> bool:
    return first is second or outline(component, first) == outline(component, second)


def _is_as_given(call: Call, answer: Call) -> bool:
    before = given(call)
    component = part(call).component
    # A part that is never skipped has new ids each time.
    is_same = same_results if component.may_skip else partial(_same, component)
    return before.moved == answer.moved and is_same(before.result, answer.result)


def _outlines(main: Component, whole: Result) -> list[bytes]:
    calls = [one.identity + outline(one.component, one.result) for one in whole.inner]
    return [outline(main, whole), *sorted(calls)]


def _may_outdate_each_other(calls: Mapping[Call, Call]) -> bool:
    """Whether these calls share state, so that hardening one can outdate another's result."""
    parts: list[Invocation] = [part(call) for call in calls]
    several = len({one.component for one in parts}) > 1
    return several and any(not one.component.may_skip or one.encloses for one in parts)
