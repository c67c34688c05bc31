"""Where fault trees come from: a run's measurements, its roles, or a file."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from seta import SetaError
from seta.analysis import Advice, Results, Suspect, counted, listed
from seta.faulttree import (
    FAILURE_CLASSES,
    Calibration,
    FailureModel,
    FaultTree,
    Solution,
    calibrate,
    class_code,
    read_architecture,
    read_openpsa,
    synthesise,
)

Trees = dict[str, FaultTree]
MOST_BYTES = 10_000_000
PLACEHOLDERS = (
    "Placeholders, not measurements.",
    "These trees follow from the components' roles, with default probabilities. They show how "
    "failures can travel, and not how often this pipeline fails.",
)


@dataclass(frozen=True)
class Study:
    """One tree for each of `classes`. An Open-PSA file has a single one, named by its top gate.

    A measured one has the `advice` on the same pairs, and the run's `suspects`.
    """

    source: Calibration | FailureModel | FaultTree
    advice: Advice | None = None
    suspects: Sequence[Suspect] = ()

    @property
    def calibration(self) -> Calibration | None:
        return self.source if isinstance(self.source, Calibration) else None

    @property
    def model(self) -> FailureModel | None:
        if isinstance(self.source, FaultTree):
            return None
        return self.source.model if isinstance(self.source, Calibration) else self.source

    @property
    def name(self) -> str:
        return (self.source.model if isinstance(self.source, Calibration) else self.source).name

    @cached_property
    def classes(self) -> list[str]:
        if isinstance(self.source, FaultTree):
            return [self.source.top]
        if isinstance(self.source, Calibration):
            return self.source.classes
        return list(self.source.trees())

    def tree(self, code: str, edits: Mapping[str, float] | None = None) -> FaultTree:
        """With those of the `edits` that concern it."""
        tree = self.source if isinstance(self.source, FaultTree) else self.source.tree(code)
        return tree.override({name: p for name, p in (edits or {}).items() if name in tree.events})

    def trees(self, edits: Mapping[str, float] | None = None) -> Trees:
        return {code: self.tree(code, edits) for code in self.classes}

    def overridden(self, edits: Mapping[str, float], code: str | None = None) -> Trees:
        """One class's tree, or else all, observed or not. An edit of no event is refused."""
        whole = self.source.model if isinstance(self.source, Calibration) else self.source
        if isinstance(whole, FaultTree):
            return {whole.top: whole.override(edits)}
        model = whole.override(edits)
        return model.trees() if code is None else {class_code(code): model.tree(code)}

    @property
    def is_pooled(self) -> bool:
        """Whether a tree's top probability is another figure than the prediction."""
        return self.calibration is not None and len(self.calibration.conditions) > 1

    def pooling_note(self, code: str) -> str:
        """Why the top event is, or is not, the predicted rate."""
        if self.calibration is None:
            return ""
        found = self.calibration.prediction(code)
        note = "With one condition, the unedited top event is the predicted rate."
        if self.is_pooled:
            note = (
                f"The top event can differ from the prediction ({found.predicted:.1%}). The tree "
                f"pools each rate over {counted(len(self.calibration.conditions), 'condition')}, "
                "while the prediction solves each condition apart."
            )
        if code in FAILURE_CLASSES:
            note += (
                f" Class {code} was observed on {found.observed:.1%} of pairs. The tree of a "
                "single class is approximate, so judge by that of any class."
            )
        return note


def study_run(
    results: Results, failure: str, perturbation: Any = None, severity: Any = None
) -> Study:
    table = results.table.where(perturbation, severity)
    calibration = calibrate(results, failure=failure, perturbation=perturbation, severity=severity)
    return Study(calibration, results.advice(failure, table), results.under(failure).suspects)


def read_study(path: Path, *, top: str | None = None, unroll: int | None = None) -> Study:
    """An Open-PSA file (.xml), in which `top` is the gate to solve, or else an architecture."""
    if path.suffix.lower() == ".xml":
        return Study(read_openpsa(path, top=top))
    design = read_architecture(path)
    return Study(synthesise(design if unroll is None else replace(design, unroll=unroll)))


def study_upload(name: str, content: bytes, top: str | None = None) -> Study:
    name = PurePosixPath(name.replace("\\", "/").replace("\0", "")).name
    suffix = PurePosixPath(name).suffix.lower()
    if suffix not in (".toml", ".xml"):
        raise SetaError(f"Cannot read {name}. Give an architecture .toml or an Open-PSA .xml.")
    if len(content) > MOST_BYTES:
        raise SetaError(f"{name} is over {MOST_BYTES // 10**6} MB. Solve it with 'seta tree'.")
    with tempfile.TemporaryDirectory() as folder:
        # Under its own name, which the readers put in their messages.
        path = Path(folder, name)
        try:
            path.write_bytes(content)
        except OSError as error:
            raise SetaError(f"Cannot save {name}: {error.strerror}. Rename the file.") from error
        return read_study(path, top=top)


def plain_reading(solution: Solution) -> str:
    """What a tree says, in one sentence with no probability in it."""
    likeliest = next(iter(solution.cut_sets(limit=1)), None)
    if likeliest is None:
        return "No combination of events leads to this failure."
    if not likeliest.events:
        return "This failure happens whatever the events do."
    way = listed(likeliest.events) + (" together" if len(likeliest.events) > 1 else " alone")
    if solution.cut_set_count == 1:
        return f"The one way to this failure is {way}."
    return f"Of {solution.cut_set_count:,} ways to this failure, the likeliest is {way}."


def class_title(code: str) -> str:
    return f"{FAILURE_CLASSES[code].capitalize()} ({code})" if code != "any" else "Any class"


def chance(probability: float) -> str:
    """A tree's figures are written as fractions, so that none is taken for a rate of the run."""
    text = f"{probability:.3g}"
    return ">0.999" if text == "1" and probability < 1 - 1e-12 else text
