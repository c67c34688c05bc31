"""The pages and their addresses, and the URL's parameters, which hold all that a link needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlencode

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from seta_dash.widgets.fragments import forget_fragments

_REPLACED_KEPT = 8
# As `failure`: whichever the run's advice uses. That takes its place once the run has ended.
ADVISED = "advised"
# What a person has set up on Compare and Fault tree. It outlasts a look at the examples.
_WORK_ON_A_RUN = ("against", "also", "by", "samples", "trees", "class", "picked", "edits")


@dataclass(frozen=True)
class View:
    """`name` is the page's address; its script has the same name, with underscores.

    `question` heads its section of the menu.
    """

    name: str
    title: str
    icon: str
    question: str
    about_a_run: bool = True

    @property
    def script(self) -> Path:
        stem = "new_run" if self.name == "new" else self.name.replace("-", "_")
        return _pages_folder() / f"{stem}.py"

    def page(self) -> st.Page:
        icon = f":material/{self.icon}:"
        if self.name == "runs":
            return st.Page(self.script, title=self.title, icon=icon, default=True)
        return st.Page(self.script, title=self.title, icon=icon, url_path=self.name)


_RUN, _WHY, _FIX, _SHARE = "Run it", "What fails, and why", "Fix it", "Share it"
VIEWS = (
    View("runs", "Runs", "list", _RUN, about_a_run=False),
    View("new", "New run", "add_circle", _RUN, about_a_run=False),
    View("attribution", "Attribution", "target", _WHY),
    View("triage", "Triage", "photo_library", _WHY),
    View("severity", "Severity", "show_chart", _WHY),
    View("routing", "Routing", "alt_route", _WHY),
    View("faults", "Faults", "bolt", _WHY),
    View("fault-tree", "Fault tree", "account_tree", _WHY),
    View("what-if", "What if", "build", _FIX),
    View("fixes", "Fixes", "science", _FIX),
    View("compare", "Compare", "compare_arrows", _FIX),
    View("share", "Share", "ios_share", _SHARE),
)


def param(name: str, default: str | None = None) -> str | None:
    address()  # Brings the parameters up to date.
    return st.query_params.get(name, default)


def set_params(**values: object) -> None:
    """None removes a parameter. The page is not drawn again."""
    before = address()
    if (wanted := _given({**before, **values})) != before:
        trail = _trail()
        trail[:] = [*trail[:-1], before, wanted][-_REPLACED_KEPT:]
        st.query_params.from_dict(wanted)


def address() -> dict[str, str]:
    """The URL's parameters.

    Every message of the browser brings them. One that follows a change at once still has those
    from before the change, and would undo it, so an address that was just replaced is not believed.
    """
    trail, asked, context = _trail(), st.query_params.to_dict(), get_script_run_ctx()
    if not trail or asked == trail[-1]:
        return asked
    if asked in trail and not (context and context.is_history_navigation):
        st.query_params.from_dict(trail[-1])
        return dict(trail[-1])
    trail.clear()
    return asked


def believe_links_to(view: View) -> None:
    """A link may lead back to an address that was just replaced."""
    if (view, urlencode(st.query_params.to_dict())) in _links():
        _links().clear()
        _trail().clear()


def choose_run(run: str, **params: object) -> None:
    """Filters and the selected pair belong to the run that was shown, so they go."""
    set_params(**dict.fromkeys(address()) | _carried({"failure": ADVISED} | params | {"run": run}))


def choose_compared_run(run: str) -> None:
    """The baseline and the other candidates stay. A candidate changes places with the run shown."""
    against, shown, others = param("against"), param("run") or "", (param("also") or "").split("/")
    also = "/".join(shown if one == run else one for one in others)
    choose_run(
        run,
        against=None if against == run else against,
        also=also or None,
        by=param("by"),
        samples=param("samples"),
    )


def failure() -> str:
    """A link that names a run and no definition means "any"."""
    asked = st.session_state.get(ADVISED) if param("failure") == ADVISED else param("failure")
    return asked if asked in ("output", "wrong") else "any"


def go(page: str, **params: object) -> None:
    """Switches page now. Of the URL's parameters only those that hold on every page are kept."""
    carried = _carried(params)
    _trail().clear()
    forget_fragments()
    st.switch_page(_view(page).page(), query_params=carried)


def link(page: str, **params: object) -> str:
    """Where `go` leads, relative to any page, so that it holds behind a proxy's prefix too."""
    name = _view(page).name
    return f"./{'' if name == 'runs' else name}?{urlencode(_carried(params))}".rstrip("?")


def page_link(page: str, label: str, *, icon: str | None = None, **params: object) -> None:
    """A link to where `go` leads. `label` is Markdown."""
    carried = _carried(params)
    _links().add((_view(page), urlencode(carried)))
    st.page_link(_view(page).page(), label=label, icon=icon, query_params=carried)


def _links() -> set[tuple[View, str]]:
    links: set[tuple[View, str]] = st.session_state.setdefault("address:links", set())
    return links


def _trail() -> list[dict[str, str]]:
    """The addresses that `set_params` has lately replaced, and last the one that it set."""
    trail: list[dict[str, str]] = st.session_state.setdefault("address:trail", [])
    return trail


def _view(page: str) -> View:
    return next(one for one in VIEWS if page.removesuffix(".py") in (one.name, one.script.stem))


def _carried(params: dict[str, object]) -> dict[str, str]:
    kept = {name: param(name) for name in ("run", "failure", "weights")}
    if params.get("run", kept["run"]) == kept["run"]:
        kept |= {name: param(name) for name in _WORK_ON_A_RUN}
    return _given({**kept, **params})


def _given(params: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in params.items() if value is not None}


def _pages_folder() -> Path:
    spec = find_spec("seta_dash.pages")
    if spec is not None and spec.origin is not None:
        return Path(spec.origin).parent
    # A checkout that is on the path but not installed.
    return Path(__file__).parents[2] / "pages"
