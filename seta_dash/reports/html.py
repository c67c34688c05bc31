"""A run as one HTML file, which needs no server and no network."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from seta.analysis import Results, failure_rates, percent, weights_note
from seta_dash.charts.blame import floor_note, stretch_note
from seta_dash.charts.pipeline import arrows_note
from seta_dash.panels.markup import stylesheet
from seta_dash.reports import contents, limits
from seta_dash.reports.examples import example_views
from seta_dash.reports.fault_tree import fault_tree_section
from seta_dash.reports.figures import charts
from seta_dash.reports.formats import encoded

EXAMPLES = 8
MOST_BYTES = 10_000_000
_TEMPLATES = files(__package__) / "templates"


def run_html(
    results: Results, asked: str | None, *, examples: int | None = None, fit: bool = False
) -> str:
    """Examples stop short of 10 MB, unless their number is given and `fit` is not."""
    rates = failure_rates(results.table) if len(results.table) else {}
    results, failure, advice = contents.framed(results, asked)
    header, table = results.header, results.table
    scripts = [get_plotlyjs(), (_TEMPLATES / "report.js").read_text("utf-8")]
    command, command_notes = contents.reproduction(header, asked, results.weights)
    template = template_named("report.html")
    parts: dict[str, Any] = {
        "header": header,
        "subtitle": contents.subtitle(results, failure, advice),
        "weights": weights_note(table, results.weights) if results.weights else "",
        "description": table.graph.description,
        "advice": advice,
        "rates": rates,
        "samples": len(table.sample_starts),
        "failed": int(table.failed(failure).sum()),
        "percent": percent,
        "cautions": contents.cautions(results, failure),
        "limits": limits.section(results, failure),
        "sheets": contents.sheets(results, failure),
        "charts": charts(results, failure),
        "share_note": f"{stretch_note(results.suspects)} {floor_note(table, failure)}",
        "arrows_note": arrows_note(table.graph),
        "fault_tree": fault_tree_section(results, failure),
        "command": command,
        "command_notes": command_notes,
        "style": page_style(),
        "scripts": list(map(Markup, scripts)),
        "script_hashes": " ".join(map(_hash, scripts)),
    }
    wanted = 0 if header.settings.private else EXAMPLES if examples is None else examples
    room = MOST_BYTES - 2000 - len(encoded(template.render(parts, examples=[])))
    shown = []
    for example in example_views(results, failure, wanted):
        room -= len(encoded(example)) + 10
        if room < 0 and (fit or examples is None):
            break
        shown.append(example)
    return template.render(parts, examples=shown)


def template_named(name: str) -> jinja2.Template:
    return jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda file: (_TEMPLATES / file).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template(name)


def page_style() -> Markup:
    return Markup((_TEMPLATES / "report.css").read_text("utf-8") + stylesheet())


def _hash(script: str) -> str:
    """Only these scripts may run, so that not even a slip in escaping could run another."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
