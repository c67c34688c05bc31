"""What the dashboard asks of a kind of sample."""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from seta.analysis import PairDetail
from seta.kinds import Kind

Sides = tuple[Markup | None, Markup | None]
Plain = Callable[[Any], Markup]
_PREVIEW_CHARACTERS = 400


class View:
    """A kind overrides what it shows better. Where it gives None, the plain form is used."""

    kind = Kind()

    def shows(self, *values: Any) -> bool:
        return all(map(self.kind.is_usable, values))

    def preview(self, value: Any) -> tuple[str, Any]:
        """For New run: the name of a Streamlit element, and what to give it."""
        text = str(value)
        return "text", text[:_PREVIEW_CHARACTERS] + "…" * (len(text) > _PREVIEW_CHARACTERS)

    def line(self, value: Any) -> str | None:
        return None

    def alone(self, value: Any) -> Markup | None:
        return None

    def beside(self, clean: Any, perturbed: Any) -> Markup | None:
        """Two values of this kind, anywhere in a trace."""
        return None

    def card(self, detail: PairDetail, clean: Any, perturbed: Any, exact: bool) -> Sides:
        """Small. Either side may be a value that the view does not show."""
        return None, None

    def report(self, detail: PairDetail, clean: Any, perturbed: Any) -> Sides:
        """Larger than a card, since a report has no dashboard to open the pair in."""
        return None, None

    def scene(
        self, detail: PairDetail, clean: Any, perturbed: Any, plain: Plain, whole: bool
    ) -> Markup | None:
        """The top of a pair's page. `plain` draws a side that the view does not show."""
        return None

    def can_be_whole(self, clean: Any, perturbed: Any) -> bool:
        """Whether `scene` leaves out what it can show if asked for the `whole`."""
        return False


def perturbed_title(detail: PairDetail) -> str:
    condition = detail.condition
    if condition.fault:
        return f"With the fault {condition.perturbation}, severity {condition.severity}"
    if not condition.has_severity:
        return f"Recorded: {condition.perturbation}"
    return f"Perturbed: {condition.perturbation}, severity {condition.severity}"
