"""Calling components: on copies, seeded, timed, and in batches where they take them."""

import threading
import time
from asyncio import CancelledError
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from seta.execution.attempts import TimedOut, fault_of, timed_out
from seta.execution.judges import asked_sparingly
from seta.execution.metering import share_out
from seta.execution.plain.main_run import MainRun
from seta.execution.plain.watcher import Watcher
from seta.execution.retries import Retries
from seta.execution.runtime import Runtime
from seta.execution.watchdog import BATCHING, CALLING, Unattributed
from seta.pipelines.component import Function
from seta.pipelines.plan import Component
from seta.store.records import UNSCORED
from seta.store.usage import Usage
from seta.tracing.interventions import Ended
from seta.tracing.shown_values import collecting
from seta.tracing.trace import NOTHING, Fault, Request, Result, Unscored, Value
from seta.usercode.introspection import signature_of
from seta.usercode.tracebacks import UsersCodeError
from seta.values.copying import isolated
from seta.values.digest import combine
from seta.values.lending import lent


class Caller(Runtime):
    """Serves the requests of a worker's traces: calls of a graph, and runs of a main function."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.batching = True
        self.model_seconds = 0.0
        self._positional: dict[int, list[str]] = {}
        self._watcher: Watcher | None = None
        self._timing = threading.local()
        self._under_way: dict[bytes, threading.Event] = {}
        resources = self.plan.pipeline._resources
        shared = resources, self.concurrency, lambda calls: self.budget.charge(calls), self.meter
        for component in self.plan.components.values():
            declared = component.declared
            relations = tuple(
                asked_sparingly(relation, declared, *shared) if relation.users_code else relation
                for relation in declared.relations
            )
            component.declared = replace(declared, relations=relations)

    @contextmanager
    def in_flight(self) -> Iterator[None]:
        """Marks calls as in flight: the watchdog then cannot know which one is running."""
        watchdog, self.watchdog = self.watchdog, Unattributed(self.watchdog)
        try:
            yield
        finally:
            self.watchdog = watchdog
            watchdog.end()

    def serve(self, component: Component, requests: list[Request]) -> None:
        """Gives each request a result in its subject's memo, or a refusal."""
        # With calls in flight, another trace of the sample may be making one of these already.
        while self._under_way and (others := self._under_way.keys() & map(_identity, requests)):
            self.concurrency.wait_for(self._under_way[others.pop()].wait)
        known = {one: one.subject.memo[one.key] for one in requests if one.key in one.subject.memo}
        distinct: dict[bytes, Request] = {}
        for request in requests:
            if request.key not in request.subject.memo:
                distinct.setdefault(_identity(request), request)
        due = []
        for identity, request in distinct.items():
            if fault := self.known_faults.get(identity):
                request.subject.memo[request.key] = Result(NOTHING, fault, 0.0, {})
            elif recalled := self.memory.recall(component, identity, request.subject):
                request.subject.memo[request.key] = request.served = recalled
                request.seconds = recalled.seconds
            else:
                due.append((identity, request))
        size = (self.batching and component.declared.batch) or 1
        batches = [due[start : start + size] for start in range(0, len(due), size)]
        if self.concurrency.is_active:
            self._serve_together(component, batches)
            # A pair that has ended meanwhile has taken its large results out of the memo.
            for request, result in known.items():
                request.subject.memo[request.key] = result
        else:
            for batch in batches:
                self._serve_batch(component, batch)
        if len(distinct) < len(requests):
            _share_between_twins(requests, distinct)

    def _serve_together(
        self, component: Component, batches: list[list[tuple[bytes, Request]]]
    ) -> None:
        identities, served = [one for batch in batches for one, _ in batch], threading.Event()
        self._under_way |= dict.fromkeys(identities, served)
        try:
            self.concurrency.each(
                [partial(self._serve_batch, component, batch) for batch in batches]
            )
        finally:
            for identity in identities:
                del self._under_way[identity]
            served.set()

    def _serve_batch(self, component: Component, batch: list[tuple[bytes, Request]]) -> None:
        requests = [request for _, request in batch]
        results: list[Result] = []
        used: Usage = Counter()
        try:
            with self.meter.charging(component.name, used):
                results = self._call(component, batch[0][0], requests)
        except Unscored as refusal:
            if len(batch) == 1:
                requests[0].refusal = refusal
                return
        if len(batch) > 1 and (not results or results[0].fault):
            # One bad input must not fail those that shared its batch.
            for single in batch:
                self._serve_batch(component, [single])
            return
        share_out(used, results)
        for (identity, request), result in zip(batch, results, strict=True):
            self.memory.keep(component, identity, request.subject, result)
            request.subject.memo[request.key] = result
            request.served = result

    def _call(self, component: Component, identity: bytes, requests: list[Request]) -> list[Result]:
        resources = {name: self.resource(name) for name in component.resources}
        if component is self.plan.main:
            return [self._call_main(component, identity, requests[0], resources)]
        shown: dict[str, Any] = {}

        def attempt() -> Any:
            self.budget.charge(len(requests))
            self.meter.count(component.name, len(requests))
            self.seed(identity)
            rows = [{name: lent(v.obj) for name, v in one.inputs.items()} for one in requests]
            return self._invoke(component, identity, rows, resources, shown)

        output, fault, seconds = self._outcome(component, attempt, shown)
        for request in requests:
            request.seconds = seconds / len(requests)
        if component.declared.batch and not fault:
            return _split(component, output, shown, len(requests), seconds)
        return [_result(output, fault, seconds, {} if component.declared.batch else shown)]

    def _call_main(
        self, main: Component, identity: bytes, request: Request, resources: dict[str, Any]
    ) -> Result:
        watcher = self._watcher = self._watcher or Watcher(self)

        def run_once() -> Result:
            shown: dict[str, Any] = {}
            tries: list[MainRun] = []

            def attempt() -> Any:
                # The calls of its parts are counted instead, if it has any.
                self.budget.charge(int(len(self.plan.components) == 1))
                self.meter.count(main.name)
                with watcher.running(request) as run, suppress(Ended):
                    tries.append(run)
                    self.seed(run.seed)
                    return self._invoke(main, identity, [run.inputs()], resources, shown)

            output, fault, seconds = self._outcome(main, attempt, shown)
            request.seconds += seconds
            if fault and fault.kind == "timed out" and tries[-1].clock.waited:
                raise Unscored(UNSCORED, f"'{main.name}' timed out after waiting for a service")
            result = _result(output, fault, max(seconds + tries[-1].clock.correction, 0.0), shown)
            result.inner = tries[-1].end()
            return result

        unmade, result = watcher.unmade(), run_once()
        return result if unmade == watcher.unmade() else run_once()

    def _outcome(
        self, component: Component, attempt: Callable[[], Any], shown: dict[str, Any]
    ) -> tuple[Any, Fault | None, float]:
        """The output or the fault of the last attempt, and how long that took."""
        retries = Retries(component.declared, self.concurrency)
        # Two runs of a main function at once would share its tracker or its cache.
        is_shared = self._watcher is not None and self._watcher.shares_state

        def in_its_turn() -> Any:
            with self.concurrency.slot(alone=is_shared):
                retries.begin()
                return attempt()

        self._timing.seconds = 0.0
        with collecting(shown), self.memory.observer.calling(component.name):
            try:
                return retries.run(in_its_turn), None, self._timing.seconds
            except TimedOut:
                fault = timed_out(component.declared.timeout or self.timeout or 0)
            except UsersCodeError:
                raise
            except (Exception, SystemExit, CancelledError) as error:
                fault = fault_of(error)
        return None, fault, self._timing.seconds

    def _invoke(
        self,
        component: Component,
        identity: bytes,
        rows: list[dict[str, Any]],
        resources: dict[str, Any],
        shown: dict[str, Any],
    ) -> Any:
        declared = component.declared
        limit = declared.timeout or self.timeout
        is_one_of_many = len(rows) > 1 or self.concurrency.is_active

        def call() -> Any:
            for name in component.glue:
                glue = self.plan.pipeline._glue[name]
                for row in rows:
                    row[name] = self._apply(glue, component.parameters[name], resources | row)
                glued = [row[name] for row in rows]
                shown[name] = isolated(glued if declared.batch else glued[0])
            columns = {name: [row[name] for row in rows] for name in rows[0]}
            known = resources | (columns if declared.batch else rows[0])
            return self._apply(declared.function, component.parameters[component.name], known)

        self.watchdog.begin(BATCHING if len(rows) > 1 else CALLING, limit, identity)
        began = time.perf_counter()
        try:
            with self.device.used_by(component.name, identity, is_one_of_many):
                return self.concurrency.within(limit, call)
        finally:
            self._timing.seconds = time.perf_counter() - began
            self.watchdog.end()
            self.model_seconds += self._timing.seconds

    def _apply(self, function: Function, names: Sequence[str], known: dict[str, Any]) -> Any:
        if id(function) not in self._positional:
            self._positional[id(function)] = _positional_only(function)
        arguments = {name: known[name] for name in names}
        leading = [arguments.pop(name) for name in self._positional[id(function)]]
        return self.loop.finished(function(*leading, **arguments))


def _identity(request: Request) -> bytes:
    return combine(request.subject.seed, request.key)


def _result(output: Any, fault: Fault | None, seconds: float, shown: dict[str, Any]) -> Result:
    seen = {name: Value(value) for name, value in shown.items()}
    return Result(NOTHING if fault else Value.copy_of(output), fault, seconds, seen)


def _positional_only(function: Function) -> list[str]:
    declared = signature_of(function).parameters.values()
    return [p.name for p in declared if p.kind is p.POSITIONAL_ONLY and p.default is p.empty]


def _split(
    component: Component, output: Any, shown: dict[str, Any], size: int, seconds: float
) -> list[Result]:
    columns = {f"seta.show('{name}', ...)": value for name, value in shown.items()}
    for what, column in {"its result": output, **columns}.items():
        listed = hasattr(column, "__len__") and not isinstance(column, str | Mapping)
        if not listed or getattr(column, "ndim", 1) == 0 or len(column) != size:
            raise UsersCodeError(
                f"Component '{component.name}' takes batches, so {what} must be a list with one "
                f"entry for each of its {size} inputs. Give one, or drop batch=."
            )
    return [
        Result(
            Value.copy_of(output[call]),
            None,
            seconds / size,
            {name: Value(values[call]) for name, values in shown.items()},
        )
        for call in range(size)
    ]


def _share_between_twins(requests: list[Request], served: dict[bytes, Request]) -> None:
    """Gives equal requests one result: two jobs may ask at once, and samples may be equal."""
    for request in requests:
        if request.key not in request.subject.memo:
            first = served[_identity(request)]
            request.refusal = first.refusal
            if not first.refusal:
                request.subject.memo[request.key] = first.subject.memo[first.key]
