"""The child process: reads one question from standard input, and writes its answer."""

import os
import pickle
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any

from seta.data import SampleSet, UnreadableSample
from seta.errors import SetaError
from seta.execution.conditions import category_fields, own_perturbations
from seta.execution.discovering import find_parts, open_pipeline
from seta.execution.experiment import first_readable, prepare, samples_of
from seta.execution.metering import Meter, listeners
from seta.execution.sampling import shuffled
from seta.inspection.facts import Choice, Data, Found, Matched, Outline, Refusal
from seta.inspection.sources import Sources
from seta.inspection.trial import calls_a_service, trial
from seta.kinds import RECORD, kind_of
from seta.pipelines.plan import make_plan
from seta.sample import Sample
from seta.severity import SEVERITIES, parse_severities
from seta.store.settings import Settings
from seta.usercode.seeding import seed_globals
from seta.usercode.tracebacks import summarise, users_traceback
from seta.values.encoding import encode

_sources = Sources()
_CHECK_SECONDS = 2
_EXAMPLES = 4
_EXAMPLE_BYTES = 2**27


def outline(settings: Settings) -> Outline:
    pipeline = open_pipeline(settings)
    is_bare = bool(pipeline._bare)
    plan = make_plan(pipeline)
    own = own_perturbations(pipeline)
    data, problem = None, ""
    try:
        with _sources.reading_data():
            samples = samples_of(pipeline, settings)
            examples = list(_examples(samples).values())
            checked = _read_for_a_while(samples) if samples.from_files else 0
        encoded = tuple((str(one.id), encode(one.value, _EXAMPLE_BYTES)) for one in examples)
        notes, unreadable = tuple(samples.notes), tuple(map(str, samples.unreadable))
        # A field that is empty in one sample has its kind from another.
        fields = {
            path: kind_of(part).name
            for one in examples
            for path, part in RECORD.leaves(one.value).items()
            if part is not None
        }
        kind = kind_of(examples[0].value).name
        kinds, categories = tuple(fields.items()), category_fields(samples, examples[0].value)
        data = Data(len(samples), kind, notes, encoded, unreadable, checked, kinds, categories)
    except SetaError as error:
        problem = str(error)
    return Outline(
        plan.graph,
        tuple(map(Choice.of, own)),
        tuple(parse_severities(pipeline.severities or SEVERITIES)),
        int(pipeline.repeats),
        has_samples=pipeline.samples is not None,
        calls_a_service=calls_a_service(plan)
        or any(one.declared.retry_on or one.is_tool for one in plan.components.values()),
        is_bare=is_bare,
        data=data,
        problem=problem,
    )


def parts(settings: Settings) -> Found:
    pipeline = open_pipeline(settings)
    report = find_parts(pipeline, partial(samples_of, pipeline, settings))
    assert pipeline._found
    return Found(tuple(map(tuple, pipeline._found.parts)), report)


def twins(settings: Settings) -> list[Matched]:
    """The recorded conditions of `settings`, which names no others."""
    with _sources.reading_data():
        experiment = prepare(settings)
    found = (
        experiment.twins[name] for name in experiment.recordings(range(len(settings.recorded)))
    )
    return [
        Matched(Choice.of(one), len(matched.places), tuple(matched.notes))
        for (one, _), matched in zip(experiment.conditions, found, strict=True)
    ]


def strips(settings: Settings) -> list[list[bytes]]:
    """Each example under the one perturbation of `settings`, at each severity, if it has a twin."""
    experiment = prepare(settings)
    asked = experiment.conditions[0][0].name
    return [
        [
            encode(experiment.perturbed(index, condition))
            for condition, (one, _) in enumerate(experiment.conditions)
            if one.name == asked and not experiment.lacks_twin(index, condition)
        ]
        for index in _examples(experiment.samples)
    ]


def _examples(samples: SampleSet) -> dict[int, Sample]:
    found = {}
    for index in sorted(shuffled(len(samples), 0)[:_EXAMPLES]):
        seed_globals(index)
        with suppress(UnreadableSample):
            found[index] = samples[index]
    if not found:
        first = first_readable(samples)
        found[samples.ids.index(str(first.id))] = first
    return found


def _read_for_a_while(samples: SampleSet) -> int:
    """How many were tried. Those that failed are then in `samples.unreadable`."""
    deadline = time.monotonic() + _CHECK_SECONDS
    for index in range(len(samples)):
        if time.monotonic() > deadline:
            return index
        with suppress(UnreadableSample):
            samples[index]
    return len(samples)


_QUESTIONS: dict[str, Callable[[Settings], Any]] = {
    "outline": outline,
    "parts": parts,
    "twins": twins,
    "strips": strips,
    "trial": trial,
}


def _answer(question: str, settings: Settings) -> Any:
    try:
        return _QUESTIONS[question](settings)
    except SetaError as error:
        cause = error.__cause__
        detail = getattr(error, "detail", "") or (users_traceback(cause) if cause else "")
        return Refusal(str(error), detail)
    except (Exception, SystemExit) as error:
        return Refusal(summarise(error), users_traceback(error))


def _end_with_the_server(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


def _tell(answers: IO[bytes], told: object) -> None:
    answers.write(pickle.dumps(told))
    answers.flush()


def _end_at_a_connection(answers: IO[bytes], event: str, arguments: tuple[Any, ...]) -> None:
    """An error would not do, since the user's code may catch it and take another way."""
    if event == "socket.connect" and arguments[0].family in (socket.AF_INET, socket.AF_INET6):
        refusal = Refusal("It calls a service.", needs_the_network=True)
        _tell(answers, (refusal, _sources.stamps()))
        os._exit(0)


def main() -> None:
    question, settings, is_offline = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_server, args=(os.dup(0),), daemon=True).start()
    # Users' code must neither print into the answer nor wait for a keyboard.
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        _sources.listen()
        listeners.append(partial(_tell, answers))
        if is_offline:
            sys.addaudithook(partial(_end_at_a_connection, answers))
        with Meter().charging_the_rest():
            _tell(answers, (_answer(question, settings), _sources.stamps()))
    os._exit(0)


if __name__ == "__main__":
    main()
