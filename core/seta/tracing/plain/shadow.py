"""A world's shadow: the main function on the clean sample, its calls answered as in the world."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from seta.pipelines.plan import Component
from seta.pipelines.traits import LEAVES_STATE
from seta.tracing.context import Context
from seta.tracing.hardening import items_in_spec, with_twins
from seta.tracing.interventions import Ended
from seta.tracing.judging import relations_hold
from seta.tracing.plain.alignment import Signs, clean_frame_key, match_keys
from seta.tracing.plain.batches import sizes
from seta.tracing.plain.world import World, given, part, watched_calls
from seta.tracing.trace import NOT_ENDED, Call, Invocation, Job, Proceed, Result, Value
from seta.usercode.fields import fields_of
from seta.values.alteration import with_fields
from seta.values.digest import digest


class Swap(NamedTuple):
    """A call's output is replaced by its twin's: whole, or the item at (clean, own) positions."""

    call: Call
    item: tuple[int, int] | None = None


def tolerable(context: Context, world: World) -> list[Swap]:
    """Every difference from the clean trace that is in spec.

    A random part's twin has the draw that judges, so no world may share it.
    """
    swaps = []
    for call in (one for one in world.calls if not part(one).component.is_random):
        if call in world.twins and not world.violates(call):
            swaps += [Swap(call)] if differs(world, call) else []
        elif call in world.twins:
            steering = world.stage(call).steering.get(call.path, ())
            swaps += [
                s for s in item_swaps(context, world, call) if s.item and s.item[1] not in steering
            ]
    return swaps


def differs(world: World, call: Call) -> bool:
    return call.moved or not same_results(call.result, world.twins[call].result)


def same_results(first: Result, second: Result) -> bool:
    def outline(result: Result) -> object:
        altered = {name: after.digest for name, (_, after) in result.delivery.altered.items()}
        return result.output.digest, bool(result.fault), result.delivery.returns_nothing or altered

    return first is second or outline(first) == outline(second)


def item_swaps(context: Context, world: World, call: Call) -> list[Swap]:
    twin = world.twins[call]
    if call.result.fault or twin.result.fault or call.result.delivery.returns_nothing:
        return []
    before, after = twin.result.output, call.result.output
    return [
        Swap(call, (old, new))
        for old, new in items_in_spec(context, part(call).component, twin, call)
        if call.moved or before.items[old].digest != after.items[new].digest
    ]


def with_own_passed_on(
    context: Context, result: Result, call: Invocation, judged_as: Call
) -> Result:
    """`result` as `call` would give it: a field that only hands an argument on, hands on its own.

    Otherwise a part that returns the whole state would smuggle the clean sample to the next. A
    field that the part's relations judge is its own work, and stays.
    """
    fields = {}
    for name, (parameter, inner) in result.delivery.passed_on.items():
        argument = call.inputs[parameter].obj if parameter in call.inputs else None
        if inner is None or inner in (fields_of(argument) or ()):
            fields[name] = argument if inner is None else (fields_of(argument) or {})[inner]
    if not fields:
        return result
    output, component = with_fields(result.output.obj, fields), call.component
    is_judged = context.plan.graph.components[component.index].judged
    if is_judged and not relations_hold(context, component, judged_as, result.output.obj, output):
        return result
    return replace(result, output=Value(output))


@dataclass(eq=False)
class _Role:
    """A call that the shadow may make: the world's, or one of the clean trace that is missing."""

    call: Call | None
    twin: Call | None

    @property
    def known_as(self) -> list[Invocation]:
        return [part(one) for one in (self.call, self.twin) if one]


class Shadow:
    """The intervention that runs a world's shadow. Only the `targets` are really called.

    `opened` enclosing calls are run, for the calls inside them. With `pays` off, it ends at the
    first call that nobody has a result for. A `hopeful` one expects that a target with a new result
    mends the calls after it, which the next world checks.
    """

    def __init__(
        self,
        context: Context,
        world: World,
        swaps: Iterable[Swap],
        targets: Collection[Call] = (),
        opened: Iterable[Invocation] = (),
        pays: bool = True,
        hopeful: bool = False,
    ) -> None:
        self.made: dict[Call, Invocation] = {}
        self.result = NOT_ENDED
        self.world, self.targets = world, dict.fromkeys(targets)
        self.has_hoped = False
        self._context, self._pays, self._hopeful = context, pays, hopeful
        self._waiting_for, self._has_news = len(self.targets), False
        self._swaps = defaultdict(list)
        for swap in swaps:
            self._swaps[swap.call].append(swap.item)
        self._opened = {*opened, *(one for call in targets for one in callers(call.watched))}
        self._strangers: Counter[str] = Counter()
        # Those that no call has taken yet, in order.
        self._free: dict[Component, dict[_Role, None]] = defaultdict(dict)
        present = set(world.twins.values())
        for call in sorted(world.calls, key=lambda call: part(call).place):
            self._free[part(call).component][_Role(call, world.twins.get(call))] = None
        for twin in watched_calls(context.clean):
            if twin not in present:
                self._free[part(twin).component][_Role(None, twin)] = None
        roles = (role for of_one in self._free.values() for role in of_one)
        self._signs = Signs((role, role.known_as) for role in roles)
        self._last_place: dict[tuple[int, ...], tuple[int, ...]] = {}

    def run(self) -> Job["Shadow"]:
        self.result = yield from self._context.run_main(self._context.subject.value, self)
        return self

    @property
    def course(self) -> tuple[frozenset[Call], Counter[str]]:
        """Which calls it made, of those that it was to look at."""
        inside = frozenset(call for call in self.made if self.sees(call))
        return inside, self._strangers

    def sees(self, call: Call) -> bool:
        caller = part(call).caller
        return (
            caller is None
            or caller in self._opened
            or call not in self.world.stage(call).calls.values()
        )

    def __call__(self, call: Invocation, proceed: Proceed) -> Job[Result]:
        if self.targets and not self._waiting_for:
            raise Ended
        if role := self._role_of(call):
            del self._free[call.component][role]
            self.made[role.call or role.twin or self.world.main] = call
        else:
            self._strangers[call.component.name] += 1
        if role is None or role.call is None:
            call.may_be_made = self._pays
            return (yield from proceed(call))
        own = call.stands_for = role.call
        if own in self.world.resized and sizes(call) != sizes(part(own)):
            self._strangers[call.component.name] += 1
        self._last_place[call.place[:-1]] = part(own).place
        if own in self.targets:
            result = yield from proceed(call)
            self._waiting_for -= 1
            self._has_news |= self._hopeful and not same_results(result, given(own).result)
            return result
        has_effect = LEAVES_STATE in call.component.traits or (
            self.targets and not call.is_skippable
        )
        if has_effect or part(own) in self._opened:
            yield from proceed(call)
        twin = role.twin
        is_mended = twin and call.signature == part(twin).signature != part(own).signature
        if twin and is_mended and self._has_news and self.world.violates(own):
            self.has_hoped = True
            return twin.result
        return self._answer(own, call)

    def _answer(self, call: Call, asking: Invocation) -> Result:
        context, swaps, twin = self._context, self._swaps[call], self.world.twins.get(call)
        result = context.result_in_frame(call, asking.component, moved=False)
        if twin and None in swaps:
            result = twin.result
        elif twin and swaps:
            items = [item for item in swaps if item]
            result = replace(
                result, output=with_twins(context, asking.component, twin, call, items)
            )
        if (shuffle := self.world.shuffles.get(call)) and not shuffle.is_undone_in(asking):
            result = shuffle.done(result)
        return with_own_passed_on(context, result, asking, replace(call, moved=False))

    def _role_of(self, call: Invocation) -> _Role | None:
        """The shadow may meet items in their clean order, so a call's turn is the last resort."""
        enclosing = call.caller and call.caller.stands_for
        if call.caller and not enclosing:
            return None
        scope, component = enclosing and part(enclosing), call.component
        unclaimed = self._free[component]

        def fitting(roles: Iterable[_Role]) -> list[_Role]:
            free = (role for role in roles if role in unclaimed)
            return [r for r in free if r.call is None or part(r.call).caller is scope]

        options = self._with_key(fitting(unclaimed), call) if component.declared.key else None
        likely = () if component.keeps_state else map(fitting, self._signs.like(call))
        alike = ([role for role in roles if options is None or role in options] for roles in likely)
        free = next(filter(None, alike), None) or (
            fitting(unclaimed) if options is None else options
        )
        last = self._last_place.get(call.place[:-1], call.place[:-1])
        following = (role for role in free if role.call and part(role.call).place > last)
        return next(following, free[0] if free else None)

    def _with_key(self, roles: list[_Role], call: Invocation) -> list[_Role]:
        context = self._context
        keys = [
            (role, clean_frame_key(context, part(role.call).key)) for role in roles if role.call
        ]
        keys += [(role, part(role.twin).key) for role in roles if role.twin]
        wanted = digest(call.key)
        if equal := {role for role, key in keys if digest(key) == wanted}:
            return [role for role in roles if role in equal]
        overlapping = match_keys(context, [key for _, key in keys], [call.key])
        return [keys[position][0] for position in overlapping.values()]


def callers(call: Invocation | None) -> list[Invocation]:
    """The calls that enclose it, innermost first."""
    return [call.caller, *callers(call.caller)] if call and call.caller else []
