"""The short marks that cards and traces share: a component's name, a verdict, an origin."""

from markupsafe import Markup

from seta.analysis import UNPERTURBED, Brief
from seta.pipelines import Graph
from seta_dash.charts.theme import component_colours
from seta_dash.panels.glossary import HELP
from seta_dash.panels.markup import tag

_ORIGINS = {
    "own": ("own error", "It still violates with every other component hardened."),
    "inherited": ("inherited", "It is in spec once every other component is hardened."),
    "stretch": ("in a stretch", HELP["stretch"]),
}
_ENDINGS = {
    "tolerated": ("✓ tolerated", "good", "The answer holds in spite of the fault."),
    "flagged": ("! flagged", "warn", "The pipeline raised, or abstained."),
    "silent": ("✕ silent", "bad", "Another answer, with no sign."),
}


def badge(text: str, tone: str = "", hint: str | None = None) -> Markup:
    """`tone` is "bad", "warn", "good", or nothing."""
    return tag("span", f"badge {tone}".strip(), text, title=hint)


def component_name(graph: Graph, name: str) -> Markup:
    dot = tag("i", "dot", style=f"background:{component_colours(graph)[name]}")
    return tag("span", "component", dot, name)


def origin_badge(origin: str | None) -> Markup | None:
    if origin is None:
        return None
    text, hint = _ORIGINS[origin]
    return badge(text, {"own": "bad", "stretch": "warn"}.get(origin, ""), hint)


def first_badge(graph: Graph) -> Markup | None:
    """Only plain code has an order of its own. In a graph, "first" would blame by position."""
    return (
        badge("first violation", "bad", "Nothing went wrong before this.") if graph.main else None
    )


def sample_title(name: str) -> str:
    return f"Sample {name}" if name.isdecimal() else name[:200]


def masked_badge() -> Markup:
    return badge("masked", "warn", HELP["masked"])


def injected_badge() -> Markup:
    return badge("⚡ injected", "warn", "A fault was put in the place of what this call gave.")


def verdict_badge(brief: Brief) -> Markup:
    if brief.ending == "silent" and brief.may_be_chance:
        return badge("? silent, or chance", "warn", "Answers also change without the fault.")
    if brief.ending:
        text, tone, hint = _ENDINGS[brief.ending]
        return badge(text + f" at {brief.stopped_at}" * bool(brief.stopped_at), tone, hint)
    if brief.failed and not brief.violations:
        return badge("✕ turned wrong", "bad", "The answer is wrong, with every component in spec.")
    if not brief.violations and brief.condition.perturbation == UNPERTURBED:
        return badge("clean only", "", "This run compares two versions, and perturbed nothing.")
    if not brief.violations:
        return badge("✓ passed", "good", "Every component is in spec.")
    if not brief.masked and not brief.failed:
        return badge(
            "✓ passed, changed", "warn", "The answer changed, but not from right to wrong."
        )
    if not brief.masked:
        return badge("✕ output changed", "bad", "An output of the pipeline is out of spec.")
    return badge("✕ failed, masked" if brief.failed else "✓ passed, masked", "warn", HELP["masked"])
