"""`seta.discover`: a pipeline from a function, by observing which models it calls."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from seta.analysis.phrasing import counted, listed
from seta.data import SampleSet, UnreadableSample
from seta.discovery.declaring import declare_parts
from seta.discovery.parts import Part
from seta.discovery.stubbing import stub_by_name
from seta.discovery.survey import Survey
from seta.errors import SetaError
from seta.execution.event_loop import EventLoop
from seta.execution.metering import Meter
from seta.execution.sampling import shuffled
from seta.pipelines.bare import bare_pipeline, main_name
from seta.pipelines.component import Bare, Function
from seta.pipelines.definition import META, Pipeline
from seta.pipelines.dependencies import parameters_of
from seta.pipelines.loading import load_pipeline
from seta.pipelines.stubs import Stub, functions_of, stubbed
from seta.pipelines.tools import code_behind, has_effects
from seta.sample import Sample
from seta.store.settings import Settings
from seta.usercode.introspection import signature_of
from seta.usercode.tracebacks import UsersCodeError, summarise, users_traceback
from seta.values.copying import isolated

_SAMPLES_TRIED = 5
_is_deferred: ContextVar[bool] = ContextVar("is_deferred", default=False)


def discover(
    function: Function,
    sample: Any,
    relations: Any = None,
    *,
    more: Iterable[Any] = (),
    stubs: Iterable[tuple[Any, str, Any]] = (),
    run_tools: bool = False,
    version: str | float | None = None,
    **options: Any,
) -> Pipeline:
    """Calls the function, prints which models it called, and returns a pipeline that watches them.

    An agent's tools are held back meanwhile. In a file that a command or the dashboard loads, the
    function is called only when a run is prepared.

    Args:
        function: From a sample to the final answer. It may be async.
        sample: A value or a `seta.Sample`.
        relations: Those of the final answer; or a dict of them by the name of a part or of the
            function. Parts without any are not judged, yet have a share.
        more: Further samples, which reach other models.
        stubs: `(owner, attribute, returns)` for `Pipeline.stub`. They hold for these calls too.
        run_tools: Really call its tools, to find the models inside or after them.
        version: That of every part, as for `Pipeline.component`. A chat is reused only with one.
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
    pipeline._bare = Bare(function, [sample, *more], by_name, version, run_tools)
    if not _is_deferred.get():
        survey = surveyed(pipeline, pipeline._bare)
        print(survey.report())
        declare_parts(pipeline, survey.parts)
    return pipeline


@contextmanager
def deferring_discovery() -> Iterator[None]:
    """A pipeline's file is loaded by each worker and for each preview, which must call nothing."""
    token = _is_deferred.set(True)
    try:
        yield
    finally:
        _is_deferred.reset(token)


def open_pipeline(settings: Settings) -> Pipeline:
    """The pipeline that the settings name, with their stubs and any parts that they hold."""
    assert settings.pipeline
    meter = Meter()
    with deferring_discovery(), meter.charging("loading the pipeline"):
        pipeline = load_pipeline(settings.pipeline)
    pipeline._spent.update(meter.take())
    if pipeline._bare and settings.parts is not None:
        declare_parts(pipeline, settings.parts)
    stub_by_name(pipeline, settings.stubs)
    return pipeline


def find_parts(pipeline: Pipeline, data: Callable[[], SampleSet]) -> str:
    """Declares the parts of a bare function, and gives the report on them."""
    assert pipeline._bare
    survey = surveyed(pipeline, pipeline._bare, pipeline._bare.samples or some_samples(data()))
    declare_parts(pipeline, survey.parts)
    return survey.report()


def some_samples(samples: SampleSet) -> list[Sample]:
    def readable() -> Iterator[Sample]:
        for index in shuffled(len(samples), 0):
            with suppress(UnreadableSample):
                yield samples[index]

    if not (tried := list(itertools.islice(readable(), _SAMPLES_TRIED))):
        raise SetaError(f"No sample of {samples.origin} could be read.")
    return tried


def surveyed(pipeline: Pipeline, bare: Bare, samples: Sequence[Any] = ()) -> Survey:
    """Calls the function. If its parts are known already, the survey keeps their calls."""
    samples, found = samples or bare.samples, pipeline._found
    main = next(one for one in pipeline._declarations.values() if one.form == "main")
    taken = main.name, pipeline.source, META, *pipeline._resources
    survey = Survey(bare.function, taken, pipeline._stubs, bare.run_tools, keeps_calls=bool(found))
    takes = parameters_of(pipeline, main.name)

    def run(sample: Sample) -> None:
        known = {pipeline.source: isolated(sample.value), META: dict(sample.meta)}
        given = {name: known[name] for name in takes}
        first = next(iter(signature_of(main.function).parameters))
        try:
            loop.finished(main.function(given.pop(first), **given))
        except (Exception, SystemExit) as error:
            if not survey.just_held:
                message = f"'{main.name}' raised on a clean sample: {summarise(error)}"
                raise UsersCodeError(message, users_traceback(error)) from error
            survey.note(
                f"It raised {type(error).__name__} without {listed(sorted({*survey.just_held}))}, "
                "so later models may be missing. Stub that with a real result, or give "
                "seta.discover run_tools=True."
            )

    tools = "" if bare.run_tools else " Its tools are held back; all else that it does is real."
    count = counted(len(samples), "sample")
    print(f"Calling '{main.name}' on {count}, to find its models.{tools}", file=sys.stderr)
    loop, meter = EventLoop(), Meter()
    try:
        with ExitStack() as stack, stubbed([*pipeline._stubs, *_holding_back(pipeline, survey)]):
            stack.callback(loop.leave_open)
            for one in samples:
                sample = one if isinstance(one, Sample) else Sample(one)
                survey.observe(functools.partial(run, sample))
    finally:
        parts = [Part(*one) for one in found.parts] if found else survey.parts
        meter.add(survey.usage(main.name, parts))
        pipeline._spent.update(meter.take())
    return survey


def _holding_back(pipeline: Pipeline, survey: Survey) -> Iterator[Stub]:
    """For the tools that the user has declared, which a survey does not hook."""
    for name, declared in pipeline._declarations.items():
        if has_effects(pipeline, name) and not declared.is_found:
            functions = functions_of(code_behind(pipeline, name))
            yield Stub(functions, lambda *_, _tool=name, **__: survey.hold_back(_tool), False)
