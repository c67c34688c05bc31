"""Relations that run the user's code, which may be slow, may fail at times and may cost money."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace
from typing import Any

from seta.execution.concurrency import Concurrency
from seta.execution.metering import Meter
from seta.execution.retries import Retries
from seta.pipelines.component import Declaration
from seta.relations.base import Relation
from seta.values.digest import digest

_MOST_ANSWERS = 100_000


def asked_sparingly(
    relation: Relation,
    declared: Declaration,
    resources: Container[str],
    concurrency: Concurrency,
    charge: Callable[[int], None],
    meter: Meter,
) -> Relation:
    """The same relation, asked once for each distinct question, and retried as its component is."""
    answers: OrderedDict[bytes, Sequence[float]] = OrderedDict()
    being_asked: dict[bytes, threading.Event] = {}
    retried = replace(declared, retry_on=(*declared.retry_on, *relation.retry_on))

    def ask(clean: Any, perturbed: Any, inputs: Mapping[str, Any]) -> Sequence[float]:
        retries = Retries(retried, concurrency)

        def attempt() -> Sequence[float]:
            if not relation.is_paid:
                return relation.measure(clean, perturbed, inputs)
            charge(1)
            with concurrency.slot():
                retries.begin()
                return relation.measure(clean, perturbed, inputs)

        with meter.charging(f"relations of {declared.name}"):
            return retries.run(attempt)

    def measure(clean: Any, perturbed: Any, inputs: Mapping[str, Any]) -> Sequence[float]:
        before, after = digest(clean), digest(perturbed)
        if relation.is_paid and before == after:
            best = (math.inf if c.at_least else -math.inf for c in relation.criteria)
            return [b if c.measured else 1.0 for b, c in zip(best, relation.criteria, strict=True)]
        data = {name: value for name, value in inputs.items() if name not in resources}
        question = before + after + (digest(data) if data else b"")
        while (answered := being_asked.get(question)) is not None:
            concurrency.wait_for(answered.wait)
        if question not in answers:
            being_asked[question] = answered = threading.Event()
            try:
                answers[question] = ask(clean, perturbed, inputs)
            finally:
                being_asked.pop(question, None)
                answered.set()
            if len(answers) > _MOST_ANSWERS:
                answers.popitem(last=False)
        return answers[question]

    return replace(relation, measure=measure)
