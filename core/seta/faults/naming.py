"""From what `inject=` or `--inject` asks for to a run's conditions."""

import builtins
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from seta.errors import SetaError, suggest
from seta.faults.catalogue import FAULTS, FaultSpec
from seta.faults.injection import Injection
from seta.perturbations import registry
from seta.perturbations.base import Perturbation
from seta.perturbations.columns import OfColumn
from seta.perturbations.recordings import recordings_in
from seta.perturbations.steps import leaves
from seta.pipelines.plan import Plan
from seta.severity import as_severity, read_severity

ALL = "all"
_FORM = "Write FAULT@COMPONENT, as in empty@retrieve, or all."


def as_specs(asked: Any) -> list[str | FaultSpec]:
    """One for each fault, however they were listed."""
    if asked is None:
        return []
    specs: list[str | FaultSpec] = []
    for one in asked if isinstance(asked, Iterable) and not isinstance(asked, str) else [asked]:
        if isinstance(one, str):
            specs += filter(None, map(str.strip, re.split("[,;]", one)))
        elif isinstance(one, FaultSpec):
            specs.append(one)
        else:
            raise SetaError(
                f"inject= cannot use {one!r:.60}. {_FORM} For an error or a function, write "
                'seta.fault("retrieve", it).'
            )
    return specs


class FaultResolver:
    """Checks faults against a pipeline. `own` are perturbations that can be asked for by name."""

    def __init__(self, plan: Plan, backend: str, own: Sequence[Perturbation]) -> None:
        self._plan, self._backend, self._own = plan, backend, own
        self._parts = [name for name, one in plan.components.items() if one is not plan.main]

    def injections(self, asked: str | FaultSpec) -> Iterator[tuple[Injection, float | None]]:
        """Each with its own severity, if it was given one."""
        spec = _parsed(asked) if isinstance(asked, str) else asked
        severity = None if spec.severity is None else as_severity(spec.severity)
        under = None if spec.under is None else self._perturbation(spec.under)
        is_everywhere = spec.component == ALL and ALL not in self._plan.components
        if not self._parts:
            raise SetaError("No part is watched, so none can be made to fail. Add @pipeline.watch.")
        targets = [(name, "") for name in self._parts] if is_everywhere else [self._target(spec)]
        is_every_fault = isinstance(spec.effect, str) and spec.effect.lower() == ALL
        effects = list(FAULTS) if is_every_fault else [self._effect(spec.effect)]
        for component, field in targets:
            for effect in effects:
                is_optional = is_everywhere or is_every_fault
                injection = Injection(component, effect, field, under, is_optional)
                own = effect.severity if isinstance(effect, Perturbation) else None
                yield injection, severity or own

    def _target(self, spec: FaultSpec) -> tuple[str, str]:
        """The component and the field. The name of a submodule has dots of its own."""
        written, names = spec.component, self._plan.graph.names
        fitting = [name for name in names if f"{written}.".startswith(f"{name}.")]
        name = max(fitting, key=len, default=written)
        self._plan.graph.index(name)
        if name not in self._parts:
            raise SetaError(
                f"'{name}' is the main function: nothing comes after it that could survive its "
                f"fault. Name a watched part: {', '.join(self._parts)}."
            )
        return name, written[len(name) + 1 :]

    def _effect(self, effect: Any) -> str | Exception | Perturbation:
        if isinstance(effect, str):
            if named := re.fullmatch(r"raises\((\w+)\)", effect):
                return _made(_built_in_error(named[1]))
            if (key := re.sub(r"[\s-]+", "_", effect.lower())) in FAULTS:
                return key
        if isinstance(effect, type) and issubclass(effect, Exception):
            return _made(effect)
        if isinstance(effect, Exception):
            return effect
        try:
            perturbation = self._perturbation(effect)
        except SetaError as error:
            if not (isinstance(effect, str) and "There is no perturbation" in str(error)):
                raise
            known = [*FAULTS, *(one.name for one in self._own), *registry.built_in(self._backend)]
            hint = suggest(effect, get_close_matches(effect, known) or FAULTS)
            raise SetaError(
                f"There is no fault '{effect}'. {hint} Any perturbation that suits the output "
                "is a fault too."
            ) from None
        # A function of the user's decides itself which outputs it suits.
        return perturbation if perturbation.built_in else replace(perturbation, modality="any")

    def _perturbation(self, asked: Any) -> Perturbation:
        first, *others = registry.resolve([asked], backend=self._backend, own=self._own)
        if others:
            raise SetaError(f"A fault takes one perturbation, and '{asked}' is several. Name one.")
        if recordings_in(first) or any(isinstance(a.apply, OfColumn) for a, _ in leaves(first)):
            raise SetaError(
                f"'{first.name}' is made from the whole data set, so a fault cannot use it. Give "
                "seta.fault a function of your own."
            )
        return first


def _parsed(written: str) -> FaultSpec:
    """From "fog:3+empty@detector:5", of which all but the fault's name may be left out."""
    under, _, last = (part.strip() for part in written.rpartition("+"))
    last, colon, severity = (part.strip() for part in last.partition(":"))
    effect, at, component = (part.strip() for part in last.partition("@"))
    if not effect or (at and not component):
        raise SetaError(f"'{written:.80}' names no {'component' if effect else 'fault'}. {_FORM}")
    if colon and not read_severity(severity):
        raise SetaError(
            f"'{written:.80}' has no severity above 0 and up to 5 after its colon. "
            "Write empty@retrieve:3."
        )
    return FaultSpec(component or ALL, effect, read_severity(severity), under or None)


def _built_in_error(name: str) -> type[Exception]:
    found = getattr(builtins, name, None)
    if not (isinstance(found, type) and issubclass(found, Exception)):
        raise SetaError(
            f"{name} is none of Python's built-in errors. Pass it in Python: "
            f'inject=[seta.fault("component", {name})].'
        )
    return found


def _made(kind: type[Exception]) -> Exception:
    try:
        return kind("injected")
    except TypeError:
        raise SetaError(
            f"{kind.__name__} needs more than a message. Give seta.fault an instance of it."
        ) from None
