"""What a worker knows of its plain code, and the hooks that are in place while that runs."""

import inspect
import itertools
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from seta.errors import SetaError
from seta.execution.plain.arguments import Models
from seta.execution.plain.caches import Caches
from seta.execution.plain.lanes import current_lane, entered, following_thread_pools
from seta.execution.plain.left_work import LeftWork
from seta.execution.plain.performance import Performance
from seta.pipelines.attributes import can_be_made_later, check_attribute, watching
from seta.pipelines.component import Attribute, Function
from seta.pipelines.definition import submodule_of
from seta.pipelines.interception import recording
from seta.pipelines.plan import Component
from seta.tracing.trace import Request, Result, Script
from seta.usercode.tracebacks import UsersCodeError

if TYPE_CHECKING:
    from seta.execution.calling import Caller


class Watcher:
    def __init__(self, caller: "Caller", main: Component) -> None:
        self.caller = caller
        self.time_limit = main.declared.timeout or caller.timeout
        self._plan = plan = caller.plan
        self._attributes = {
            name: self._resolved(name, component.declared.attribute)
            for name, component in plan.components.items()
            if component.declared.attribute
        }
        self._resources = [caller.resource(name) for name in main.resources]
        self.caches = Caches(plan.graph.name)
        self.left_work = LeftWork(self.is_model)
        self._models = Models()
        self._have_returned: set[Component] = set()
        self._numbers = itertools.count()
        self._running: list[Performance] = []
        self._hooks = ExitStack()
        self._lock = threading.Lock()

    @contextmanager
    def performing(self, request: Request, script: Script) -> Iterator[Performance]:
        performance = Performance(self, request, script, next(self._numbers))
        with self._lock:
            if not self._running:
                self.caches.forget()
                self._install()
            self._running.append(performance)
        try:
            with entered(performance.root):
                yield performance
        finally:
            with self._lock:
                self._running.remove(performance)
                if not self._running:
                    self._hooks.close()
                    self.caches.forget()

    @property
    def shares_state(self) -> bool:
        has_state = any(one.keeps_state for one in self._plan.components.values())
        return has_state or bool(self.caches) or bool(self.left_work)

    def unmade(self) -> set[str]:
        """The watched attributes that do not exist yet, and would be missed as they are made."""
        return {
            name
            for name, (owner, attribute, _) in self._attributes.items()
            if not can_be_made_later(owner) and not callable(getattr(owner, attribute, None))
        }

    def is_model(self, value: Any) -> bool:
        return callable(value) or value in self._models or any(value is r for r in self._resources)

    def identify(self, models: list[Any], performance: int) -> tuple[bytes, bool]:
        """Which objects these are, and whether one is new in this run of the main function."""
        numbers = []
        with self._lock:
            for model in models:
                # Each look at a method makes a new object.
                is_method = inspect.ismethod(model) or inspect.isbuiltin(model)
                numbers.append(
                    self._models.number(model.__self__ if is_method else model, performance)
                )
        names = [getattr(model, "__name__", "") for model in models if inspect.isroutine(model)]
        return repr(([number for number, _ in numbers], names)).encode(), any(
            is_new for _, is_new in numbers
        )

    def lasting_name(self, component: Component, models: Iterable[Any]) -> bytes | None:
        name = self.caller.memory.name_of(component, models, self.caller._resources)
        return name if self._plan.replays else None

    def note_return(self, component: Component) -> None:
        self._have_returned.add(component)

    def has_effects(self, component: Component, result: Result) -> bool:
        """A part that alters its arguments, or never returns anything, is there for that."""
        return bool(result.delivery.altered) or not (
            result.fault or component in self._have_returned
        )

    def _resolved(self, name: str, attribute: Attribute) -> Attribute:
        owner = attribute.owner
        owner = self.caller.resource(owner) if isinstance(owner, str) else owner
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
            if self._attributes and "torch" in sys.modules:
                hooks.enter_context(_without_fused_attention())
            hooks.enter_context(following_thread_pools())
            hooks.enter_context(recording(pipeline, self._record))
            self._hooks = hooks.pop_all()

    def _record(
        self, name: str, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        lane, running = current_lane(), list(self._running)
        if lane is None and len(running) > 1:
            raise UsersCodeError(
                f"'{name}' was called on a thread that belongs to no one sample. Start that thread "
                "with contextvars.copy_context().run or a ThreadPoolExecutor, or use concurrency=1."
            )
        if lane is None and running:
            lane = running[0].root
        # A task may outlive the run of the main function that started it.
        if lane is None or lane.performance not in running:
            return function(*args, **kwargs)
        return lane.performance.call(lane, self._plan.components[name], function, args, kwargs)


@contextmanager
def _without_fused_attention() -> Iterator[None]:
    """On its fused path, a transformer layer calls none of its submodules."""
    attention = sys.modules["torch"].backends.mha
    was_enabled = attention.get_fastpath_enabled()
    attention.set_fastpath_enabled(False)
    try:
        yield
    finally:
        attention.set_fastpath_enabled(was_enabled)
