"""What one worker process holds for every real call, of a graph or of plain code."""

from collections.abc import Mapping
from typing import Any

from seta.execution.attempts import Budget
from seta.execution.concurrency import Concurrency
from seta.execution.devices import Device
from seta.execution.event_loop import EventLoop
from seta.execution.metering import Meter
from seta.execution.reuse.memory import Memory
from seta.execution.watchdog import LOADING, Watchdog
from seta.pipelines.dependencies import DEVICE, resource_reads
from seta.pipelines.plan import Plan
from seta.pipelines.replacements import BORROWED
from seta.tracing.trace import Fault
from seta.usercode.seeding import seed_globals
from seta.usercode.tracebacks import UsersCodeError, summarise, users_traceback
from seta.values.digest import digest


class Runtime:
    """A worker's resources, budget and limits. `known_faults` have killed or hung one before."""

    def __init__(
        self,
        plan: Plan,
        device: str,
        timeout: float | None,
        watchdog: Watchdog,
        concurrency: int = 1,
    ) -> None:
        self.plan = plan
        self.timeout = timeout
        self.watchdog = watchdog
        self.budget = Budget(watchdog.count)
        self.meter = Meter({one.name for one in plan.graph.components if one.has_effects})
        self.known_faults: Mapping[bytes, Fault] = {}
        self.resources: dict[str, Any] = {DEVICE: device}
        self.loop = EventLoop()
        self.memory = Memory(plan, timeout)
        self.device = Device()
        self.concurrency = Concurrency(concurrency)

    def resource(self, name: str) -> Any:
        if name not in self.resources:
            pipeline = self.plan.pipeline
            arguments = {other: self.resource(other) for other in resource_reads(pipeline, name)}
            # A model with random initial weights is then the same model in every worker.
            seed_globals(int.from_bytes(digest(name.removesuffix(BORROWED))[:8]), every_device=True)
            self.watchdog.begin(LOADING)
            try:
                with self.memory.observer.loading(name), self.meter.charging(f"resource {name}"):
                    self.resources[name] = self.loop.opened(pipeline._resources[name](**arguments))
            except (Exception, SystemExit) as error:
                message = f"Resource '{name}' failed to load: {summarise(error)}"
                raise UsersCodeError(message, users_traceback(error)) from error
            finally:
                self.watchdog.end()
        return self.resources[name]

    def seed(self, identity: bytes) -> None:
        # With calls in flight it would serve none of them, and would disturb a perturbation.
        if not self.concurrency.is_active:
            seed_globals(int.from_bytes(identity[:8]))
