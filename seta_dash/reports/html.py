"""A run as one HTML file, which needs no server and no network."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from seta.analysis.briefs import brief_of
from seta.analysis.detail import clean_sample, load_pair, load_remarks
from seta.analysis.phrasing import percent
from seta.analysis.resampling import rate
from seta.analysis.results import Results
from seta.analysis.table import FAILURES
from seta.analysis.worst import worst_pairs
from seta_dash.pictures.calls import call_view
from seta_dash.pictures.cards import card, preview_of
from seta_dash.pictures.markup import stylesheet, tag
from seta_dash.pictures.samples import seen_by_models
from seta_dash.pictures.trace import calls_to_show
from seta_dash.reports import contents
from seta_dash.reports.figures import charts
from seta_dash.reports.formats import encoded

EXAMPLES = 8
MOST_BYTES = 10_000_000
# A call whose pictures or sounds take more than this is left to the dashboard.
_CALL_BYTES = 500_000
_TEMPLATES = files(__package__) / "templates"


def run_html(
    results: Results, failure: str, *, examples: int | None = None, fit: bool = False
) -> str:
    """Examples stop short of 10 MB, unless their number is given and `fit` is not."""
    header, table = results.header, results.table
    scripts = [get_plotlyjs(), (_TEMPLATES / "report.js").read_text("utf-8")]
    command, command_notes = contents.reproduction(header, failure)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((_TEMPLATES / "report.html").read_text("utf-8"))
    parts: dict[str, Any] = {
        "header": header,
        "subtitle": contents.subtitle(results, failure),
        "description": table.graph.description,
        "advice": results.advice(failure),
        "rates": {kind: rate(table, table.failed(kind)) for kind in FAILURES} if len(table) else {},
        "samples": len(table.sample_starts),
        "failed": int(table.failed(failure).sum()),
        "percent": percent,
        "cautions": contents.cautions(results, failure),
        "sheets": contents.sheets(results, failure),
        "charts": charts(results, failure),
        "command": command,
        "command_notes": command_notes,
        "style": Markup((_TEMPLATES / "report.css").read_text("utf-8") + stylesheet()),
        "scripts": list(map(Markup, scripts)),
        "script_hashes": " ".join(map(_hash, scripts)),
    }
    wanted = 0 if header.settings.private else EXAMPLES if examples is None else examples
    room = MOST_BYTES - 2000 - len(encoded(template.render(parts, examples=[])))
    shown = []
    for example in _examples(results, failure, wanted):
        room -= len(encoded(example)) + 10
        if room < 0 and (fit or examples is None):
            break
        shown.append(example)
    return template.render(parts, examples=shown)


def _examples(results: Results, failure: str, count: int) -> Iterator[Markup]:
    """Each is a pair's card, and beside it the call that went wrong first."""
    header, graph, remarks = results.header, results.table.graph, load_remarks(results.header)
    for pair in worst_pairs(results.table, failure, count):
        detail = load_pair(header, pair)
        clean, perturbed = clean_sample(header, detail.sample), seen_by_models(header, pair)
        tags, comment = remarks.get(pair, ((), ""))
        preview = preview_of(detail, clean, perturbed)
        summary = card(brief_of(results, pair, failure), graph, preview, tags=tags)
        first = detail.calls[calls_to_show(detail)[0]]
        call = call_view(first, detail, graph, (clean.value, perturbed.value))
        yield tag(
            "article",
            "example",
            tag("div", "", summary, tag("div", "text comment", comment) if comment else None),
            call if len(call) <= _CALL_BYTES else None,
        )


def _hash(script: str) -> str:
    """Only these scripts may run, so that not even a slip in escaping could run another."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
