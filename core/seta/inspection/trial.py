"""Timing a few real traces, and scaling them to a run."""

import math
import os
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import astuple, replace
from types import ModuleType
from typing import Any

from seta.data import UnreadableSample
from seta.discovery.owners import routes_from
from seta.errors import SetaError
from seta.execution.experiment import Experiment, first_readable, prepare
from seta.execution.sampling import QUOTA, SCREENING_FACTOR, shuffled
from seta.execution.tasks import Assignment, CallCount, Event, Reach, Task, TaskDone
from seta.execution.watchdog import Alarm
from seta.execution.work import Worker
from seta.inspection.facts import Cost, Trial
from seta.perturbations import seeded
from seta.perturbations.base import count_conditions
from seta.pipelines.plan import Plan
from seta.store.records import SCORED, PairRecord, SampleRecord
from seta.store.settings import Settings
from seta.store.usage import (
    EFFECTS,
    INPUT,
    OUTPUT,
    REPLAY,
    REQUESTS,
    Prices,
    Usage,
    cost_of,
    total_of,
    unpriced,
    unseen,
)
from seta.usercode.tracebacks import UsersCodeError

# A phase ends once it has had its time and its fewest samples, or else at its longest.
_PHASE_SECONDS, _LONGEST_SECONDS = 1.5, 10
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 40
_CONDITIONS_A_SAMPLE = 3
# The part of `max_cost` that each phase may use.
_SHARE_OF_COST = 0.1
# A run looks for hidden state in its first 8 failing pairs, with about two traces for each.
_HIDDEN_STATE_TRACES = 16
_CLIENTS = frozenset({"openai", "anthropic", "dspy"})


def calls_a_service(plan: Plan) -> bool:
    """Whether it has a chat that was found, or its code can reach a client of a model's service."""
    pipeline = plan.pipeline
    if any(one.is_sampled for one in pipeline._declarations.values()):
        return True
    roots = [
        *(one.function for one in pipeline._declarations.values()),
        *pipeline._resources.values(),
    ]
    reached = (value for root in roots for value, _ in routes_from(root))
    return not _CLIENTS.isdisjoint(sys.modules) and not _CLIENTS.isdisjoint(
        map(_package_of, reached)
    )


def _package_of(value: Any) -> str:
    if type(value) is ModuleType:
        return value.__name__.partition(".")[0]
    kind = value if issubclass(type(value), type) else type(value)
    return str(kind.__module__).partition(".")[0]


def trial(settings: Settings) -> Trial:
    began = time.perf_counter()
    experiment = prepare(replace(settings, repeats=1))
    graph = experiment.plan.graph
    worker = Worker(experiment.plan, experiment.conditions, experiment.settings, Alarm())
    with closing(worker):
        for resource in {name for component in graph.components for name in component.resources}:
            worker.caller.resource(resource)
        start_seconds = time.perf_counter() - began
        # Once, untimed: a first call compiles kernels and fills caches.
        first = first_readable(experiment.samples).value
        for name, (one, level) in {pair[0].name: pair for pair in experiment.conditions}.items():
            if one.built_in:
                seeded.apply(one, first, level, 0, name.encode())
        _timed(worker, experiment, 0, most=1)
        clean, screened = _timed(worker, experiment, 0)
        whole, events = _timed(worker, experiment, _CONDITIONS_A_SAMPLE)
    records = [one for one in events if isinstance(one, SampleRecord | PairRecord)]
    pairs = [one for one in records if isinstance(one, PairRecord) and one.status == SCORED]
    if not pairs:
        if faulty := next((one for one in records if one.reason), None):
            raise UsersCodeError(f"No trial pair was scored. {faulty.reason}", faulty.traceback)
        if any(isinstance(one, TaskDone) and one.budget_spent for one in events):
            raise SetaError("One pair would take too much of max_cost.")
        raise SetaError("No sample could be read for a trial. Check the data.")
    each = len(pairs) / sum(isinstance(one, SampleRecord) for one in records)
    replay = Cost(
        sum(one.replay_calls for one in pairs) / len(pairs),
        sum(one.replay_seconds for one in pairs) / len(pairs),
        *_used(events, settings.prices, len(pairs), REPLAY),
    )
    figures = zip(astuple(whole), astuple(clean), astuple(replay), strict=True)
    pair = Cost(*(max((both - own) / each - replayed, 0) for both, own, replayed in figures))
    reaches = [one.components for one in screened if isinstance(one, Reach)]
    counts = Counter(name for reach in reaches for name in reach)
    routed = [
        counts[component.name]
        for component in graph.components
        if component.when or component.for_each
    ]
    rarest = min(routed, default=len(reaches)) / len(reaches)
    usage = _usage(events)
    unknown = *unpriced(usage, settings.prices), *unseen(usage).values()
    checks = _HIDDEN_STATE_TRACES if graph.main and settings.replay else 0
    return Trial(start_seconds, clean, pair, replay, rarest, len(pairs), unknown, checks)


def estimate(measured: Trial, settings: Settings, available: int) -> Cost:
    """Of a whole run. `settings` has its perturbations and severities filled in."""
    samples = min(settings.limit or available, available)
    pairs = samples * count_conditions(settings.perturbations, settings.severities)
    screened = 0.0
    if settings.stratify and measured.rarest < 1 and QUOTA < samples < available:
        enough = QUOTA / measured.rarest if measured.rarest else available
        screened = min(max(enough, samples), samples * SCREENING_FACTOR, available)
    parts = (
        (measured.clean, screened + samples * (settings.repeats or 1)),
        (measured.clean, min(measured.check_traces, 2 * pairs) * settings.replay),
        (measured.pair, pairs),
        (measured.replay, pairs * settings.replay),
    )
    workers = min(settings.workers, os.cpu_count() or 1) * settings.concurrency
    return Cost(
        sum(cost.calls * times for cost, times in parts),
        measured.start_seconds + sum(cost.seconds * times for cost, times in parts) / workers,
        sum(cost.requests * times for cost, times in parts),
        sum(cost.tokens * times for cost, times in parts),
        sum(cost.money * times for cost, times in parts),
    )


def _timed(
    worker: Worker, experiment: Experiment, conditions: int, most: int = _MOST_SAMPLES
) -> tuple[Cost, list[Event]]:
    """The mean cost of a sample under that many conditions, which take turns."""
    order = shuffled(len(experiment.conditions), 0)
    events: list[Event] = []
    began, traced, settings = time.perf_counter(), 0, experiment.settings
    money = (settings.max_cost or math.inf) * _SHARE_OF_COST
    trusted = frozenset(experiment.plan.components)
    for index in shuffled(len(experiment.samples), 0)[:most]:
        turns = range(traced * conditions, (traced + 1) * conditions)
        due = sorted({order[turn % len(order)] for turn in turns})
        due = [condition for condition in due if not experiment.lacks_twin(index, condition)]
        if conditions and not due:
            continue
        with suppress(UnreadableSample):
            sample, twins = experiment.sample(index), experiment.twins_of(index, due)
            events += worker.work(
                Task([Assignment(index, sample, due, twins=twins)], money=money, reused=trusted)
            )
            traced += 1
        usage = _usage(events)
        money = (settings.max_cost or math.inf) * _SHARE_OF_COST - cost_of(usage, settings.prices)
        is_dear = any(what in (REQUESTS, EFFECTS) for _, _, what in usage)
        allowed = _LONGEST_SECONDS if traced < _FEWEST_SAMPLES else _PHASE_SECONDS * (not is_dear)
        if money <= 0 or (traced and time.perf_counter() - began > allowed):
            break
    calls = sum(event.calls for event in events if isinstance(event, CallCount))
    traced = max(traced, 1)
    used = _used(events, experiment.settings.prices, traced)
    return Cost(calls / traced, (time.perf_counter() - began) / traced, *used), events


def _usage(events: list[Event]) -> Usage:
    return sum((one.usage for one in events if isinstance(one, CallCount)), Counter())


def _used(events: list[Event], prices: Prices, among: int, prefix: str = "") -> list[float]:
    """The mean of their requests, of their tokens, and of what those cost."""
    usage = _usage(events)
    requests, read, written = (total_of(usage, prefix + one) for one in (REQUESTS, INPUT, OUTPUT))
    return [total / among for total in (requests, read + written, cost_of(usage, prices, prefix))]
