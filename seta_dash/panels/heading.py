"""What a pair is, and in a few lines what went wrong in it."""

from collections.abc import Sequence

from markupsafe import Markup

from seta.analysis import Brief, PairDetail, Results
from seta.store import SCORED
from seta_dash.panels.badges import badge, sample_title, verdict_badge
from seta_dash.panels.calls import error_view
from seta_dash.panels.cards import remark_badges, violation_line
from seta_dash.panels.glossary import HELP
from seta_dash.panels.markup import note, tag
from seta_dash.panels.text_diff import shortened
from seta_dash.panels.values import as_text

_MOST_VIOLATIONS = 3


def heading(
    detail: PairDetail, results: Results, brief: Brief | None, tags: Sequence[str], comment: str
) -> Markup:
    """An unscored pair has no `brief`."""
    sample, violations = results.samples[detail.sample], brief.violations if brief else ()
    label = sample.label if isinstance(sample.label, str) else as_text(sample.label, 80)
    unscored, rest = detail.status != SCORED, len(violations) - _MOST_VIOLATIONS
    return tag(
        "div",
        "heading",
        tag(
            "div",
            "head",
            tag("h3", "", sample_title(sample.name)),
            verdict_badge(brief) if brief else None,
            badge(detail.status, "warn", HELP["unscored"]) if unscored else None,
            remark_badges(tags, ""),
            None
            if sample.label is None
            else tag("span", "muted", "label: ", shortened(label, 160)),
        ),
        (violation_line(one, results.table.graph) for one in violations[:_MOST_VIOLATIONS]),
        note(f"And {rest} more in the trace below.") if rest > 0 else None,
        note("The perturbation left this sample as it was.") if brief and brief.unchanged else None,
        error_view(detail.reason, detail.traceback) if unscored else None,
        tag("div", "text comment", shortened(comment, 4000)) if comment else None,
    )
