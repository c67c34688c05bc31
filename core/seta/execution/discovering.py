"""`seta.discover`: a pipeline from a function, by observing which models it calls."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from seta.data import SampleSet, UnreadableSample
from seta.discovery.declaring import declare_parts
from seta.discovery.survey import Survey
from seta.errors import SetaError, suggest
from seta.execution.event_loop import EventLoop
from seta.execution.sampling import shuffled
from seta.pipelines.bare import bare_pipeline, main_name
from seta.pipelines.component import Function
from seta.pipelines.definition import META, Pipeline
from seta.pipelines.dependencies import parameters_of
from seta.pipelines.stubs import stubbed
from seta.sample import Sample
from seta.usercode.introspection import signature_of
from seta.usercode.tracebacks import UsersCodeError, summarise, users_traceback
from seta.values.copying import isolated

_SAMPLES_TRIED = 5


def discover(
    function: Function,
    sample: Any,
    relations: Any = None,
    *,
    more: Iterable[Any] = (),
    stubs: Iterable[tuple[Any, str, Any]] = (),
    **options: Any,
) -> Pipeline:
    """Calls the function, prints which models it called, and returns a pipeline that watches them.

    Args:
        function: From a sample to the final answer. It may be async.
        sample: A value or a `seta.Sample`.
        relations: Those of the final answer; or a dict of them by the name of a part or of the
            function. Parts without any are not judged, yet have a share.
        more: Further samples, which reach other models.
        stubs: `(owner, attribute, returns)` for `Pipeline.stub`. They hold for these calls too.
        **options: As for `seta.Pipeline`, such as `name` and `perturbations`.

    Raises:
        SetaError: The function raises, or `relations` names no part.

    Example:
        >>> pipeline = seta.discover(lambda text: len(text.split()), "two words")
    """
    main = main_name(function)
    by_name = relations if isinstance(relations, Mapping) else {main: relations}
    pipeline = bare_pipeline(function, by_name.get(main), **options)
    for owner, attribute, returns in stubs:
        pipeline.stub(owner, attribute, returns=returns)
    survey = _surveyed(pipeline, [sample, *more])
    print(survey.report())
    names = [main, *(part.name for part in survey.parts)]
    if unknown := [name for name in by_name if name not in names]:
        raise SetaError(f"No part is called '{unknown[0]}'. {suggest(unknown[0], names)}")
    declare_parts(pipeline, survey.parts, by_name)
    return pipeline


def survey_of(pipeline: Pipeline, samples: SampleSet) -> Survey:
    """What a bare function calls for a few of the samples."""

    def readable() -> Iterator[Sample]:
        for index in shuffled(len(samples), 0):
            with suppress(UnreadableSample):
                yield samples[index]

    if not (tried := list(itertools.islice(readable(), _SAMPLES_TRIED))):
        raise SetaError(f"No sample of {samples.origin} could be read.")
    return _surveyed(pipeline, tried)


def _surveyed(pipeline: Pipeline, samples: Sequence[Any]) -> Survey:
    assert pipeline._bare
    [main] = pipeline._declarations.values()
    survey = Survey(pipeline._bare, (main.name, pipeline.source, META))
    takes = parameters_of(pipeline, main.name)

    def run(sample: Sample) -> None:
        known = {pipeline.source: isolated(sample.value), META: dict(sample.meta)}
        given = {name: known[name] for name in takes}
        first = next(iter(signature_of(main.function).parameters))
        loop.finished(main.function(given.pop(first), **given))

    loop = EventLoop()
    with ExitStack() as stack, stubbed(pipeline._stubs):
        stack.callback(loop.leave_open)
        for one in samples:
            try:
                survey.observe(
                    functools.partial(run, one if isinstance(one, Sample) else Sample(one))
                )
            except (Exception, SystemExit) as error:
                message = f"'{main.name}' raised on a clean sample: {summarise(error)}"
                raise UsersCodeError(message, users_traceback(error)) from error
    return survey
