"""Solved fault trees as tables, text and JSON, for `seta tree`."""

import math
from typing import Any

import pandas as pd

from seta import SetaError, faulttree
from seta.faulttree import FaultTree
from seta_dash.charts.blame import cut_set_names, stretch_note
from seta_dash.charts.tree_study import Study, Trees


def main_tree(trees: Trees) -> FaultTree:
    if len(trees) == 1 or "any" in trees:
        return next(iter(trees.values()))
    choices = ", ".join(trees) or "O, C, VC, VS, E, L"
    raise SetaError(f"There is one tree for each failure class. Choose with --class: {choices}.")


def tree_table(study: Study, trees: Trees, table: str, limit: int) -> pd.DataFrame:
    calibration = study.calibration
    match table:
        case "summary":
            return faulttree.summary_table(trees)
        case "fmea":
            return faulttree.fmea_table(trees)
        case "events":
            return faulttree.event_table(
                {n: e for t in trees.values() for n, e in t.events.items()}
            )
        case "cut-sets":
            return faulttree.cut_set_table(faulttree.solve(main_tree(trees)), limit=limit)
        case "importance":
            return faulttree.solve(main_tree(trees)).importance()
        case "local" if study.model:
            local = faulttree.local_table(study.model)
            return local[local["failure_class"].isin(list(trees))]
        case "conditions" if calibration:
            return calibration.by_condition(next(iter(trees), "any"))
        case "rates" if calibration:
            return calibration.rates()
        case "dependence" if calibration:
            return calibration.dependence()
    needs = "an architecture or a run" if table == "local" else "a run's measured rates"
    raise SetaError(f"The {table} table needs {needs}. Choose another, such as fmea.")


def tree_json(study: Study, trees: Trees) -> dict[str, Any]:
    solutions = {code: faulttree.solve(each) for code, each in trees.items()}
    if study.model is None:
        [only] = solutions.values()
        return {"probability": only.probability, "cut_sets": only.cut_set_count}
    results: dict[str, Any] = {"name": study.name}
    results["classes"] = {
        code: {
            "probability": solution.probability,
            "cut_sets": solution.cut_set_count,
            "bounds": solution.bounds,
            "single_points": solution.single_points,
            "evidence": solution.tree.evidence,
        }
        for code, solution in solutions.items()
    }
    if calibration := study.calibration:
        results["predictions"] = as_records(calibration.by_class())
        results["dependence"] = as_records(calibration.dependence())
        results["verdict"] = calibration.verdict
    if study.advice:
        results["advice"] = study.advice.summary
    return results


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index(drop=frame.index.name is None)


def as_records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """JSON has no infinity and no NaN, so both become null."""
    return [
        {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}
        for row in _flat(frame).to_dict("records")
    ]


def as_text(frame: pd.DataFrame) -> str:
    if frame.empty:
        return "(none)"
    return _flat(frame).to_string(index=False, float_format=lambda number: f"{number:.6g}")


def tree_text(study: Study, trees: Trees, limit: int) -> str:
    parts, summary = [study.name], faulttree.summary_table(trees)
    if study.advice:
        parts.append(f"{study.advice.summary} {stretch_note(study.suspects)}".rstrip())
    if calibration := study.calibration:
        cuts = calibration.cut_sets(limit=limit)
        cuts["components"] = [
            " · ".join(cut_set_names(study.suspects, cut.components))
            for cut in calibration.component_cut_sets(limit=limit)
        ]
        rates = calibration.by_class()
        shown = rates[["predicted", "observed"]].map("{:.1%}".format)
        intervals = zip(rates.observed_low, rates.observed_high, strict=True)
        shown["95% interval"] = [f"{low:.1%} to {high:.1%}" for low, high in intervals]
        shown["ratio"] = rates.ratio.round(2)
        parts += [
            "\n".join(calibration.verdict),
            f"As measured, condition by condition\n{as_text(shown)}",
            f"Cut sets, as shares of all pairs\n{as_text(cuts)}",
            f"Trees, on rates pooled over the conditions\n{as_text(summary)}",
        ]
    else:
        parts.append(as_text(summary if study.model else summary.rename_axis("top")))
    if len(trees) == 1:
        importance = tree_table(study, trees, "importance", limit).drop(columns="component")
        parts.append(f"Likeliest cut sets\n{as_text(tree_table(study, trees, 'cut-sets', limit))}")
        parts.append(f"Most important events\n{as_text(importance.head(limit))}")
    elif trees:
        parts.append("Add --class to see one tree's cut sets and importance.")
    if not calibration and summary["evidence"].astype(str).str.contains("placeholder").any():
        parts.append("Placeholders are default probabilities, not measurements. See --set.")
    return "\n\n".join(parts)
