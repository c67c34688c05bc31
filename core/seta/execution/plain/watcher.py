"""The hooks that are in place while plain code runs, which hand each watched call to its run."""

import itertools
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from seta.errors import SetaError
from seta.execution.plain.caches import Caches
from seta.execution.plain.call_order import current_sequence, entered, following_thread_pools
from seta.execution.plain.left_work import LeftWork
from seta.execution.plain.main_run import MainRun
from seta.execution.plain.models import Models
from seta.execution.runtime import Runtime
from seta.pipelines.attributes import can_be_made_later, check_attribute, watching
from seta.pipelines.component import Attribute, Function
from seta.pipelines.definition import submodule_of
from seta.pipelines.interception import recording
from seta.pipelines.traits import LEAVES_STATE, WOBBLES
from seta.tracing.trace import Request
from seta.usercode.tracebacks import UsersCodeError


class Watcher:
    """One worker's hooks into plain code, and what they learn from run to run."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._plan = runtime, runtime.plan
        self._attributes = {
            name: self._resolved(name, component.declared.attribute)
            for name, component in self._plan.components.items()
            if component.declared.attribute
        }
        # A replacement's own are loaded now too, and so are no part of its time.
        resources = [name for one in self._plan.components.values() for name in one.resources]
        self._models = Models(map(runtime.resource, resources))
        self._caches = Caches(self._plan.graph.name)
        self._left_work = LeftWork(self._models)
        self._numbers = itertools.count()
        self._running: list[MainRun] = []
        self._hooks = ExitStack()
        self._lock = threading.Lock()

    @contextmanager
    def running(self, request: Request) -> Iterator[MainRun]:
        """Holds the hooks in place for one run of the main function."""
        run = MainRun(self._runtime, request, self._models, self._left_work, next(self._numbers))
        with self._lock:
            if not self._running:
                self._caches.empty()
                self._install()
            self._running.append(run)
        try:
            with entered(run.root):
                yield run
        finally:
            with self._lock:
                self._running.remove(run)
                if not self._running:
                    self._hooks.close()
                    self._caches.empty()

    @property
    def shares_state(self) -> bool:
        """Whether two runs of the main function at once could disturb each other."""
        has_state = any(
            one.keeps_state
            or LEAVES_STATE in one.traits
            or not (one.may_skip or WOBBLES in one.traits)
            for one in self._plan.components.values()
        )
        return has_state or bool(self._caches) or bool(self._left_work)

    def unmade(self) -> set[str]:
        """The watched attributes that do not exist yet, and would be missed as they are made."""
        return {
            name
            for name, (owner, attribute, _) in self._attributes.items()
            if not can_be_made_later(owner) and not callable(getattr(owner, attribute, None))
        }

    def _resolved(self, name: str, attribute: Attribute) -> Attribute:
        owner = attribute.owner
        owner = self._runtime.resource(owner) if isinstance(owner, str) else owner
        try:
            if attribute.submodule is not None:
                owner = submodule_of(owner, attribute.submodule)
            check_attribute(owner, attribute.name)
        except SetaError as error:
            raise UsersCodeError(f"Component '{name}': {error}") from None
        return attribute._replace(owner=owner)

    def _install(self) -> None:
        pipeline = self._plan.graph.name
        with ExitStack() as hooks:
            for name, (owner, attribute, _) in self._attributes.items():
                hooks.enter_context(watching(owner, attribute, pipeline, name))
            if found := self._plan.pipeline._found:
                hooks.enter_context(found(self._plan.pipeline, self._runtime.meter.notes.add))
            if self._attributes and "torch" in sys.modules:
                hooks.enter_context(_without_fused_attention())
            hooks.enter_context(following_thread_pools())
            for name in (pipeline, *self._plan.pipeline._other_names):
                hooks.enter_context(recording(name, self._record))
            self._hooks = hooks.pop_all()

    def _record(
        self, name: str, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        sequence, running = current_sequence(), list(self._running)
        if sequence is None and len(running) > 1:
            raise UsersCodeError(
                f"'{name}' was called on a thread that belongs to no one sample. Start that thread "
                "with contextvars.copy_context().run or a ThreadPoolExecutor, or use concurrency=1."
            )
        if sequence is None and running:
            sequence = running[0].root
        # A task may outlive the run of the main function that started it.
        if sequence is None or sequence.run not in running:
            return function(*args, **kwargs)
        component, caller = self._plan.components.get(name), sequence.caller
        # A replacement may call the part that it stands in for, or parts of its own version.
        if not component or (
            component.declared.stand_in and caller and caller.component is component
        ):
            return function(*args, **kwargs)
        self._caches.note_callers()
        return sequence.run.call(sequence, component, function, args, kwargs)


@contextmanager
def _without_fused_attention() -> Iterator[None]:
    """Turns off the fused path, on which a transformer layer calls none of its submodules."""
    attention = sys.modules["torch"].backends.mha
    was_enabled = attention.get_fastpath_enabled()
    attention.set_fastpath_enabled(False)
    try:
        yield
    finally:
        attention.set_fastpath_enabled(was_enabled)
