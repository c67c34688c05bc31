"""The fault tree's section of the HTML report."""

from markupsafe import Markup

from seta import SetaError
from seta.analysis import Results, Selection, percent
from seta.faulttree import role_model, solve
from seta_dash.charts.blame import stretch_note
from seta_dash.charts.fault_tree import IMPORTANCE, checks, cut_set_marks, verdict_of
from seta_dash.charts.theme import component_colours
from seta_dash.charts.tree_study import PLACEHOLDERS, Study, chance, class_title, study_run
from seta_dash.panels.fault_tree import Drawing, legend, styled, text_table
from seta_dash.panels.markup import Content, note, tag
from seta_dash.panels.tree_outline import in_pieces, opened_to_fit, outline

_ROWS, _LISTED = 80, 8
# Of the report's 960 pixels. The rest is for the events, whose names can wrap.
_GATES_WIDTH = 720


def fault_tree_section(results: Results, failure: str) -> Markup:
    """Without a heading, for an element of class "seta". Empty if the run has no pair."""
    if not len(results.table):
        return Markup()
    try:
        if results.header.settings.replay:
            return styled(_measured(results, study_run(results, failure)))
        return styled(_by_roles(results))
    except SetaError as error:
        return note(f"No fault tree can be drawn. {error}")


def _measured(results: Results, study: Study) -> list[Content]:
    calibration, advice = study.calibration, study.advice
    assert calibration and advice
    by_condition = checks(calibration)
    parts: list[Content] = [
        tag("p", "", tag("b", "", advice.headline), " ", stretch_note(study.suspects)),
        tag("p", "", " ".join(verdict_of(calibration, by_condition))),
    ]
    if not calibration.tree().events:
        return parts
    conditions = (
        [
            f"{check.observed.series} {check.observed.at}",
            percent(check.predicted),
            f"{check.observed.label} ({check.observed.span})",
            "yes" if check.inside else "no",
        ]
        for check in by_condition
    )
    marks = cut_set_marks(calibration, Selection(), _LISTED, study.suspects)
    cuts = (
        [str(measured.at), predicted.label, measured.label, f"{measured.pairs:,}"]
        for measured, predicted in zip(marks[::2], marks[1::2], strict=True)
    )
    return [
        *parts,
        tag(
            "details",
            "",
            tag("summary", "", "Predicted beside observed in each condition"),
            text_table(["Condition", "Predicted", "Observed", "In the interval"], conditions),
        ),
        *_tree(results, study, "any"),
        tag("h3", "", "Cut sets, as shares of all pairs"),
        text_table(["Components", "Predicted", "Measured", "Pairs"], cuts),
    ]


def _by_roles(results: Results) -> list[Content]:
    study = Study(role_model(results))
    return [
        tag("p", "notice", tag("b", "", PLACEHOLDERS[0]), " ", PLACEHOLDERS[1]),
        note("Measured trees need a run with replay."),
        [
            tag(
                "details",
                "",
                tag("summary", "", class_title(code)),
                _tree(results, study, code),
                open=code == "VS",
            )
            for code in study.classes
        ],
    ]


def _tree(results: Results, study: Study, code: str) -> list[Content]:
    tree = study.tree(code)
    solution = solve(tree)
    drawing = Drawing(solution, component_colours(results.table.graph))
    top = f"Top event{', on pooled rates' * study.is_pooled}: {chance(solution.probability)}."
    ranked = solution.importance().head(_LISTED)
    rows = (
        [str(name), chance(row["probability"]), row["evidence"]]
        + [chance(row[key]).replace("inf", "∞").replace("nan", "–") for key in IMPORTANCE]
        for name, row in ranked.iterrows()
    )
    columns = ["Event", "Probability", "Evidence", *(title for title, _ in IMPORTANCE.values())]
    first, *rest = (
        tag("div", "ft-scroll", drawing.html(piece))
        for piece in in_pieces(tree, outline(tree, opened_to_fit(tree, _ROWS)), _GATES_WIDTH)
    )
    return [
        tag("p", "", tag("b", "", top), f" Events: {tree.evidence}. {study.pooling_note(code)}"),
        legend(tree),
        first,
        [note("The tree goes on from its triangles:"), rest] if rest else None,
        tag("h3", "", "The most important events"),
        tag("div", "ft-scroll", text_table(columns, rows)),
    ]
