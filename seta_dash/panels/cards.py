"""A pair in small: two previews, its condition, and what went wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from seta.analysis import (
    Brief,
    PairDetail,
    Seen,
    Violation,
    listed,
)
from seta.pipelines import Graph
from seta.values import Unstored
from seta_dash.panels.badges import (
    badge,
    component_name,
    first_badge,
    origin_badge,
    sample_title,
    verdict_badge,
)
from seta_dash.panels.kinds import view_of
from seta_dash.panels.markup import Content, joined, note, sides, tag
from seta_dash.panels.values import as_text

_PREVIEW_CHARACTERS = 200
_MOST_VIOLATIONS = 2
WAITING = tag("div", "absent waiting", "Loading…", data_pending=True)


@dataclass(frozen=True)
class Preview:
    clean: Markup
    perturbed: Markup
    notice: str = ""


def preview_of(detail: PairDetail, clean: Seen, perturbed: Seen, *, exact: bool = False) -> Preview:
    """Unless it is `exact`, a large image is smoothed and compressed."""
    values = clean.value, perturbed.value
    before, after = view_of(*values).card(detail, *values, exact)
    return Preview(before or _plain(values[0]), after or _plain(values[1]), perturbed.notice)


def _plain(value: Any) -> Markup:
    if isinstance(value, Unstored):
        return tag("div", "absent", f"{value.reason.capitalize()}.")
    return tag("div", "text", as_text(value, _PREVIEW_CHARACTERS))


def card(
    brief: Brief,
    graph: Graph,
    preview: Preview | None,
    *,
    href: str | None = None,
    tags: Sequence[str] = (),
    comment: str = "",
    focus: str | None = None,
) -> Markup:
    """The component `focus` is listed first. No `preview` leaves a `data-pending` placeholder."""
    condition = brief.condition.perturbation
    condition += f" {brief.condition.severity}" if brief.condition.has_severity else ""
    violations = sorted(brief.violations, key=lambda violation: violation.component != focus)
    others = [violation.component for violation in violations[_MOST_VIOLATIONS:]]
    return _linked(
        "card",
        brief,
        href,
        sides(preview.clean, preview.perturbed) if preview else WAITING,
        tag("div", "notice", preview.notice) if preview and preview.notice else None,
        tag(
            "div",
            "head",
            tag("strong", "", condition),
            tag("span", "muted name", sample_title(brief.sample_name)),
            verdict_badge(brief),
        ),
        (violation_line(violation, graph, 1) for violation in violations[:_MOST_VIOLATIONS]),
        note(f"Also affected: {listed(others, most=4)}.") if others else None,
        tag("div", "head", remark_badges(tags, comment)) if tags or comment else None,
    )


def severity_tile(
    brief: Brief, preview: Preview | None, href: str | None, *, chosen: bool
) -> Markup:
    violations = [violation.component for violation in brief.violations]
    return _linked(
        "card tile chosen" if chosen else "card tile",
        brief,
        href,
        preview.perturbed if preview else WAITING,
        tag("div", "notice", preview.notice) if preview and preview.notice else None,
        tag(
            "div",
            "head",
            tag("strong", "", f"Severity {brief.condition.severity}"),
            verdict_badge(brief),
        ),
        note(listed(violations, most=4)) if violations else None,
    )


def violation_line(violation: Violation, graph: Graph, most_reasons: int | None = None) -> Markup:
    reasons = violation.reasons[:most_reasons]
    rest = len(violation.reasons) - len(reasons)
    return tag(
        "div",
        "fault",
        component_name(graph, violation.component),
        origin_badge(violation.origin) or (first_badge(graph) if violation.is_first else None),
        tag("span", "muted", "; ".join(reasons), f" (+{rest})" if rest else None),
        title="; ".join(violation.reasons),
    )


def remark_badges(tags: Sequence[str], comment: str) -> Markup:
    return joined(
        (badge(f"# {text}") for text in tags),
        badge("comment", hint=comment[:500]) if comment else None,
    )


def _linked(classes: str, brief: Brief, href: str | None, *content: Content) -> Markup:
    return tag("a" if href else "div", classes, content, href=href, data_pair=brief.id)
