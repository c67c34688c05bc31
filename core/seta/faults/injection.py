"""A fault at one component, and the intervention that puts it into a trace."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from seta.errors import SetaError
from seta.faults import outputs
from seta.faults.catalogue import FAULTS
from seta.faults.outputs import Unsuited
from seta.perturbations.base import Perturbation
from seta.severity import SEVERITIES
from seta.store.records import NOT_HIT, PERTURBATION_ERROR, UNSUITED
from seta.tracing.trace import (
    NOTHING,
    Delivery,
    Fault,
    Invocation,
    Job,
    Proceed,
    Result,
    Unscored,
    Value,
)
from seta.usercode.tracebacks import summarise, users_traceback, with_causes
from seta.values.copying import isolated
from seta.values.digest import combine
from seta.values.fields import field_at, with_field

_MARK = "_seta_injected"


@dataclass(frozen=True)
class Injection:
    """What a condition injects. `effect` is a name of `FAULTS`, an error, or a perturbation.

    `field` is the part of the output that it works on, and `under` perturbs the sample meanwhile.
    One that `is_optional` came from "all", and is left out where it does not suit.
    """

    component: str
    effect: str | Exception | Perturbation
    field: str = ""
    under: Perturbation | None = None
    is_optional: bool = False

    def __call__(self, sample: Any, severity: float, rng: np.random.Generator) -> Any:
        """As a condition's `apply`: the fault itself leaves the sample as it is."""
        return sample

    @property
    def kind(self) -> str:
        if isinstance(self.effect, Exception):
            return f"raises({type(self.effect).__name__})"
        return self.effect if isinstance(self.effect, str) else self.effect.name

    @property
    def name(self) -> str:
        return self._combined(f"{self.kind}@{self.component}") + self._path

    @property
    def label(self) -> str:
        """Its name without the component."""
        return self._combined(self.kind) + self._path

    @property
    def hits_items(self) -> bool:
        if isinstance(self.effect, str):
            return FAULTS[self.effect].hits_items
        return isinstance(self.effect, Perturbation)

    @property
    def needs_another_sample(self) -> bool:
        return isinstance(self.effect, str) and FAULTS[self.effect].needs_another_sample

    def does_the_same(self, other: "Injection") -> bool:
        mine, theirs = self.effect, other.effect
        if isinstance(mine, Perturbation) and isinstance(theirs, Perturbation):
            return mine.apply == theirs.apply
        return repr(mine) == repr(theirs)

    @property
    def _path(self) -> str:
        return f".{self.field}" if self.field else ""

    def _combined(self, text: str) -> str:
        return f"{self.under.spec}+{text}" if self.under else text


def injection_of(condition: Perturbation) -> Injection | None:
    return condition.apply if isinstance(condition.apply, Injection) else None


def of_the_sample(condition: Perturbation, severity: float) -> tuple[Perturbation, float]:
    """What a condition does to the sample: under a fault, fog is just what it is without."""
    if (injection := injection_of(condition)) and injection.under:
        return injection.under, injection.under.severity or severity
    return condition, severity


def was_injected(error: BaseException, outer: BaseException | None = None) -> bool:
    """Whether it is an injected error, or was raised because of one."""
    return any(vars(cause).get(_MARK) for cause in with_causes(error, outer))


@dataclass(eq=False)
class Injecting:
    """The intervention of one pair. `others` are the component's outputs on another sample.

    The component is called as ever, and its result is replaced on the way back.
    """

    injection: Injection
    severity: float
    seed: bytes
    others: Sequence[Value] = ()
    # Why a call that was due could not be hit.
    refusal: Unscored | None = None
    _true_outputs: dict[tuple[int, ...], Value] = field(default_factory=dict)

    def is_due(self, place: tuple[int, ...]) -> bool:
        """The calls that one severity hits are among those of the next."""
        share = self.severity / max(SEVERITIES)
        return self.injection.hits_items or bool(self._rng(place, b"hit").random() < share)

    def __call__(self, call: Invocation, proceed: Proceed) -> Job[Result]:
        result = yield from proceed(call)
        if call.component.name != self.injection.component or result.fault:
            return result
        self._true_outputs[call.place] = result.output
        if call.component.declared.form == "graph":
            # Its calls are made together: all get this far before any looks for the previous one.
            yield []
        if not self.is_due(call.place):
            return result
        if error := self._error():
            how = result.delivery
            delivery = Delivery(how.is_awaited, how.stream, how.promise, error)
            fault = Fault("raised", summarise(error))
            return replace(result, output=NOTHING, fault=fault, delivery=delivery, is_injected=True)
        try:
            output = self._faulty(result, call.place)
        except Unscored as refusal:
            self.refusal = refusal
            return result
        # What it did to its arguments stays done.
        delivery = replace(result.delivery, passed_on={})
        return replace(result, output=output, delivery=delivery, is_injected=True)

    def _error(self) -> Exception | None:
        effect = self.injection.effect
        if effect == "raises":
            effect = TimeoutError("timed out")
        if not isinstance(effect, Exception):
            return None
        # Each call gets its own, and many clients' errors cannot be made again from their `args`.
        error = type(effect).__new__(type(effect), *effect.args)
        try:
            error = copy.copy(effect)
        except TypeError:
            error.args = effect.args
        vars(error).update(vars(effect), **{_MARK: True})
        return error

    def _faulty(self, result: Result, place: tuple[int, ...]) -> Value:
        injection, whole = self.injection, result.output.obj
        try:
            if result.delivery.returns_nothing:
                raise Unsuited("nothing")
            part = self._changed(self._part(whole), place)
            return Value(with_field(whole, injection.field, part) if injection.field else part)
        except Unsuited as what:
            reason = f"'{injection.kind}' does not suit '{injection.component}', which gives {what}"
            raise Unscored(UNSUITED, reason) from None
        except Exception as error:
            cause = str(error) if isinstance(error, SetaError) else summarise(error)
            reason = f"The fault '{injection.name}' raised: {cause}"
            raise Unscored(PERTURBATION_ERROR, reason, users_traceback(error)) from error

    def _part(self, output: Any) -> Any:
        try:
            return field_at(output, self.injection.field) if self.injection.field else output
        except SetaError:
            raise Unsuited(f"no field '{self.injection.field}'") from None

    def _changed(self, output: Any, place: tuple[int, ...]) -> Any:
        effect, rng = self.injection.effect, self._rng(place, b"items")
        if effect in ("swapped", "stale"):
            return self._part(self._another(place))
        if output is None:
            raise Unsuited("None")
        if isinstance(effect, Perturbation):
            return outputs.perturbed(isolated(output), effect, self.severity, rng)
        if effect == "drops_items":
            return outputs.with_fewer_items(output, self.severity, rng)
        if effect == "adds_items":
            other = self._part(self._another(place))
            return outputs.with_more_items(output, other, self.severity, rng)
        return outputs.emptied(output) if effect == "empty" else outputs.cut_short(output)

    def _another(self, place: tuple[int, ...]) -> Any:
        """The previous output or, unless it is to be stale, the other sample's at this turn."""
        earlier = sorted(one for one in self._true_outputs if one < place)
        is_stale = self.injection.effect == "stale"
        if is_stale and earlier:
            return self._true_outputs[earlier[-1]].obj
        if not self.others:
            raise Unscored(NOT_HIT, f"No other sample's output of '{self.injection.component}'")
        return self.others[-1 if is_stale else len(earlier) % len(self.others)].obj

    def _rng(self, place: tuple[int, ...], purpose: bytes) -> np.random.Generator:
        key = combine(self.seed, self.injection.name.encode(), repr(place).encode(), purpose)
        return np.random.Generator(np.random.PCG64(int.from_bytes(key)))
