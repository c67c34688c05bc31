"""A set of pairs, named by filters that fit in a link."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from seta.analysis.groups.patterns import Pattern
from seta.analysis.held_back import HELD_BACK_CHOICES
from seta.analysis.phrasing import listed
from seta.analysis.triage import slices
from seta.errors import SetaError, suggest
from seta.pipelines.graph import Graph
from seta.severity import read_severity
from seta.store.records import ENDINGS, FAILURE_CLASSES

OUTCOMES = ("failed", "passed", "masked", "all")
ORIGINS = {
    "own": "the error is its own",
    "inherited": "the error is inherited",
    "alone": "violates with every other component hardened",
    "first": "goes wrong first",
}
# Ways to be out of spec besides breaking a relation.
EVENTS = {"missing": "a call is missing", "extra": "a call is extra", "raised": "a call raised"}
CLASS_NAMES = dict(
    zip(
        FAILURE_CLASSES,
        ("omission", "commission", "coarse value", "subtle value", "late"),
        strict=True,
    )
)
_EFFECTS = {"repaired": "repaired", "broken": "newly failing", "remaining": "failing"}
_CHOICES: dict[str, Iterable[str]] = {
    "outcome": OUTCOMES,
    "origin": ORIGINS,
    "failure_class": CLASS_NAMES,
    "effect": _EFFECTS,
    "change": ("fixed", "broken"),
    "among": HELD_BACK_CHOICES,
    "wrong": ("clean", "perturbed"),
    "ending": (*ENDINGS, "any"),
}
# Each filter that means nothing without another.
_NEEDS = {
    "effect": "hardened",
    "passed_on": "edge",
    "change": "baseline",
    "wrong": "called",
    "fault": "ending",
}

# The components that a router calls; None stands for any.
Route = tuple[str, ...] | None


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The pairs that meet every filter given.

    `relation`, `origin` and `failure_class` are asked of `component`, or else of any one component.
    `wrong` is the trace in which the sample's label contradicts a call of `called`.
    `effect` and `change` say themselves whether a pair fails, so they set `outcome` to "all".
    They say it by the run's own thresholds, and so drop `thresholds`.
    `edge` is the pairs where upstream violates and downstream is active. `flow` is (router or
    None, clean route, perturbed route). `thresholds` maps columns of `graph.criteria` to values.
    `clean_error` is one pair of each sample whose clean answer that component's truth mends.
    With an `ending`, these are the pairs with an injected `fault`, and without it the others.
    `among` says which samples a `change` is counted on, if not those that Compare picks itself.
    `group` is a failure group's token. With a `slice` of items, its errors are on those items.
    `harmed_by` and `helped_by` name an effect of the change that this run explains.
    """

    outcome: str = "failed"
    component: str | None = None
    called: str | None = None
    wrong: str | None = None
    relation: str | None = None
    origin: str | None = None
    failure_class: str | None = None
    perturbation: str | Iterable[str] | None = None
    severity: float | Iterable[float] | None = None
    label: str | None = None
    sample: int | None = None
    tag: str | None = None
    blamed: str | Iterable[str] | None = None
    hardened: Iterable[str] | None = None
    effect: str | None = None
    cut_set: Iterable[str] | None = None
    event: str | None = None
    edge: tuple[str, str] | None = None
    passed_on: bool | None = None
    flow: tuple[str | None, Route, Route] | None = None
    thresholds: Mapping[int, float] | None = None
    slice: str | None = None
    group: str | None = None
    baseline: str | None = None
    change: str | None = None
    among: str | None = None
    harmed_by: str | None = None
    helped_by: str | None = None
    clean_error: str | None = None
    ending: str | None = None
    fault: str | None = None

    def __post_init__(self) -> None:
        for name, (tidy, _, _) in _FORMS.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, tidy(value))
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in choices:
                raise SetaError(f"There is no {name} '{value}'. {suggest(str(value), choices)}")
        if self.hardened and not self.effect:
            object.__setattr__(self, "effect", "remaining")
        if self.effect == "remaining" and not self.hardened:
            object.__setattr__(self, "effect", None)
        if not self.change:
            object.__setattr__(self, "baseline", None)
            object.__setattr__(self, "among", None)
        for name, needed in _NEEDS.items():
            if getattr(self, name) is not None and getattr(self, needed) is None:
                raise SetaError(f"The filter '{name}' needs '{needed}' too. Add it, or drop both.")
        is_explained = self.harmed_by or self.helped_by
        if self.effect or self.change or self.clean_error or self.ending or is_explained:
            object.__setattr__(self, "outcome", "all")
            object.__setattr__(self, "thresholds", None)

    def to_params(self) -> dict[str, str]:
        return {
            field.name: _FORMS.get(field.name, _TEXT)[1](value)
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        }

    @classmethod
    def from_params(cls, params: Mapping[str, str]) -> Self:
        """Parameters that are not filters are left alone."""
        values = {}
        for name in FILTERS:
            if text := params.get(name):
                tidy, _, read = _FORMS.get(name, _TEXT)
                try:
                    values[name] = tidy(read(text))
                except (ValueError, TypeError, LookupError, RecursionError, csv.Error):
                    raise SetaError(
                        f"The filter {name}={text:.80} cannot be read. Copy the whole link again."
                    ) from None
        return cls(**values)

    def without(self, name: str) -> Self:
        """Also drops the filters that need this one."""
        dropped = {name, *(other for other, needed in _NEEDS.items() if needed == name)}
        dropped |= {"hardened"} if name == "effect" else set()
        return self.from_params({k: v for k, v in self.to_params().items() if k not in dropped})

    def describe(self, graph: Graph | None = None) -> list[str]:
        return list(self.phrases(graph).values())

    def phrases(self, graph: Graph | None = None) -> dict[str, str]:
        """Each active filter in plain words, under the name that `without` takes."""
        phrases = {"outcome": f"{self.outcome} pairs"}
        for name, phrase in _PHRASES.items():
            if (value := getattr(self, name)) is not None:
                phrases[name] = phrase(self, value)
        if self.thresholds:
            criteria = dict(enumerate(graph.criteria if graph else ()))
            moved = [
                f"{criteria[i][0]}'s {criteria[i][1].name} at {value:g}"
                if i in criteria
                else f"threshold {i} at {value:g}"
                for i, value in self.thresholds.items()
            ]
            phrases["thresholds"] = f"scored again with {listed(moved)}"
        return phrases


FILTERS = tuple(field.name for field in fields(Selection))


def _several(kind: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def tidy(value: Any) -> Any:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(kind, value if several else [value])) or None

    return tidy


def _one_or_several(kind: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def tidy(value: Any) -> Any:
        values = _several(kind)(value)
        return values[0] if values and len(values) == 1 else values

    return tidy


def _joined(value: Any) -> str:
    """Names may hold commas themselves."""
    line = io.StringIO()
    csv.writer(line).writerow(_several(str)(value))
    return line.getvalue().removesuffix("\r\n")


def _split(text: str) -> list[str]:
    return next(csv.reader([text]))


def _severity(value: Any) -> float:
    """A whole number out of range passes, to be refused as one that the run lacks."""
    return read_severity(value) or int(str(value))


def _edge(value: Any) -> tuple[str, str]:
    upstream, downstream = value
    return str(upstream), str(downstream)


def _flow(value: Any) -> tuple[str | None, Route, Route]:
    router, *routes = value
    before, after = (None if route is None else _several(str)(route) or () for route in routes)
    return None if router is None else str(router), before, after


def _thresholds(value: Any) -> dict[int, float] | None:
    moved = {int(column): float(limit) for column, limit in dict(value).items()}
    if any(limit != limit for limit in moved.values()):
        raise ValueError("A threshold is NaN")
    return dict(sorted(moved.items())) or None


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _route(route: Route) -> str:
    return "anything" if route is None else " + ".join(route) or "nothing"


def _either(value: Any) -> str:
    return listed(_several(str)(value), "or")


# How a value is tidied, written in a link, and read from one.
_Form = tuple[Callable[[Any], Any], Callable[[Any], str], Callable[[str], Any]]
_TEXT: _Form = (str, str, str)
_FORMS: dict[str, _Form] = {
    "perturbation": (_one_or_several(str), _joined, _split),
    "severity": (_one_or_several(_severity), _joined, _split),
    "label": _TEXT,
    "sample": (int, str, str),
    "blamed": (_one_or_several(str), _joined, _split),
    "hardened": (_several(str), _joined, _split),
    "cut_set": (_several(str), _joined, _split),
    "edge": (_edge, _joined, _split),
    "passed_on": (bool, _json, {"true": True, "false": False}.__getitem__),
    "flow": (_flow, _json, json.loads),
    "thresholds": (_thresholds, _json, json.loads),
}
_PASSED_ON = {None: "reaches", True: "is passed on by", False: "stops at"}
_PHRASES: dict[str, Callable[[Selection, Any], str]] = {
    "component": lambda s, v: f"component {v}" if s.origin else f"{v} is out of spec",
    "called": lambda _, v: f"{v} is called",
    "wrong": lambda s, v: f"{s.called} is wrong on the {v} sample",
    "relation": lambda _, v: EVENTS.get(v, f"breaks the relation '{v}'"),
    "origin": lambda _, v: ORIGINS[v],
    "failure_class": lambda _, v: f"failure class {CLASS_NAMES[v]}",
    "perturbation": lambda _, v: f"under {_either(v)}",
    "severity": lambda _, v: f"severity {_either(v)}",
    "label": lambda _, v: f"label {v}",
    "sample": lambda _, v: f"sample number {v}",
    "tag": lambda _, v: f"tagged {v}",
    "blamed": lambda _, v: f"{_either(v)} has a causal share",
    "hardened": lambda s, v: f"{_EFFECTS[s.effect or '']} with {listed(v)} hardened",
    "cut_set": lambda _, v: f"cut set {' + '.join(v)}",
    "event": lambda _, v: f"fault-tree event {v}",
    "edge": lambda s, v: f"an error of {v[0]} {_PASSED_ON[s.passed_on]} {v[1]}",
    "flow": lambda _, v: f"{v[0] or 'the pipeline'} routes {_route(v[1])} → {_route(v[2])}",
    "clean_error": lambda _, v: f"the clean answer is wrong, and the right output of {v} mends it",
    "ending": lambda _, v: "with an injected fault" + f" that ended {v}" * (v != "any"),
    "fault": lambda _, v: f"fault {v}",
    "group": lambda _, v: Pattern.from_token(v).title,
    "slice": lambda _, v: slices.describe(v),
    "baseline": lambda s, v: f"{s.change} since run {v}",
    "harmed_by": lambda _, v: f"worse for the change: {v}",
    "helped_by": lambda _, v: f"better for the change: {v}",
    "among": lambda _, v: f"among {v} samples",
}
