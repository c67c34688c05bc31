"""What every step of evaluating one sample under one condition shares."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from seta.geometry import Frame, move
from seta.kinds import is_image
from seta.pipelines.definition import META
from seta.pipelines.plan import Component, Plan
from seta.relations.points import declared_keypoints
from seta.store.records import OVER_LIMIT
from seta.tracing.clips import frame_read
from seta.tracing.interventions import through, together
from seta.tracing.skipping import recording, skipping
from seta.tracing.trace import (
    Call,
    Intervention,
    Invocation,
    Job,
    Path,
    Proceed,
    Request,
    Result,
    Subject,
    Trace,
    Unscored,
    Value,
)
from seta.values.digest import combine
from seta.values.lending import lent

Wanted = tuple[Path, dict[str, Value], bool]


class TooManyCalls(Unscored):
    """A pair has made more real calls than it may."""


@dataclass(slots=True, eq=False)
class Context:
    """One sample under one condition. `sample` is the value that its trace reads.

    `clean` is empty while the clean trace is made. Every call passes through `interventions`.
    """

    plan: Plan
    resource: Callable[[str], Any]
    subject: Subject
    sample: Value
    frame: Frame | None = None
    clean: Trace = field(default_factory=dict)
    interventions: tuple[Intervention, ...] = ()
    # Random components are drawn afresh for each one of these, and once only.
    draw: bytes = b""
    # Whether its trace is observed, and so really calls every part that is not declared pure.
    is_observed: bool = True
    # Whether a relation that raises is broken, as one may be by the output of an injected fault.
    is_lenient: bool = False
    new_calls: list[Request] = field(default_factory=list)
    real_calls: int = 0
    most_real_calls: float = math.inf
    matchings: dict[tuple[Any, ...], dict[int, int]] = field(default_factory=dict)
    measures: dict[tuple[Any, ...], tuple[float, ...]] = field(default_factory=dict)
    _moves: dict[tuple[Any, ...], Value] = field(default_factory=dict)
    # Of plain code, the world that was last evaluated.
    observed: Any = None
    _main_runs: int = 0

    def call(
        self, component: Component, wanted: list[Wanted], *interventions: Intervention
    ) -> Job[list[Call]]:
        """Calls a component of a graph on each (path, inputs, moved)."""
        stack = (*interventions, *self.interventions, self._name, skipping(self.subject, False))
        calls = [Invocation(component, path, inputs) for path, inputs, _ in wanted]
        results = yield from together([through(stack, call, self._make) for call in calls])
        return [
            Call(call.place, call.inputs, result, moved)
            for call, result, (_, _, moved) in zip(calls, results, wanted, strict=True)
        ]

    def run_main(
        self, sample: Value, *interventions: Intervention, is_observed: bool = False
    ) -> Job[Result]:
        """Runs the main function of plain code. Its result's `inner` are the watched calls."""
        main, subject = self.plan.main, self.subject
        assert main
        self._main_runs += 1
        key = combine(b"run %d" % self._main_runs, self.sample.digest, self.draw)
        stack = (*interventions, *self.interventions)
        stack += (skipping(subject, is_observed), recording(subject))

        def make(call: Invocation) -> Job[Result]:
            yield from self._wait_for(Request(main, key, call.inputs, subject, stack, self.draw))
            return subject.memo.pop(key)

        call = Invocation(main, (), self.own_inputs(main, sample))
        return (yield from through(self.interventions, call, make))

    def _name(self, call: Invocation, proceed: Proceed) -> Job[Result]:
        """Names a call of a graph by its inputs, which other interventions may have changed."""
        digests = [value.digest for value in call.inputs.values()]
        call.signature = call.identity = combine(call.component.name.encode(), *digests)
        call.draw = self.draw if call.component.is_random else b""
        return proceed(call)

    def _make(self, call: Invocation) -> Job[Result]:
        request = Request(call.component, call.memo_key, call.inputs, self.subject)
        yield from self._wait_for(request)
        return self.subject.memo[request.key]

    def _wait_for(self, request: Request) -> Job[None]:
        if self.real_calls > self.most_real_calls:
            raise TooManyCalls(OVER_LIMIT, self._why_so_many())
        yield [request]
        if request.refusal:
            raise request.refusal
        self.new_calls += [*request.parts, request]
        is_call = request.component is not self.plan.main and bool(request.served)
        self.real_calls += len(request.parts) + is_call

    def _why_so_many(self) -> str:
        values = defaultdict(set)
        for request in (one for one in self.new_calls if one.component is not self.plan.main):
            for name, value in request.inputs.items():
                values[request.component.name, name].add(value.digest)
        reason = f"The pair took over {self.most_real_calls:,.0f} real calls."
        if not values:
            return reason
        part, name = max(values, key=lambda key: len(values[key]))
        return (
            f"{reason} The argument '{name}' of '{part}' keeps changing: it had "
            f"{len(values[part, name]):,} values. Keep what changes out of it, watch a function "
            "that does not take it, or turn replay off"
        )

    def own_inputs(self, component: Component, sample: Value, path: Path = ()) -> dict[str, Value]:
        """The inputs that come from no other component."""
        sample = sample.frames[path[0]] if component.per_frame else sample
        inputs = {self.plan.graph.source: sample} if component.reads_sample else {}
        if component.reads_meta:
            inputs[META] = self.subject.meta
        return inputs

    def frame_of(self, component: Component, call: Call) -> Frame | None:
        """Where the perturbation put the pixels that `call` is about."""
        if not (self.frame and self.frame.offsets):
            return self.frame
        index = call.path[0] if component.per_frame else frame_read(self.sample, call)
        return self.frame if index is None else self.frame.at(index)

    def in_frame(
        self, call: Call, value: Value, producer: str, moved: bool, clip: bool = True
    ) -> Value:
        """`value`, which came from `call`, in the perturbed sample's frame or the clean one's.

        Boxes that a component will crop by are clipped to the image.
        """
        component = self.plan.components[producer]
        frame = self.frame_of(component, call)
        if frame is None or call.moved == moved or not component.depends_on_sample:
            return value
        size = (frame.height, frame.width) if moved else frame.new_size[::-1]
        # A whole image, as an enhancer gives, moves as a mask does.
        kind = (
            "masks" if is_image(value.obj) and value.obj.shape[:2] == size else component.geometry
        )
        keypoints = declared_keypoints(component.declared.relations)
        key = (value.digest, moved, kind, clip, keypoints, frame)
        if key not in self._moves:
            frame = frame if moved else frame.inverse()
            mapped = move(value.obj, frame, kind, clip=clip, keypoints=keypoints)
            self._moves[key] = value if mapped is value.obj else Value(mapped)
        return self._moves[key]

    def result_in_frame(self, call: Call, component: Component, moved: bool) -> Result:
        """The result of a watched call, with what it altered, in the one frame or the other."""
        result, name = call.result, component.name
        if self.frame is None or call.moved == moved:
            return result
        altered = {
            parameter: (
                self.in_frame(call, old, name, moved),
                self.in_frame(call, new, name, moved),
            )
            for parameter, (old, new) in result.delivery.altered.items()
        }
        output = self.in_frame(call, result.output, name, moved)
        left = result.delivery.left and self.in_frame(call, result.delivery.left, name, moved)
        delivery = replace(result.delivery, altered=altered, left=left)
        return replace(result, output=output, delivery=delivery)

    def arguments(self, call: Call, names: Iterable[str]) -> dict[str, Any]:
        """What a relation or a label check asks for by name."""
        known = {self.plan.graph.source: self.sample, META: self.subject.meta} | call.inputs
        if glued := call.result.shown.keys() & self.plan.pipeline._glue:
            known |= {name: call.result.shown[name] for name in glued}
        return {
            name: lent(known[name].obj) if name in known else self.resource(name) for name in names
        }
