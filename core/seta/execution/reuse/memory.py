"""A worker's side of reuse: answering calls from what its task brought, and keeping new ones."""

import inspect
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_
from typing import Any

from seta.execution.reuse.dependencies import (
    digest_object,
    digest_resources,
    reads_device,
    reads_in,
    with_resources_read,
)
from seta.execution.reuse.observing import Observer
from seta.execution.tasks import Earlier, Task
from seta.execution.value_refs import References, by_name
from seta.pipelines.code_digest import closure_of
from seta.pipelines.dependencies import DEVICE
from seta.pipelines.plan import Component, Plan
from seta.store.kept_calls import CLEAN, KeptCall, KeptCalls
from seta.store.reader import NOT_KEPT
from seta.tracing.trace import Delivery, Result, Subject, Trace, Value
from seta.values.digest import combine, digest
from seta.values.encoding import decode, encode
from seta.values.restoring import NotRestorable, loaded_class, restored, types_of

# Replay of a wide vote makes thousands of trivial calls for a pair; the slowest are worth a row.
_MOST_UNSEEN = 256
_MOST_WAITING = 1024
_MOST_MODELS = 32


@dataclass(slots=True)
class _Made:
    """A call that is yet to be stored. `condition` is that of a trace which has it, if any."""

    component: str
    identity: bytes
    sample: bytes
    condition: int | None = None
    violated: bool = False


class Memory:
    """A worker's cache of calls by `identity`: their component, inputs and seed."""

    def __init__(self, plan: Plan, timeout: float | None) -> None:
        self.plan = plan
        self.timeout = timeout
        self.is_private = False
        # By the digest of a sample: what its records hold already.
        self.references: dict[bytes, References] = {}
        self.unfit: set[str] = set()
        self.observer = Observer()
        # Taken before anything has loaded, and so the same in every worker.
        self._loaders = {
            name: digest_resources(plan, with_resources_read(plan, [name]))
            for name in (plan.pipeline._resources if plan.main else ())
        }
        self._names: dict[str, dict[int, tuple[bytes, Any]]] = {}
        self._reused: Counter[str] = Counter()
        self._checking = False
        self._pairs = 0
        self._earlier: dict[bytes, Earlier] = {}
        self._made: dict[Result, _Made] = {}

    def begin(self, task: Task) -> None:
        offers = [one.earlier for one in task.assignments if one.earlier]
        self._earlier = {identity: offer for offer in offers for identity in offer.calls}
        self._checking, self._made, self.references = task.checking, {}, {}

    def new_counts(self) -> dict[str, int]:
        counts, self._reused = self._reused, Counter()
        return {} if self._checking else dict(+counts)

    def name_of(
        self, component: Component, models: Iterable[Any], resources: Mapping[str, Any]
    ) -> bytes | None:
        """Names the objects that plain code hands to a part, alike in every process and run.

        `resources` are the loaded ones and the device. None if the part's calls cannot be reused.
        """
        known, names = self._names.setdefault(component.name, {}), []
        for model in models:
            # Each look at a method makes a new object.
            owner = model.__self__ if inspect.ismethod(model) else model
            if id(owner) not in known and len(known) == _MOST_MODELS:
                self.unfit.add(component.name)
            if component.name in self.unfit:
                break
            if id(owner) not in known:
                known[id(owner)] = self._name(component, owner, resources), owner
            names += [known[id(owner)][0], b"" if owner is model else model.__name__.encode()]
        return None if component.name in self.unfit else combine(*names)

    def _name(self, component: Component, model: Any, resources: Mapping[str, Any]) -> bytes:
        """A resource by its loader and the files that that opened, and anything else by value."""
        name = next((name for name in self._loaders if resources.get(name) is model), None)
        code = self._loaders[name] if name else digest_object(self.plan, model)
        loaded = with_resources_read(self.plan, [name] if name else [])
        reads = reduce(or_, map(self.observer.reads, loaded), reads_in(code))
        if all(self.plan.pipeline._versions[one] is None for one in loaded):
            self.observer.add(component.name, reads.outside)
        files = sorted(one for path, one in reads.files.items() if path not in reads.written)
        return digest([code.total, files, reads_device(self.plan, loaded) and resources[DEVICE]])

    def recall(self, component: Component, identity: bytes, subject: Subject) -> Result | None:
        """The stored result, if it comes back exactly."""
        if (earlier := self._earlier.get(identity)) is None or subject.is_probe:
            return None
        call, limit = earlier.calls[identity], component.declared.timeout or self.timeout
        if call.output is None or call.seconds > (limit or call.seconds):
            return None
        try:
            classes = partial(_class_for, component.declared.function)
            output = Value(restored(earlier.value(call.output), json.loads(call.types), classes))
        except Exception:  # Its class may be gone, or have other fields now.
            return None
        if output.digest != call.digest:
            return None
        shown = {name: _shown(earlier, one) for name, one in json.loads(call.shown or "{}").items()}
        result = Result(output, None, call.seconds, shown)
        if call.delivery:
            is_awaited, stream, promise, passed_on = decode(call.delivery.encode())
            result.delivery = Delivery(is_awaited, stream, promise, passed_on=passed_on)
        self._reused[component.name] += identity not in earlier.fresh
        if not self._checking:
            self.keep(component, identity, subject, result)
        return result

    def keep(self, component: Component, identity: bytes, subject: Subject, result: Result) -> None:
        is_wanted = self._checking or not (self.is_private or result.fault)
        # A main function's result is nothing without the calls that it made.
        if is_wanted and not subject.is_probe and component is not self.plan.main:
            self._made[result] = _Made(component.name, identity, subject.value.digest)

    def saw(self, trace: Trace, condition: int = CLEAN) -> None:
        """Notes which trace has each call, so that a later run can make it again as a check."""
        for stage in trace.values():
            for path, call in stage.calls.items():
                if (made := self._made.get(call.result)) and made.condition is None:
                    made.condition, made.violated = condition, path in stage.violating

    def kept(self, pairs: int = 1, *, in_flight: bool = False) -> Iterator[KeptCalls]:
        """The calls since the last time. Ask after their records, which hold most values.

        While other traces are `in_flight`, calls wait that they may yet turn out to have.
        """
        made, self._made, self._pairs = self._made, {}, self._pairs + pairs
        unseen = sorted((r for r in made if made[r].condition is None), key=lambda r: -r.seconds)
        for result in unseen[_MOST_UNSEEN * self._pairs :]:
            del made[result]
        if in_flight and len(unseen) < _MOST_WAITING:
            self._made |= {result: made.pop(result) for result in unseen if result in made}
        else:
            self._pairs = 0
        stateful = (name for name, one in self.plan.components.items() if not one.may_skip)
        record, spare = KeptCalls(unfit={*self.unfit, *stateful}), References(private=False)
        record.reads = self.observer.new_reads()
        for result, one in made.items():
            refer = spare if self._checking else self.references.get(one.sample, spare)
            try:
                types = json.dumps(types_of(result.output.obj))
            except (NotRestorable, RecursionError):
                continue
            to, to_shown = (
                (refer.to_whole,) * 2 if self._checking else (refer.to, refer.to_optional)
            )
            shown = by_name(result.shown, to_shown)
            record.calls.append(
                KeptCall(
                    sample=one.sample,
                    identity=one.identity,
                    component=one.component,
                    condition=one.condition,
                    violated=one.violated,
                    output=None if result.fault else to(result.output),
                    digest=result.output.digest,
                    types=types,
                    delivery=_delivery(result.delivery),
                    shown=json.dumps(shown) if shown else None,
                    seconds=result.seconds,
                )
            )
            record.values |= refer.new_values()
            # What is large has gone with a pair that has it, or is not worth its room.
            refer.large, refer.optional = {}, {}
        if record.calls or record.unfit or record.reads:
            yield record


def _delivery(delivery: Delivery) -> str | None:
    parts = delivery.is_awaited, delivery.stream, delivery.promise, delivery.passed_on
    return encode(parts).decode() if any(parts) else None


def _shown(earlier: Earlier, reference: str) -> Value:
    if not reference.startswith("#"):
        return Value(decode(reference.encode()))
    if reference not in earlier.values:
        return Value(NOT_KEPT)
    return Value(earlier.value(reference), bytes.fromhex(reference[1:]))


def _class_for(function: Any, module: str, name: str) -> Any:
    """The class of that name, first as the component knows it: a file's copy has its own."""
    function = inspect.unwrap(function)
    if inspect.isfunction(function):
        named = (function.__globals__ | closure_of(function)).get(name.rpartition(".")[2])
        if isinstance(named, type) and named.__qualname__ == name:
            return named
    return loaded_class(module, name)
