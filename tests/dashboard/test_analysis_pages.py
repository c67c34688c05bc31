"""The four analysis pages on every kind of run, and what each says where it lacks something."""

import random
from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import seta
from seta import relations
from seta.analysis.phrasing import percent
from seta.analysis.triage.selection import Selection
from seta.store.workspace import set_meta
from tests.dashboard import chains, depot

ROOT = Path(__file__).resolve().parents[2]
VIEWS = [
    *(
        ("attribution", {"evidence": tab})
        for tab in ("graph", "scores", "heat", "relations", "rates")
    ),
    *(("severity", {"curves": tab}) for tab in ("components", "shares", "crossings", "table")),
    ("routing", {}),
    ("what_if", {}),
]
EQUAL = [relations.equal()]


def single(function):
    pipeline = seta.Pipeline("single", source="x")
    pipeline.component(name="only", relations=EQUAL)(function)
    return pipeline


def plain_code():
    pipeline = seta.Pipeline("plain", source="x")

    @pipeline.watch(relations=EQUAL)
    def look(x):
        return depot.chance(x, "shake") > 0.3

    @pipeline.watch(relations=EQUAL)
    def look_again(x):
        return 1

    @pipeline.main(relations=EQUAL)
    def decide(x):
        return look(x) or look_again(x)

    return pipeline


def cancelling():
    """The error of a hides one of b, in pairs that c fails anyway."""
    pipeline = seta.Pipeline("cancelling", source="x")
    pipeline.component(name="a", relations=EQUAL)(lambda x: "dice" in x)
    pipeline.component(name="b", relations=EQUAL)(lambda x, a: "dice" in x and not a)
    pipeline.component(name="c", relations=EQUAL)(lambda x, b: b or "smudge" in x)
    return pipeline


def choosy(x):
    if x["id"] == 2:
        raise ValueError("parcel_2 is torn")
    return x.get("shake", 0)


def touchy(clean, perturbed):
    return 1 / (perturbed - 3) < 0


def left_out():
    pipeline = seta.Pipeline("left out", source="x")
    pipeline.component(relations=[touchy])(choosy)
    return pipeline


KINDS = {
    "full": (depot.build, {}),
    "no replay": (depot.build, {"replay": False}),
    "private": (depot.build, {"private": True}),
    "plain code": (plain_code, {}),
    "sturdy": (lambda: single(lambda x: x["id"]), {}),
    "random": (lambda: single(lambda x: random.random() < 0.3), {"repeats": 4}),
    "cancelling": (cancelling, {}),
    "left out": (left_out, {}),
    "nothing scored": (depot.build, {"max_calls": 1}),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("runs")
    return {
        kind: depot.run(workspace, build(), count=8, **options).path
        for kind, (build, options) in KINDS.items()
    }


@pytest.fixture(scope="module")
def app():
    # One for all tests, since each new one searches every installed package.
    return AppTest.from_file(ROOT / "seta_dash" / "app" / "streamlit_app.py", default_timeout=90)


@pytest.fixture
def drawn(app, runs, monkeypatch, tmp_path):
    """`drawn(kind, page, **params)` is that page of the real app."""
    monkeypatch.chdir(tmp_path)
    # AppTest's own cookies are a mock that has every key.
    monkeypatch.setattr(type(st.context), "cookies", {})
    monkeypatch.setenv("SETA_WORKSPACE", str(runs["full"].parent))
    if not app.title:
        app.run()  # It learns the pages' addresses from a first draw.

    def draw(kind, page, **params):
        app.switch_page(ROOT / "pages" / f"{page}.py")
        app.query_params = {"run": runs[kind].stem, **params}
        assert not app.run().exception, app.exception[0].stack_trace
        assert app.title[0].value.lower() == page.replace("_", " ")
        return app

    return draw


def words(app):
    parts = (
        *app.header,
        *app.markdown,
        *app.caption,
        *app.info,
        *app.warning,
        *app.error,
        *app.code,
    )
    return " ".join(part.value for part in parts).replace("\\", "").replace("\u2060", "")


@pytest.mark.parametrize("kind", KINDS)
def test_every_page_draws_every_kind_of_run(drawn, kind):
    for page, params in VIEWS:
        app = drawn(kind, page, failure="output" if kind == "cancelling" else "any", **params)
        assert not app.error
        assert app.get("plotly_chart") or app.get("bidi_component") or app.info


@pytest.mark.parametrize(
    ("kind", "page", "said"),
    [
        ("no replay", "severity", "Repeat the run with replay on"),
        ("sturdy", "attribution", "Nothing failed, so there is no culprit"),
        ("sturdy", "routing", "This pipeline does not route"),
        ("random", "attribution", "A noise floor is how often clean runs disagree"),
        ("nothing scored", "severity", "This run scored no pair"),
    ],
)
def test_a_page_says_what_it_lacks(drawn, kind, page, said):
    assert said in words(drawn(kind, page, evidence="rates", curves="shares"))


def test_a_stretch_is_ticked_as_one_from_a_link_that_names_its_relay(drawn, runs):
    runs["relayed"] = chains.run(chains.relayed(), runs["full"].parent).path
    app = drawn("relayed", "what_if", hardened="resize")
    assert [(box.label, box.value) for box in app.checkbox] == [
        (chains.STRETCH, True),
        ("other", False),
        ("answer", False),
    ]
    app.checkbox[0].uncheck().run()
    assert "hardened" not in app.query_params
    for page, params in [*VIEWS[:3], VIEWS[6], ("triage", {})]:
        assert f"{chains.STRETCH} is a stretch" in words(drawn("relayed", page, **params))


def test_a_negative_share_is_explained(drawn):
    assert "a has a negative share" in " ".join(
        one.value for one in drawn("cancelling", "attribution", failure="output").info
    )


def test_weighted_rates_beside_raw_counts_say_so(drawn):
    for page in ("routing", "what_if"):
        assert "**weighted**" in words(drawn("full", page, weights="shake=1,smudge=0.1"))
        assert "**weighted**" not in words(drawn("full", page))


@pytest.mark.parametrize(
    ("page", "tab"), [("routing", ""), ("fault_tree", ""), ("severity", ""), ("severity", "shares")]
)
def test_nothing_is_claimed_of_a_perturbation_that_the_weights_leave_out(drawn, page, tab):
    said = words(drawn("full", page, weights="smudge=1", perturbation="shake", curves=tab))
    assert "The weights leave these conditions out" in said
    assert not any(one in said for one in ("No route changed", "No measured", "Nothing failed"))


def test_a_claim_that_nothing_happened_says_how_many_pairs_count(drawn):
    mild = {"weights": "shake:1=1"}
    assert "No route changed in the 8 of 48 pairs" in words(drawn("full", "routing", **mild))
    assert "Nothing failed in the 8 of 48 pairs" in words(drawn("sturdy", "what_if", **mild))
    assert "Left out, having no weight" in words(drawn("sturdy", "runs", **mild))


def menu(app):
    return [link.proto.label for link in app.sidebar.get("page_link")]


def test_the_menu_offers_what_the_run_can_show_and_the_open_page(drawn, tmp_path):
    (tmp_path / "seta.toml").write_text('[hosting]\nmode = "editor"\n')
    app = drawn("full", "share")
    questions = [caption.value for caption in app.sidebar.caption[:4]]
    assert questions == ["Run it", "What fails, and why", "Fix it", "Share it"]
    assert menu(app) == [
        *("Runs", "New run", "Attribution", "Triage", "Severity", "Routing", "Fault tree"),
        *("What if", "Compare", "Share"),
    ]
    assert "Routing" not in menu(drawn("sturdy", "share"))
    assert "Triage" not in menu(drawn("nothing scored", "share"))
    app = drawn("full", "faults")
    assert "Faults" in menu(app) and "This run injected no fault" in words(app)


@pytest.mark.filterwarnings("ignore:These tools")
def test_the_pages_say_which_tools_ran_and_would_run_again(drawn, runs, monkeypatch, tmp_path):
    pipeline = seta.Pipeline("agent", source="text")

    @pipeline.watch
    def greet(text):
        return "Hello"

    @pipeline.watch(role="tool")
    def search(text):
        return "refund" in text

    @pipeline.main
    def answer(text):
        return greet(text), search(text)

    texts = [f"refund {number}" for number in range(8)]
    run = seta.run(pipeline, texts, ["keyboard_typos"], [5], workspace=tmp_path)
    monkeypatch.setitem(runs, "agent", run.path)
    monkeypatch.setenv("SETA_WORKSPACE", str(tmp_path))

    assert "Tools really ran" in words(drawn("agent", "attribution"))
    app = drawn("agent", "fixes")
    assert "These tools will really run" in app.warning[0].value
    assert '@pipeline.fix("search")' in app.code[0].value


def test_a_refused_resume_names_the_button_and_not_the_flag(drawn, runs):
    set_meta(runs["nothing scored"], message="Start a new run, or resume with --force.", revision=1)
    said = words(drawn("nothing scored", "attribution"))
    assert "press Resume anyway" in said and "--force" not in said


def test_what_was_left_out_comes_with_its_reason_and_traceback(drawn):
    app = drawn("left out", "attribution")
    aside, unscored = (block.value for block in app.code)
    assert "in choosy" in aside and "parcel_2 is torn" in aside
    assert "in touchy" in unscored and "ZeroDivisionError" in unscored
    assert [len(table.value) for table in app.dataframe[:2]] == [1, 7]


def test_ticking_a_component_moves_the_rate_and_the_link(drawn, runs):
    app = drawn("full", "what_if", hardened="finder")
    app.checkbox[2].check().run()
    expected = seta.open_run(runs["full"]).failure_rate(hardened=["finder", depot.READER])
    assert app.metric[1].value == percent(expected.value) != app.metric[0].value
    assert Selection.from_params(app.query_params).hardened == ("finder", depot.READER)


@pytest.mark.parametrize(
    ("page", "params", "said"),
    [
        ("what_if", {"hardened": "findr"}, "no component 'findr'"),
        ("what_if", {"thresholds": '{"99":1}'}, "no threshold number 99"),
        ("severity", {"perturbation": "fog"}, "no perturbation 'fog'"),
    ],
)
def test_a_link_that_does_not_fit_the_run_says_so(drawn, page, params, said):
    assert said in words(drawn("full", page, **params))


@pytest.mark.parametrize(
    ("kind", "baseline"), [("plain code", None), ("no replay", "full"), ("random", "sturdy")]
)
def test_compare_starts_from_an_earlier_run_of_the_same_pipeline_or_none(
    drawn, runs, kind, baseline
):
    app = drawn(kind, "compare")
    assert app.main.selectbox[0].value == (baseline and runs[baseline].stem)
    assert ("No run of this pipeline is older" in words(app)) == (baseline is None)
