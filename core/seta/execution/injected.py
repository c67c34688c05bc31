"""Injected faults in a run: their conditions, other samples' outputs, and those that never suit."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from seta.errors import SetaError
from seta.execution.conditions import Conditions, own_perturbations
from seta.execution.tasks import Other
from seta.faults.injection import Injection, injection_of
from seta.faults.naming import FaultResolver, as_specs
from seta.perturbations.base import Perturbation, check_severity
from seta.perturbations.steps import check_fields
from seta.pipelines.plan import Plan
from seta.sample import Sample
from seta.severity import SEVERITIES
from seta.store.records import FAULT, INJECTED, MOST_CONDITIONS, UNSUITED, Condition, PairRecord
from seta.store.settings import Settings
from seta.tracing.clean_trace import trace_clean
from seta.tracing.context import Context
from seta.tracing.trace import Job, Trace, Unscored, Value

# At the highest severity, dropping items would only repeat "empty".
_USUAL_FOR_ITEMS = 3
_ENOUGH_TO_REFUSE = 20


def with_faults(
    conditions: Conditions,
    plan: Plan,
    settings: Settings,
    first: Any,
    asked: Any,
    existing: Sequence[Condition],
) -> tuple[Conditions, Settings]:
    """The perturbations' conditions and then those of the faults. `first` is a sample's value."""
    before = [(one.perturbation, one.severity) for one in existing if one.family == FAULT]
    if before and len(conditions) + len(before) > len(existing):
        raise SetaError(
            "A run with injected faults takes no further perturbations, nor severities of them. "
            "Start a new run, and spare the calls with --reuse."
        )
    specs = as_specs(settings.inject if asked is None else asked)
    own = own_perturbations(plan.pipeline, settings.backend)
    resolver = FaultResolver(plan, settings.backend, own)
    known: dict[str, Injection] = {}
    pairs = dict.fromkeys(before)
    written = list(settings.inject if existing else ())
    for spec in specs:
        if isinstance(spec, str) and spec in _of_own_code(existing):
            continue
        for injection, severity in resolver.injections(spec):
            earlier = known.setdefault(injection.name, injection)
            if not earlier.does_the_same(injection):
                raise SetaError(
                    f"Two different faults are called '{injection.name}'. Give each function a "
                    "name, and each error a class, of its own."
                )
            if earlier.is_optional and not injection.is_optional:
                known[injection.name] = injection
            usual = _USUAL_FOR_ITEMS if injection.hits_items else max(SEVERITIES)
            for level in [severity] if severity else settings.severities or [usual]:
                for part in (injection.effect, injection.under):
                    if isinstance(part, Perturbation) and not part.severity:
                        check_severity(part, level)
                pairs[injection.name, level] = None
            as_text = injection.name + (f":{severity}" if severity else "")
            written.append(spec if isinstance(spec, str) else as_text)
    for name, _ in before:
        known[name] = known.get(name) or _again(resolver, name, existing)
    if clashing := known.keys() & {one.name for one, _ in conditions}:
        raise SetaError(
            f"'{min(clashing)}' names both a perturbation of a field and a fault at a component. "
            "Rename the component, or make two runs."
        )
    if len(conditions) + len(pairs) > MOST_CONDITIONS:
        raise SetaError(f"A run holds at most {MOST_CONDITIONS:,} conditions. Split it in several.")
    for under in filter(None, (one.under for one in known.values())):
        check_fields(under, first)
    added = tuple((_as_condition(known[name]), level) for name, level in pairs)
    return conditions + added, replace(settings, inject=tuple(dict.fromkeys(written)))


def _of_own_code(existing: Sequence[Condition]) -> set[str]:
    """How the settings spell those faults that their names alone cannot make again."""
    own = [one for one in existing if one.family == FAULT and not one.built_in]
    return {
        text for one in own for text in (one.perturbation, f"{one.perturbation}:{one.severity}")
    }


def _again(resolver: FaultResolver, name: str, existing: Sequence[Condition]) -> Injection:
    try:
        return replace(next(resolver.injections(name))[0], is_optional=True)
    except SetaError:
        raise SetaError(
            f"The run has a fault of your own, '{name}'. Pass it again in inject=."
        ) from None


def _as_condition(injection: Injection) -> Perturbation:
    effect, under = injection.effect, injection.under
    is_own = isinstance(effect, Perturbation) and not effect.built_in
    is_own |= isinstance(effect, Exception) and type(effect).__module__ != "builtins"
    built_in = not is_own and (under is None or under.built_in)
    return Perturbation(
        injection.name,
        injection,
        FAULT,
        built_in=built_in,
        thread_safe=under is None or under.thread_safe,
    )


def lenders(conditions: Sequence[tuple[Perturbation, float]]) -> set[str]:
    """The components whose outputs some fault takes from another sample."""
    injections = filter(None, (injection_of(one) for one, _ in conditions))
    return {one.component for one in injections if one.needs_another_sample}


class OtherOutputs:
    """A worker's recent clean outputs. A sample borrows from the one before it, just traced."""

    def __init__(
        self, components: set[str], start: Callable[[Sample], Context], repeats: int
    ) -> None:
        self._components, self._start, self._repeats = components, start, repeats
        self._outputs: dict[int, dict[str, list[Value]]] = {}

    def note(self, sample: int, clean: Trace) -> None:
        self._outputs[sample] = {
            name: [one.result.output for one in clean[name].calls.values() if not one.result.fault]
            for name in self._components & clean.keys()
        }

    def keep_only(self, samples: set[int]) -> None:
        self._outputs = {index: one for index, one in self._outputs.items() if index in samples}

    def of(self, other: Other | None, component: str) -> Job[list[Value]]:
        """None of them if that sample does not reach the component, or cannot be traced."""
        if other is None:
            return []
        if other.sample_index not in self._outputs:
            try:
                traced = yield from trace_clean(self._start(other.sample), self._repeats)
                self.note(other.sample_index, traced.context.clean)
            except Unscored:
                self.note(other.sample_index, {})
        return self._outputs[other.sample_index].get(component, [])


class UnsuitedFaults:
    """Stops a run whose fault was asked for by name, and suits none of the outputs."""

    def __init__(self, conditions: Conditions, first_new: int) -> None:
        injections = {
            at: injection_of(one) for at, (one, _) in enumerate(conditions) if at >= first_new
        }
        self._names = {
            at: one.name for at, one in injections.items() if one and not one.is_optional
        }
        self._suited: set[str] = set()
        self._unsuited: Counter[str] = Counter()
        self._reasons: dict[str, str] = {}

    def note(self, pair: PairRecord) -> None:
        name = self._names.get(pair.condition)
        if name and pair.status == INJECTED:
            self._suited.add(name)
        elif name and pair.status == UNSUITED:
            self._unsuited[name] += 1
            self._reasons[name] = pair.reason
            # None may be what a part gives for most samples, and something else for a few.
            if not pair.reason.endswith("None"):
                self.refuse(_ENOUGH_TO_REFUSE)

    def refuse(self, least: int = 1) -> None:
        for name, count in self._unsuited.items():
            if count >= least and name not in self._suited:
                raise SetaError(
                    f"{self._reasons[name].rstrip('.')}. Name a field of that output, as in "
                    f"{name}.FIELD, choose another fault, or give seta.fault a function."
                )
