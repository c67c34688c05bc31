"""Getting a pipeline and its perturbations into another process."""

import inspect
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle

from seta.errors import SetaError
from seta.execution.discovering import open_pipeline
from seta.execution.experiment import Experiment
from seta.execution.watchdog import Watchdog
from seta.execution.work import Worker
from seta.faults.injection import injection_of
from seta.pipelines.fixes import with_fixes
from seta.pipelines.loading import split_reference
from seta.pipelines.plan import make_plan
from seta.pipelines.thresholds import with_thresholds
from seta.store.settings import Settings
from seta.usercode.introspection import quote_annotations
from seta.usercode.modules import is_own
from seta.usercode.tracebacks import summarise


@dataclass(frozen=True)
class PackedPipeline:
    """A pipeline for a worker: a `reference` to load, or else pickled beside the conditions."""

    settings: Settings
    reference: str | None
    contents: bytes
    # Classes in samples must be sent the way that the pipeline's were, or they would not match.
    by_value: tuple[str, ...]

    def unpack(self, watchdog: Watchdog) -> Worker:
        loaded = (
            with_fixes(open_pipeline(self.settings), self.settings.fixes)
            if self.reference
            else None
        )
        try:
            pipeline, conditions = cloudpickle.loads(self.contents)
        except Exception as error:
            raise SetaError(
                f"A worker could not rebuild the pipeline ({summarise(error)}). Install what it "
                "imports where the workers run, or use workers=1."
            ) from error
        plan = make_plan(loaded or pipeline, self.settings.replay)
        plan = with_thresholds(plan, self.settings.thresholds)
        return Worker(plan, conditions, self.settings, watchdog)

    def pickled(self, thing: Any) -> bytes:
        try:
            with _by_value(self.by_value):
                return _dumps(thing)
        except Exception as error:
            raise SetaError(
                f"A sample cannot be sent to a worker ({summarise(error)}). Give samples as plain "
                "values, or call seta.run with workers=1."
            ) from error


def pack(experiment: Experiment, shares_disk: bool) -> PackedPipeline:
    settings, pipeline = experiment.settings, experiment.plan.pipeline
    reference = settings.pipeline
    if reference and not shares_disk and split_reference(reference)[0].lower().endswith(".py"):
        reference = None
    contents = (None if reference else pipeline, experiment.conditions)
    functions: list[Any] = [component.function for component in pipeline._declarations.values()]
    functions += [*pipeline._resources.values(), *(one.apply for one, _ in experiment.conditions)]
    functions += [one.stand_in.function for one in pipeline._declarations.values() if one.stand_in]
    injections = filter(None, (injection_of(one) for one, _ in experiment.conditions))
    effects = [part for one in injections for part in (one.effect, one.under)]
    functions += [getattr(one, "apply", type(one)) for one in effects]
    homes = {getattr(function, "__module__", None) or "" for function in functions}
    own = tuple(name for name in sorted(homes) if _is_sent_by_value(name))
    # By value, the worker needs no file. What will not pickle so may still be importable there.
    for by_value in [()] if reference else [own, ()]:
        try:
            with _by_value(by_value):
                return PackedPipeline(settings, reference, _dumps(contents), by_value)
        except Exception as error:
            cause = summarise(error)
    raise SetaError(
        f"Pipeline '{pipeline.name}' cannot be sent to workers ({cause}). Load models and open "
        "connections in a @pipeline.resource, or use workers=1."
    )


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        if inspect.isfunction(thing):
            quote_annotations(thing)
        return super().reducer_override(thing)


def _dumps(thing: Any) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream).dump(thing)
    return stream.getvalue()


def _is_sent_by_value(name: str) -> bool:
    is_ours = name.partition(".")[0] in ("seta_samples", "__main__")
    return name in sys.modules and not is_ours and is_own(vars(sys.modules[name]))


@contextmanager
def _by_value(names: tuple[str, ...]) -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names if name not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
