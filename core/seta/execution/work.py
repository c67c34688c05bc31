"""Scheduling a task's jobs: the same in the caller's process, in a worker and on a cluster."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import TypeVar

from seta.execution.attempts import Budget, BudgetSpent
from seta.execution.calling import Caller
from seta.execution.lockstep import complete
from seta.execution.tasks import Assignment, CallCount, Event, Found, Task, TaskDone
from seta.execution.tracer import Conditions, Pair, Tracer
from seta.execution.watchdog import Watchdog
from seta.kinds import size_of
from seta.pipelines.plan import Plan
from seta.pipelines.stubs import stubbed
from seta.pipelines.traits import Traits
from seta.store.settings import Settings
from seta.store.usage import ONLINE
from seta.tracing.trace import Job
from seta.values.files import noting_files

T = TypeVar("T")
_WINDOW_BYTES = 2**27
_LARGE_RESULT_BYTES = 2**21


def widest_batch(plan: Plan) -> int:
    return max(component.declared.batch or 1 for component in plan.components.values())


class Worker:
    """Holds the loaded models of one process."""

    def __init__(
        self, plan: Plan, conditions: Conditions, settings: Settings, watchdog: Watchdog
    ) -> None:
        self.plan = plan
        # The tracer shares this list, which a search for limits lengthens.
        self.conditions, self._asked = list(conditions), len(conditions)
        self.settings = settings
        self.caller = Caller(
            plan, settings.device, settings.timeout, watchdog, settings.concurrency
        )
        self.caller.memory.is_private = settings.private
        self._perturber = ThreadPoolExecutor(1, thread_name_prefix="seta-perturb")
        self._reported_calls = 0
        self._tracer = Tracer(plan, self.conditions, settings, self.caller)
        self._reported_traits: Traits = frozenset()
        self._has_traced_a_pair = False
        self.caller.meter.prices = settings.prices
        self._closing = ExitStack()
        self._closing.enter_context(stubbed(plan.pipeline._stubs))
        self._closing.enter_context(noting_files())
        self._closing.enter_context(self.caller.meter.charging_the_rest())

    def close(self) -> None:
        self._perturber.shutdown(cancel_futures=True)
        self.caller.loop.close()
        self._closing.close()

    def work(self, task: Task) -> Iterator[Event]:
        self.conditions[self._asked :] = [(self.conditions[i][0], s) for i, s in task.added]
        for name, trait in task.traits:
            self.plan.components[name].traits.add(trait)
        for event in self._work(task):
            if not task.checking and self._reported_traits != (traits := self.plan.traits):
                self._reported_traits = traits
                yield Found(traits)
            yield event

    def _work(self, task: Task) -> Iterator[Event]:
        began, caller = time.perf_counter(), self.caller
        caller.budget, self._reported_calls = Budget(caller.watchdog.count, task.allowance), 0
        caller.meter.cost = 0.0
        caller.budget.is_out_of_money = lambda: caller.meter.cost >= task.money
        caller.budget.charge(0)
        caller.known_faults, caller.batching = task.known_faults, task.batching
        caller.memory.begin(task)
        self._tracer.begin(task)
        spent = False
        try:
            if self.settings.concurrency > 1 and task.batching:
                yield from self._in_flight(task)
            elif task.allowance is None:
                yield from self._samples(task, task.assignments)
            else:
                # Under a budget, work that is begun should be finished before more is begun.
                for assignment in task.assignments:
                    yield from self._samples(task, [assignment])
        except BudgetSpent:
            spent = True
        yield from caller.memory.kept()
        yield self._call_count()
        yield TaskDone(len(task.assignments), time.perf_counter() - began, spent)

    def _call_count(self) -> CallCount:
        caller = self.caller
        count = CallCount(caller.budget.spent - self._reported_calls, caller.model_seconds)
        count.reused = caller.memory.new_counts()
        count.usage, count.notes = caller.meter.take(), frozenset(caller.meter.notes)
        count.usage.update(self.plan.pipeline._take_spent())
        count.usage.update((name, "", ONLINE) for name in caller.memory.observer.online())
        self._reported_calls, caller.model_seconds = caller.budget.spent, 0.0
        return count

    def _samples(self, task: Task, assignments: list[Assignment]) -> Iterator[Event]:
        pairs: list[Pair] = []
        jobs = [self._tracer.clean(task, assignment, pairs) for assignment in assignments]
        for events in complete(jobs, self.caller):
            yield from events
        largest = max(size_of(assignment.sample.value) for assignment in assignments)
        width = widest_batch(self.plan) if task.allowance is None else 1
        width = max(1, min(width, _WINDOW_BYTES // max(largest, 1)))
        waiting = deque(pairs)
        pairs.clear()  # A pair that is done must not keep its images alive.
        while waiting:
            window = [waiting.popleft() for _ in range(min(width, len(waiting)))]
            # The next window is perturbed on another thread while the models work on this one.
            for pair in (*window, *islice(waiting, width)):
                if pair.ahead is None and self.conditions[pair.condition][0].thread_safe:
                    pair.ahead = self._perturber.submit(self._tracer.perturb, pair)
            for record in complete([self._tracer.pair(task, pair) for pair in window], self.caller):
                self._tracer.note(record)
                yield record
            ended = (pair.recorder for pair in window if pair.conditions_left == 1)
            again = [self._tracer.retrace(one) for one in ended]
            yield from filter(None, complete([] if task.checking else again, self.caller))
            for pair in window:
                _forget_large_results(pair)
            yield from self.caller.memory.kept(len(window))
            if self.caller.model_seconds > 0.05 or task.allowance is not None:
                yield self._call_count()

    def _in_flight(self, task: Task) -> Iterator[Event]:
        """Does a task with each trace on a thread. A sample's pairs go before the next sample."""
        caller, owed = self.caller, {one.index: len(one.conditions) for one in task.assignments}

        def finish(job: Job[T]) -> T:
            return next(complete([job], caller))

        def clean(assignment: Assignment) -> tuple[list[Event], list[Pair]]:
            pairs: list[Pair] = []
            return finish(self._tracer.clean(task, assignment, pairs)), pairs

        def perturbed(pair: Pair) -> tuple[list[Event], list[Pair]]:
            record, recorder = finish(self._tracer.pair(task, pair)), pair.recorder
            _forget_large_results(pair)
            self._tracer.note(record)
            self._has_traced_a_pair = True
            owed[recorder.index] -= 1
            if owed[recorder.index] or task.checking:
                return [record], []
            retrace = finish(self._tracer.retrace(recorder))
            return [record, *filter(None, [retrace])], []

        def width() -> int:
            # Hidden state, or a cache, shows only while one run of the main function is alone.
            if self.plan.main and not self._has_traced_a_pair and any(owed.values()):
                return 1
            if task.allowance is None:
                return self.settings.concurrency
            # What is under way when the budget ends is lost.
            affordable = (task.allowance - caller.budget.spent) // (4 * len(self.plan.components))
            return max(1, min(self.settings.concurrency, affordable))

        jobs: deque[Callable[[], tuple[list[Event], list[Pair]]]] = deque()
        jobs += (partial(clean, assignment) for assignment in task.assignments)
        with caller.in_flight():
            for events, pairs in caller.concurrency.run(jobs, width):
                jobs.extendleft(partial(perturbed, pair) for pair in reversed(pairs))
                yield from events
                yield from caller.memory.kept(in_flight=True)
                yield self._call_count()


def _forget_large_results(pair: Pair) -> None:
    """An image from each of 75 conditions would fill the memory, and is never asked for again."""
    pair.recorder.reference.context.subject.copies.clear()
    for request in pair.made:
        result = request.served
        values = (result.output, *result.shown.values()) if result else ()
        if sum(size_of(value.obj) for value in values) > _LARGE_RESULT_BYTES:
            request.subject.memo.pop(request.key, None)
