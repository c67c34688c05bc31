"""Which components differ between two versions, and the pipeline for each mix of them."""

import inspect
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from seta.analysis.phrasing import listed
from seta.errors import SetaError
from seta.execution.reuse.dependencies import code_of_component, own_packages
from seta.pipelines.code_digest import CodeDigest, code_digest, file_digest
from seta.pipelines.component import Attribute, Declaration, Function, Replacement
from seta.pipelines.definition import Pipeline, submodule_of
from seta.pipelines.plan import Plan, make_plan
from seta.pipelines.replacements import CALLING, replaced

# How a component is judged goes with its code, whose form of output it knows.
_JUDGING = ("relations", "correct", "truth", "validate", "essence")


class Versions:
    """`changed` are the components of both versions that differ, in the new one's running order.

    One that only a single version has is part of whatever reads or calls it.
    """

    def __init__(self, old: Pipeline, new: Pipeline) -> None:
        self.old, self.new = _with_common_outputs(old, new)
        plans = make_plan(self.old), make_plan(self.new)
        self.main = plans[0].graph.main
        self._shared = [
            name
            for name in plans[1].components
            if all(
                name in plan.components and _is_movable(plan.components[name].declared)
                for plan in plans
            )
        ]
        self.changed = [name for name in self._shared if self._differs(name, plans)]
        self._share_stubs(plans)
        self.notes = [
            f"The correct= of {info.name} differs too, and its effect includes that."
            for info in plans[1].graph.components
            if info.output and len({_label_check(plan, info.name) for plan in plans}) > 1
        ]

    def mix(self, names: Collection[str]) -> Pipeline:
        """The old version, with the new one's code for these components."""
        if not names or len(names) == len(self.changed):
            return self.new if names else self.old
        base, other = (self.new, self.old) if self.main in names else (self.old, self.new)
        borrowed = [one for one in self.changed if (one in names) != (base is self.new)]
        changes = [_replacement(other._declarations[name], other) for name in borrowed]
        # Borrowed code would call its own version of a watched part, unless that is replaced too.
        kept = [base._declarations[name] for name in self.changed if name not in borrowed]
        changes += [
            _replacement(one)
            for one in kept
            if one.form == "watched" and not (one.attribute or one.is_found)
        ]
        mixed = replaced(base, changes)
        for name in mixed._declarations.keys() & set(borrowed):
            judging = {key: getattr(other._declarations[name], key) for key in _JUDGING}
            mixed._declarations[name] = replace(mixed._declarations[name], **judging)
        mixed._resources = other._resources | mixed._resources
        mixed._versions = other._versions | mixed._versions
        return mixed

    def _share_stubs(self, plans: tuple[Plan, Plan]) -> None:
        """What either version stubs must not really run in the other, or in a mix."""
        names = [
            {f"{one.__qualname__}()" for stub in plan.pipeline._stubs for one, _ in stub.functions}
            for plan in plans
        ]
        for plan, which, lacking in zip(
            plans, ("old", "new"), (names[1] - names[0], names[0] - names[1]), strict=True
        ):
            reached = (self._digest(plan, name).hints for name in plan.components if lacking)
            if called := sorted({name for hints in reached for name in lacking & hints.keys()}):
                raise SetaError(
                    f"The {which} version would really call {listed(called)}, which the other "
                    "stubs. Stub it in both."
                )
        old, new = self.old._stubs, self.new._stubs
        self.old._stubs, self.new._stubs = new + old, old + new

    def _differs(self, name: str, plans: tuple[Plan, Plan]) -> bool:
        before, after = (self._digest(plan, name) for plan in plans)
        if before.total != after.total:
            return True
        if _contents(before) != _contents(after):
            files = sorted({Path(path).name for path in before.files ^ after.files})
            raise SetaError(
                f"Each version has its own {listed(files)}, but {name} would open the one in the "
                "working folder in both. Open it by Path(__file__).parent."
            )
        # What cannot be looked into may differ, and the mixes will show whether it matters.
        both = [plan.components[name].declared for plan in plans]
        functions = [one.found_code or one.function for one in both]
        return bool(before.opaque) and functions[0] != functions[1]

    def _digest(self, plan: Plan, name: str) -> CodeDigest:
        declared = plan.pipeline._declarations[name]
        roots = [*code_of_component(plan, name), *(getattr(declared, key) for key in CALLING)]
        roots.append(declared.found_code)
        if plan.graph.components[plan.graph.index(name)].output:
            roots.append(declared.correct)
        if name == self.main:
            watched = (one.attribute for one in plan.pipeline._declarations.values())
            roots += [one.owner for one in watched if one and isinstance(one.owner, type)]
        return code_digest(roots, own_packages(plan), without=self._shared)


def _contents(code: CodeDigest) -> set[str | None]:
    return set(map(file_digest, code.files))


def _label_check(plan: Plan, name: str) -> str:
    return code_digest([plan.components[name].declared.correct], own_packages(plan)).total


def _is_movable(declared: Declaration) -> bool:
    """A method that is watched on its class goes with the main function, which has the objects."""
    if declared.is_found:
        return declared.found_code is not None
    return not (declared.attribute and isinstance(declared.attribute.owner, type))


def _with_common_outputs(old: Pipeline, new: Pipeline) -> list[Pipeline]:
    """Copies whose final answers have the same names, and a `correct=` if either has one."""
    graphs = [make_plan(one).graph for one in (old, new)]
    if bool(graphs[0].main) != bool(graphs[1].main):
        raise SetaError(
            "One version is a graph and the other plain code, so their parts cannot be mixed. "
            "Run each, and use seta compare."
        )
    outputs = [[one.name for one in graph.components if one.output] for graph in graphs]
    copies = [replaced(old, []), replaced(new, [])]
    lone = [sorted(set(own) - set(other)) for own, other in (outputs, outputs[::-1])]
    if graphs[0].main != graphs[1].main:
        lone = [[str(graph.main)] for graph in graphs]
    if any(lone):
        is_read = any(
            set(own) & set(one.reads)
            for own, graph in zip(lone, graphs, strict=True)
            for one in graph.components
        )
        if is_read or [len(own) for own in lone] != [1, 1]:
            raise SetaError(
                f"The old version answers with {listed(outputs[0])} and the new one with "
                f"{listed(outputs[1])}. Give both the same outputs."
            )
        common = f"{lone[0][0]}/{lone[1][0]}"
        for copy, [name] in zip(copies, lone, strict=True):
            copy._declarations[common] = replace(copy._declarations.pop(name), name=common)
    for name in (one.name for one in make_plan(copies[0]).graph.components if one.output):
        first, second = (copy._declarations[name].correct for copy in copies)
        for copy in copies:
            declared = copy._declarations[name]
            copy._declarations[name] = replace(
                declared, correct=declared.correct or first or second
            )
    return copies


def _replacement(declared: Declaration, origin: Pipeline | None = None) -> Replacement:
    function = _calling(declared.attribute) if declared.attribute else declared.function
    return Replacement(declared.name, declared.found_code or function, declared.version, origin)


def _calling(attribute: Attribute) -> Function:
    """A function that calls the attribute. An owner that is a resource is handed to it by name."""
    owner, name, submodule = attribute

    def call(*args: Any, **kwargs: Any) -> Any:
        found = kwargs.pop(owner) if isinstance(owner, str) else owner
        found = found if submodule is None else submodule_of(found, submodule)
        return getattr(found, name)(*args, **kwargs)

    if isinstance(owner, str):
        resource = inspect.Parameter(owner, inspect.Parameter.KEYWORD_ONLY)
        vars(call)["__signature__"] = inspect.Signature([resource])
    return call
