"""The pages and their addresses, and the URL's parameters, which hold all that a link needs."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlencode

import streamlit as st


@dataclass(frozen=True)
class View:
    """`name` is the page's address; its script has the same name, with underscores."""

    name: str
    title: str
    icon: str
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


VIEWS = (
    View("runs", "Runs", "list", about_a_run=False),
    View("new", "New run", "add_circle", about_a_run=False),
    View("attribution", "Attribution", "target"),
    View("severity", "Severity", "show_chart"),
    View("routing", "Routing", "alt_route"),
    View("triage", "Triage", "photo_library"),
    View("what-if", "What if", "build"),
    View("fault-tree", "Fault tree", "account_tree"),
    View("compare", "Compare", "compare_arrows"),
    View("share", "Share", "ios_share"),
)


def param(name: str, default: str | None = None) -> str | None:
    return st.query_params.get(name, default)


def set_params(**values: object) -> None:
    """None removes a parameter. The page is not drawn again."""
    wanted = _given(st.query_params.to_dict() | values)
    if wanted != st.query_params.to_dict():
        st.query_params.from_dict(wanted)


def choose_run(run: str, **params: object) -> None:
    """Filters and the selected pair belong to the run that was shown, so they go."""
    set_params(**dict.fromkeys(st.query_params) | _carried(params | {"run": run}))


def failure() -> str:
    return "output" if param("failure") == "output" else "any"


def go(page: str, **params: object) -> None:
    """Switches page now. Of the URL's parameters only `run` and `failure` are kept."""
    st.switch_page(_view(page).page(), query_params=_carried(params))


def link(page: str, **params: object) -> str:
    """Where `go` leads, relative to any page, so that it holds behind a proxy's prefix too."""
    name = _view(page).name
    return f"./{'' if name == 'runs' else name}?{urlencode(_carried(params))}".rstrip("?")


def page_link(page: str, label: str, *, icon: str | None = None, **params: object) -> None:
    """A link to where `go` leads. `label` is Markdown."""
    st.page_link(_view(page).page(), label=label, icon=icon, query_params=_carried(params))


def _view(page: str) -> View:
    return next(one for one in VIEWS if page.removesuffix(".py") in (one.name, one.script.stem))


def _carried(params: dict[str, object]) -> dict[str, str]:
    return _given({"run": param("run"), "failure": param("failure")} | params)


def _given(params: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in params.items() if value is not None}


def _pages_folder() -> Path:
    spec = find_spec("seta_dash.pages")
    if spec is not None and spec.origin is not None:
        return Path(spec.origin).parent
    # A checkout that is on the path but not installed.
    return Path(__file__).parents[2] / "pages"
