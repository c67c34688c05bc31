"""Lists what programs and links can reach. A release keeps it: `surface.py > VERSION.json`."""

import dis
import inspect
import json
import os
import re
import sys
import tempfile
import typing
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import streamlit as st
import typer
from streamlit.testing.v1 import AppTest

import seta
import seta_dash
from seta_dash.cli import app
from seta_dash.widgets.navigation import VIEWS

PACKAGES = [
    "seta",
    "seta.adapters",
    "seta.data",
    "seta.faulttree",
    "seta.geometry",
    "seta.handover",
    "seta.perturbations",
    "seta.perturbations.corruptions",
    "seta.relations",
    "seta_samples",
    "seta_samples.rail",
]
DOCUMENTED = ["seta_samples.rail.scenes.Scenes"]
PROTOCOLS = {"__bool__", "__call__", "__getitem__", "__iter__", "__len__"}
TABLES = ["attribution", "causes", "component_rates", "cut_sets", "pairs", "calls", "set_aside"]
TABLES += ["interactions", "suggest_thresholds"]
# The solver's working state, and a method whose argument no public function gives.
INTERNAL = {"Logic", "Selection.rows"}
ADDRESSES = [
    "runs",
    "new?like=absent",
    "attribution?evidence=graph",
    "attribution?evidence=heat",
    "severity?curves=crossings",
    "routing",
    "triage",
    "triage?pair={pair}",
    "what-if",
    "fault-tree",
    "compare",
    "compare?against={other}",
    "share",
]


def find(path):
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def parameters(function):
    """Each one's name, kind and default. Of a default that is no literal, only that it has one."""
    plain = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, str | int | float | None):
            default = ...
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            options = typing.get_args(parameter.annotation)[0].__annotations__
            plain += [inspect.Parameter(o, parameter.KEYWORD_ONLY, default=...) for o in options]
        else:
            plain.append(parameter.replace(annotation=parameter.empty, default=default))
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in plain]


def classes_in(annotation, module):
    """Our classes that an annotation names, through aliases and imports made for type checkers."""
    if isinstance(annotation, str):
        names = {}
        for name, loaded in list(sys.modules.items()):
            if name.startswith("seta"):
                names |= vars(loaded)
        names |= vars(sys.modules[module])
        parts = [names.get(word) for word in re.findall(r"\w+", annotation)]
        parts = [part for part in parts if not isinstance(part, str)]
    elif inspect.isclass(annotation) and not typing.get_args(annotation):
        is_ours = annotation.__module__.startswith("seta") and annotation.__name__ not in INTERNAL
        return [annotation] if is_ours else []
    else:
        parts = typing.get_args(annotation)
    return list(dict.fromkeys(found for part in parts for found in classes_in(part, module)))


def returned(function):
    return classes_in(inspect.signature(function).return_annotation, function.__module__)


@cache
def members(owner):
    """Each public member's parameters (None for a field), and our classes that it gives."""
    found = {}
    for base in reversed(owner.__mro__):
        if not base.__module__.startswith("seta"):
            continue
        hints = dict(inspect.get_annotations(base))
        if inspect.isfunction(made := vars(base).get("__init__")):
            stored = [i.argval for i in dis.get_instructions(made) if i.opname == "STORE_ATTR"]
            hints = {name: made.__annotations__.get(name) for name in stored} | hints
        found |= {name: (None, classes_in(hint, base.__module__)) for name, hint in hints.items()}
        for name, member in vars(base).items():
            if name.startswith("_") and name not in PROTOCOLS:
                continue
            if f"{base.__name__}.{name}" in INTERNAL:
                continue
            if isinstance(member, property | cached_property):
                found[name] = None, returned(getattr(member, "fget", None) or member.func)
            elif name not in hints and inspect.isroutine(member):
                found[name] = parameters(getattr(owner, name)), returned(getattr(owner, name))
            else:
                found.setdefault(name, (None, []))
    return {k: v for k, v in found.items() if not k.startswith("_") or k in PROTOCOLS}


def exported(path):
    thing = find(path)
    if inspect.isclass(thing):
        has_own = inspect.isfunction(thing.__init__) or issubclass(thing, tuple)
        return parameters(thing) if has_own else None, [thing]
    if inspect.isfunction(thing):
        return parameters(thing), returned(thing)
    values = thing.values() if isinstance(thing, dict) else [thing]
    return None, list(dict.fromkeys(c for v in values for c in classes_in(type(v), "seta")))


def flags():
    """For each command, its options, and its arguments by their place."""
    root = typer.main.get_command(app)
    found = {}
    for name, command in {"": root, **root.commands}.items():
        options = [p for p in command.params if p.param_type_name == "option"]
        found[f"seta {name}".strip()] = [
            *(flag for p in options for flag in (*p.opts, *p.secondary_opts)),
            *(f"argument {n + 1}" for n in range(len(command.params) - len(options))),
        ]
    return found


def small_run(workspace):
    pipeline = seta.Pipeline("halves", source="x", repeats=2)
    close = [seta.relations.close(abs=0.5)]

    @pipeline.component(relations=close, correct=lambda output, label: output == label // 2)
    def half(x):
        return x // 2

    @pipeline.component(relations=close, when=lambda half: half % 2)
    def odd(half):
        return half

    def step(sample, severity, rng):
        return sample + severity

    samples = [seta.Sample(n, label=n) for n in range(6)]
    return seta.run(pipeline, samples, [step], [1, 2], workspace=workspace)


def columns(run):
    return {name: list(getattr(run, name)().columns) for name in TABLES}


def parameters_read(run, addresses):
    """The query parameters that each page asks for while it draws `run`, beside an earlier one."""
    other = small_run(run.path.parent).path.stem
    script = Path(seta_dash.__file__).parent / "app" / "streamlit_app.py"
    pairs, proxy, found = run.pairs(), type(st.query_params), {}
    with (
        mock.patch.dict(os.environ, SETA_WORKSPACE=str(run.path.parent)),
        mock.patch("seta_dash.hosting.access.is_local", return_value=True),
        # AppTest's own cookies are a mock that has every key.
        mock.patch.object(type(st.context), "cookies", {}),
        mock.patch.object(proxy, "get", autospec=True, side_effect=proxy.get) as get,
    ):
        site = AppTest.from_file(script, default_timeout=120).run()
        for address in addresses:
            url = urlsplit(address.format(pair=pairs.pair[pairs.failed].iloc[0], other=other))
            site.switch_page({view.name: view.script for view in VIEWS}[url.path])
            site.query_params = {"run": run.path.stem, **dict(parse_qsl(url.query))}
            get.reset_mock()
            assert not site.run().exception, site.exception[0].stack_trace
            found[address] = sorted({call.args[1] for call in get.call_args_list})
    return found


def listing():
    paths = [f"{p}.{name}" for p in PACKAGES for name in import_module(p).__all__] + DOCUMENTED
    paths += [f"seta.limits.{name}" for name in vars(seta.limits) if re.match("[A-Z]", name)]
    classes = {}

    def entry(taken, given):
        for owner in given:
            if (name := f"{owner.__module__}.{owner.__name__}") not in classes:
                classes[name] = {}
                classes[name] = {key: entry(*member) for key, member in members(owner).items()}
        return [taken, [f"{owner.__module__}.{owner.__name__}" for owner in given]]

    names = {path: entry(*exported(path)) for path in paths}
    with tempfile.TemporaryDirectory() as workspace:
        run = small_run(workspace)
        return {
            "names": names,
            "classes": classes,
            "flags": flags(),
            "columns": columns(run),
            "pages": parameters_read(run, ADDRESSES),
        }


if __name__ == "__main__":
    # One entry to a line, so that the file can be searched.
    print(re.sub(r'("[^"]+": )', r"\n\1", json.dumps(listing())).replace(" \n", "\n"))
