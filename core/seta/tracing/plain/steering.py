"""Why a world makes other calls than the clean trace: a part's output, or the code's own choice.

Plain code does not declare its routing, so shadows are tried with some differences taken away.
"""

from collections.abc import Sequence

from seta.tracing.context import Context
from seta.tracing.judging import judge
from seta.tracing.plain.shadow import Shadow, Swap, callers, differs, item_swaps, tolerable
from seta.tracing.plain.world import World, part, watched_calls
from seta.tracing.trace import Call, Invocation, Job


def explain_routing(context: Context, world: World, thoroughly: bool = False) -> Job[None]:
    """Marks the calls that steer, and fills in `own_choices`.

    Replay needs only those that are otherwise in spec. `thoroughly` also finds the others.
    """
    present = set(world.twins.values())
    extra = [call for call in world.calls if call not in world.twins]
    missing = [call for call in watched_calls(context.clean) if call not in present]
    if not (extra or missing or world.resized) or not context.plan.replays:
        return
    search = _Search(context, world, extra, missing)
    swaps = tolerable(context, world)
    if not (yield from search.keeps_course(swaps)):
        yield from search.find_own_choices()
        yield from search.sift(swaps)
    if thoroughly:
        violating = [call for call in world.calls if call in world.twins and world.violates(call)]
        judged = [call for call in violating if call.path in world.stage(call).measures]
        unmarked = [call for call in judged if call.path not in world.stage(call).steering]
        yield from search.sift([Swap(call) for call in unmarked if differs(world, call)])
    for name, stage in world.trace.items():
        if stage.steering:
            judge(context, context.plan.components[name], stage, world.trace)


class _Search:
    """A search for the differences that change which calls a world makes."""

    def __init__(
        self, context: Context, world: World, extra: list[Call], missing: list[Call]
    ) -> None:
        self._context, self._world = context, world
        self._extra, self._missing = extra, missing
        # Each call of the clean trace or the world, by the world's call that it is.
        self._in_world: dict[Invocation | None, Call] = {None: world.main}
        self._in_world |= {part(call): call for call in world.calls}
        self._in_world |= {
            part(world.twins[call]): call for call in world.calls if call in world.twins
        }
        self._opened = {
            part(self._in_world[caller])
            for call in (*extra, *missing, *world.resized)
            for caller in callers(part(call))
            if self._in_world.get(caller) in world.twins
        }
        unchanged = self._shadow([], pays=False)
        self._course = frozenset(filter(unchanged.sees, world.calls)), unchanged.course[1]
        self._pays = False
        self._accepted: list[Swap] = []

    def keeps_course(self, swaps: Sequence[Swap]) -> Job[bool]:
        shadow = yield from self._shadow([*self._accepted, *swaps], self._pays).run()
        return shadow.course == self._course

    def find_own_choices(self) -> Job[None]:
        """Finds the calls that the sample alone adds or skips, with every output as it was."""
        shadow = yield from self._shadow([], pays=True).run()
        self._pays, self._course = shadow.course != self._course, shadow.course
        chosen = [call for call in self._missing if call in shadow.made]
        chosen += [call for call in self._extra if shadow.sees(call) and call not in shadow.made]
        for call in chosen:
            chooser = self._in_world.get(part(call).caller)
            if chooser is self._world.main or chooser in shadow.made:
                inside = (
                    c for c in (*self._extra, *self._missing) if part(call) in callers(part(c))
                )
                self._world.own_choices.setdefault(chooser, set()).update([call, *inside])

    def sift(self, swaps: Sequence[Swap]) -> Job[None]:
        """Marks the swaps that change the course, halving them until each stands alone."""
        if not swaps or (yield from self.keeps_course(swaps)):
            self._accepted += swaps
        elif len(swaps) > 1:
            yield from self.sift(swaps[: len(swaps) // 2])
            yield from self.sift(swaps[len(swaps) // 2 :])
        else:
            [(call, item)] = swaps
            items = self._world.stage(call).steering.setdefault(call.path, set())
            if item:
                items.add(item[1])
            elif not self._world.violates(call):
                yield from self.sift(item_swaps(self._context, self._world, call))

    def _shadow(self, swaps: Sequence[Swap], pays: bool) -> Shadow:
        return Shadow(self._context, self._world, swaps, opened=self._opened, pays=pays)
