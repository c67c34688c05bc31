"""The worst pairs, as the HTML report shows them."""

from collections.abc import Iterator

from markupsafe import Markup

from seta.analysis import (
    PairDetail,
    Results,
    Seen,
    Side,
    brief_of,
    clean_sample,
    in_stretches,
    load_pair,
    load_remarks,
    worst_pairs,
)
from seta_dash.panels.calls import call_view
from seta_dash.panels.cards import Preview, card, preview_of
from seta_dash.panels.kinds import view_of
from seta_dash.panels.markup import sides, tag
from seta_dash.panels.samples import seen_by_models
from seta_dash.panels.trace import calls_to_show
from seta_dash.panels.values import as_text

_ANSWER_CHARACTERS = 200
# A call that takes more than this is left to the dashboard.
_PART_BYTES = 600_000


def example_views(results: Results, failure: str, count: int) -> Iterator[Markup]:
    header, graph, remarks = results.header, results.table.graph, load_remarks(results.header)
    for pair in worst_pairs(results.table, failure, count):
        detail = in_stretches(load_pair(header, pair), results.suspects)
        clean, perturbed = clean_sample(header, detail.sample), seen_by_models(header, pair)
        tags, comment = remarks.get(pair, ((), ""))
        preview = large_preview(detail, clean, perturbed)
        first = detail.calls[calls_to_show(detail)[0]]
        call = call_view(first, detail, graph, (clean.value, perturbed.value))
        title = tag("summary", "", f"The call that differed first, of {first.info.name}")
        yield tag(
            "article",
            "example",
            card(brief_of(results, pair, failure), graph, preview, tags=tags),
            _answer(detail),
            tag("div", "text comment", comment) if comment else None,
            tag("details", "", title, call) if len(call) <= _PART_BYTES else None,
        )


def large_preview(detail: PairDetail, clean: Seen, perturbed: Seen) -> Preview:
    values = clean.value, perturbed.value
    view = view_of(*values)
    before, after = view.report(detail, *values) if view.shows(*values) else (None, None)
    if before and after:
        return Preview(before, after, perturbed.notice)
    return preview_of(detail, clean, perturbed)


def _answer(detail: PairDetail) -> Markup | None:
    """The first output that changed."""
    call = next((one for one in detail.calls if one.info.output and one.status != "ok"), None)
    if call is None:
        return None

    def view(side: Side | None) -> Markup:
        text = "not called" if side is None else side.error[:_ANSWER_CHARACTERS]
        text = text or as_text(side and side.output, _ANSWER_CHARACTERS)
        return tag("div", "text", tag("b", "", f"{call.info.name}: "), text)

    return sides(view(call.clean), view(call.perturbed))
