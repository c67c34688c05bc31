"""Turns what a person typed or passed into perturbations and severities."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from seta.errors import SetaError, suggest
from seta.kinds import RECORD, kind_of
from seta.perturbations.base import ALIASES, Perturbation, check_severity
from seta.perturbations.catalogue import PRESETS, built_in
from seta.perturbations.fit import check_fit, described
from seta.perturbations.recordings import recorded
from seta.perturbations.steps import chained, leaves, of_field, rebuilt
from seta.severity import Strength, parse_severities, read_severity
from seta.usercode.introspection import signature_of

__all__ = [
    "PRESETS",
    "Spec",
    "built_in",
    "chain",
    "check_fit",
    "defaults_for",
    "on",
    "resolve",
]

Spec = str | Perturbation | Callable[..., Any]
# Users often call a function of their own so, and then mean it in chains and on fields too.
_COMMON_NAMES = {"babble", "low_light", "opus", "perspective", "reverb", "shadow"}


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


class _Resolver:
    def __init__(self, backend: str, own: Iterable[Perturbation]) -> None:
        self.built_in = built_in(backend)
        wholes = [self.rebound(perturbation) for perturbation in own]
        # Their parts too, so that a pipeline's on("image", dusk) offers dusk@image:3 and dusk+fog.
        parts = [leaf for whole in wholes for leaf, _ in leaves(whole)]
        taken = {*self.built_in, *PRESETS, *ALIASES} - _COMMON_NAMES
        self.own = {one.name: one for one in parts if not one.built_in and one.name not in taken}
        # A pipeline's "fog:3" must not make "fog" mean that.
        self.own |= {one.name: one for one in wholes if not one.built_in}

    def rebound(self, perturbation: Perturbation) -> Perturbation:
        """With its built-in parts on this backend."""

        def on_backend(leaf: Perturbation, field: str) -> Perturbation:
            if leaf.built_in and leaf.name in self.built_in:
                return replace(self.built_in[leaf.name], severity=leaf.severity)
            return replace(leaf, built_in=False)

        return rebuilt(perturbation, on_backend)

    def expand(self, spec: Spec) -> list[Perturbation]:
        if not isinstance(spec, str) or spec in self.own:
            return [self.one(spec)]
        found = []
        for written in filter(str.strip, re.split("[,;]", spec)):
            name, *_ = re.split("[@:]", written)
            key = _key(name)
            is_own = self.owned(written) or self.owned(name) or "+" in written
            members = None if is_own else PRESETS.get(ALIASES.get(key, key))
            if members:
                found += [_qualified(self.built_in[one], written[len(name) :]) for one in members]
            else:
                found.append(self.one(written))
        return found

    def one(self, spec: Spec) -> Perturbation:
        if isinstance(spec, Perturbation):
            return self.rebound(spec)
        if not isinstance(spec, str):
            return self.function(spec)
        if own := self.owned(spec):
            return own
        if "+" in spec:
            return chained([self.one(link) for link in spec.split("+")])
        if qualifier := re.search(r":[^:@]*$", spec) or re.search("@.*", spec):
            return _qualified(self.one(spec[: qualifier.start()]), qualifier[0])
        key = ALIASES.get(_key(spec), _key(spec))
        if key in self.built_in:
            return self.built_in[key]
        if key in PRESETS:
            raise SetaError(f"'{key}' is a preset; name one of {', '.join(PRESETS[key])}.")
        if not key:
            raise SetaError("A perturbation's name is empty. A chain is written fog+jpeg.")
        known = [*self.own, *self.built_in, *PRESETS, *ALIASES]
        raise SetaError(f"There is no perturbation '{spec.strip()}'. {suggest(key, known)}")

    def owned(self, name: str) -> Perturbation | None:
        alike = (own for own in self.own.values() if _key(own.name) == _key(name))
        return self.own.get(name.strip()) or next(alike, None)

    def function(self, function: Callable[..., Any]) -> Perturbation:
        for known in (*self.own.values(), *self.built_in.values()):
            if known.apply == function:
                return known
        _check_signature(function)
        name = getattr(function, "__name__", "<lambda>")
        if name == "<lambda>":
            stem = _made_up_name(function)
            names = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
            taken = {*self.own, *self.built_in, *PRESETS}
            name = next(name for name in names if name not in taken)
        summary = (inspect.getdoc(getattr(function, "func", function)) or "").partition("\n")[0]
        perturbation = Perturbation(name, function, description=summary)
        if name not in self.built_in or name in _COMMON_NAMES:
            self.own.setdefault(name, perturbation)
        return perturbation


def _qualified(perturbation: Perturbation, qualifiers: str) -> Perturbation:
    """`qualifiers` is "@field", ":severity", both or nothing."""
    target, colon, severity = (part.strip() for part in qualifiers.partition(":"))
    if target:
        if not (field := target[1:].strip()):
            raise SetaError(f"'{perturbation.name}@' names no field. Write fog@image.")
        perturbation = of_field(field, perturbation)
    if not colon:
        return perturbation
    if (level := read_severity(severity)) is None:
        raise SetaError(
            f"'{perturbation.name}:{severity:.40}' has no severity above 0 and up to 5 after its "
            "colon. Write fog:3, fog:0.5, fog@image:3 or fog:1+jpeg:5."
        )
    return _at(perturbation, level)


def _at(perturbation: Perturbation, severity: float) -> Perturbation:
    if perturbation.severity and perturbation.spec == perturbation.name:
        raise SetaError(f"Each link of '{perturbation.name}' has its severity. Give it no other.")
    check_severity(perturbation, severity)
    return replace(perturbation, severity=severity)


def _entry(resolver: _Resolver, key: Spec, value: Any) -> list[Perturbation]:
    """An entry of a dict that is given as the perturbations."""
    if isinstance(key, str) and (isinstance(value, Perturbation) or callable(value)):
        return [replace(resolver.one(value), name=key, built_in=False)]
    if isinstance(value, str | list | tuple | range | set):
        return [_at(one, s) for one in resolver.expand(key) for s in parse_severities(value)]
    if value is not None:
        raise SetaError(
            f"perturbations= cannot use {value!r:.40} beside {key!r:.60}. Severities are a list, "
            "as in {'fog': [3]}. How often a condition occurs is told afterwards: "
            "run.advice(weights={'fog': 0.05})."
        )
    return resolver.expand(key)


def _check_signature(function: Any) -> None:
    if not callable(function):
        raise SetaError(
            f"A perturbation is a name or a function (sample, severity, rng), not {function!r:.60}."
        )
    library = type(function).__module__.partition(".")[0]
    if library in ("torchvision", "albumentations"):
        raise SetaError(
            f"Wrap {type(function).__name__} in seta.perturbations.from_{library}(...) to use it."
        )
    try:
        signature = signature_of(function)
    except ValueError:  # Some compiled functions have none.
        return
    try:
        signature.bind(None, 1, None)
    except TypeError:
        name = getattr(function, "__name__", None) or _made_up_name(function)
        raise SetaError(
            f"The perturbation '{name}' takes {signature}. It must take (sample, severity, rng)."
        ) from None


def _made_up_name(function: Any) -> str:
    """The same in every process, since the name seeds the perturbation."""
    if not isinstance(function, partial):
        name: str = getattr(function, "__name__", type(function).__name__)
        return "custom" if name == "<lambda>" else name
    simple = (str, int, float)
    parts = [str(value) for value in function.args if isinstance(value, simple)]
    parts += [f"{k}_{v}" for k, v in function.keywords.items() if isinstance(v, simple)]
    return re.sub(r"[^\w.]+", "_", "_".join([_made_up_name(function.func), *parts]))[:60]


def resolve(
    specs: Spec | Iterable[Spec], *, backend: str = "fast", own: Iterable[Perturbation] = ()
) -> list[Perturbation]:
    """Names, presets, chains, functions and Perturbations, in order and without repeats.

    `own` can be asked for by name, and come before built-in ones of that name.
    """
    resolver = _Resolver(backend, own)
    if isinstance(specs, Mapping):
        asked = [one for entry in specs.items() for one in _entry(resolver, *entry)]
    else:
        several = isinstance(specs, Iterable) and not isinstance(specs, str) and not callable(specs)
        listed: Any = specs if several else [specs]
        asked = [one for spec in listed for one in resolver.expand(spec)]
    by_name: dict[str, Perturbation] = {}
    for one in asked:
        if by_name.setdefault(one.name, one).apply != one.apply:
            raise SetaError(
                f"Two different perturbations are called '{one.name}'. Rename one, "
                "or pass seta.perturbations.Perturbation(name, function)."
            )
    if not asked:
        raise SetaError("No perturbation is given. Name at least one, or a preset such as 'quick'.")
    # "fog" holds "fog:3" only if the run has that severity, so both stay.
    return list({one.spec: one for one in asked}.values())


def chain(*specs: Spec, name: str | None = None) -> Perturbation:
    """One perturbation after another.

    Args:
        *specs: Names, functions or Perturbations. Each takes the condition's severity unless it
            has its own, as "fog:1" does. If all do, the chain is scored once, at the highest.
        name: What runs call the chain. By default its links' names, joined by +.

    Raises:
        SetaError: There is no link, a name is unknown, or the links suit different kinds of data.

    Example:
        >>> chain("fog:1", "jpeg:5").name
        'fog:1+jpeg_compression:5'
    """
    if not specs:
        raise SetaError('A chain needs steps, as in chain("fog", "jpeg_compression").')
    resolver = _Resolver("fast", ())
    return chained([resolver.one(spec) for spec in specs], name)


def on(field: str, perturbation: Spec) -> Perturbation:
    """A perturbation of one field of a record. The others stay as they are, and so does a None.

    Args:
        field: A dotted path through dicts, dataclasses and lists, such as "pages.0.scan".
        perturbation: A name, a function `(value, severity, rng)`, a chain or a recorded condition.

    Raises:
        SetaError: `field` is empty, or the perturbation's name is unknown.

    Example:
        >>> on("question", "typos").name
        'keyboard_typos@question'
    """
    if not isinstance(field, str) or not field.strip():
        raise SetaError(f'on() needs a field first, as in on("image", "fog"), not {field!r:.60}.')
    return of_field(field, _Resolver("fast", ()).one(perturbation))


def resolve_recorded(written: str) -> Perturbation:
    """From "night=PATH" or "night@image=PATH", as a run's settings have them."""
    target, _, path = written.partition("=")
    if not path:
        raise SetaError(f"'{written}' names no recorded samples. Write NAME=PATH.")
    name, at, field = target.partition("@")
    return _qualified(recorded(path, name=name), at + field)


def strength_of(condition: Any) -> Strength | None:
    """Of a run's stored condition. Runs before format 3 state none, but a built-in name does."""
    if condition.strength:
        with suppress(SetaError, TypeError, ValueError):  # The run may come from anywhere.
            return Strength(**json.loads(condition.strength))
    known = as_built_in(condition)
    return known.strength if known else None


def as_built_in(condition: Any) -> Perturbation | None:
    """The perturbation of a run's stored condition, unless it is the user's or a fault."""
    with suppress(SetaError, ValueError):
        [known] = resolve([condition.perturbation])
        if (known.family, known.built_in) == (condition.family, condition.built_in):
            return known
    return None


def defaults_for(value: Any, categories: Collection[str] = ()) -> list[str]:
    """The perturbations to use on samples like this one when none are named.

    `categories` are the fields whose texts name a category, which nobody mistypes.
    """
    found = []
    for path, part in (RECORD.leaves(value) or {"": value}).items():
        names = ["other_category"] if path in categories else PRESETS.get(kind_of(part).preset, ())
        found += [f"{name}@{path}" if path else name for name in names]
    if not found:
        raise SetaError(
            f"No built-in perturbation suits {described(value)}. "
            "Pass perturbations=[function], where the function takes (sample, severity, rng)."
        )
    return found
