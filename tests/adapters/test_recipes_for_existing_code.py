"""Each recipe names a planted culprit, or the one that swapping the parts by hand shows."""

import pytest

import seta
from benchmarks.rapidocr_swaps import repaired_by_swapping, strips
from seta_samples import qa
from tests.adapters.chat_service import QUESTIONS


def misspelt_product(text, severity, rng):
    return text[:-2] + "x"


def reworded(text, severity, rng):
    """Harmless. An answer that changed in every pair would be taken for a new wording."""
    return text.replace(" on ", " for ")


def misspelt_topic(text, severity, rng):
    return text.replace("warranty", "warrenty")


@pytest.mark.parametrize(
    ("name", "perturbation", "culprit"),
    [
        ("haystack_rag", misspelt_product, "retriever"),
        ("haystack_rag", misspelt_topic, "llm"),
        ("async_agent", misspelt_product, "plan"),
        ("async_agent", misspelt_topic, "stream_answer"),
    ],
)
def test_a_planted_culprit_behind_a_chat_service(
    name, perturbation, culprit, recipe, chat_service, tmp_path
):
    run = seta.run(recipe(name), QUESTIONS, [perturbation, reworded], [1], workspace=tmp_path)
    assert set(run.pairs().status) == {"scored"}
    assert run.advice().components == (culprit,)
    assert run.causes("output").share[culprit] == 1
    assert "prompt" not in run.causes().index


@pytest.mark.hub
def test_langgraph_gives_what_swapping_a_node_gives(recipe, tmp_path):
    pipeline = recipe("langgraph_rag")
    import my_graph

    questions = [sample.value for sample in qa.questions(qa.pipeline.samples)]
    made = {}

    def typos(text, severity, rng):
        made[text, severity] = seta.perturb(text, "keyboard_typos", severity=severity)
        return made[text, severity]

    run = seta.run(pipeline, questions, [typos], [4, 5], workspace=tmp_path)

    def changed_answers(robust=None):
        changed = 0
        for (clean, _), perturbed in made.items():
            expected = my_graph.graph.invoke({"question": clean})

            def swapped(state, clean=clean, expected=expected):
                # Hardening leaves alone a retry that the clean question did not need.
                is_extra = state.get("tries", 0) + (robust == "retrieve") > expected["tries"]
                return getattr(my_graph, robust)(state if is_extra else state | {"question": clean})

            graph = my_graph.build(**{robust: swapped} if robust else {})
            changed += graph.invoke({"question": perturbed})["answer"] != expected["answer"]
        return changed

    by_hand = {name: changed_answers(name) for name in ("retrieve", "read")}
    for name, changed in by_hand.items():
        assert run.failure_rate("output", name).value * len(made) == pytest.approx(changed)
    assert run.failure_rate("output").value * len(made) == pytest.approx(changed_answers())
    assert run.advice().components == (min(by_hand, key=by_hand.get),)
    assert run.calls().groupby(["pair", "component"]).size().max() == 2


@pytest.mark.hub
def test_rapidocr_gives_what_swapping_a_model_gives(recipe, real_data, tmp_path):
    images = strips(real_data("receipts"), 2)
    conditions = ["gaussian_noise"], [3]
    run = seta.run(recipe("rapidocr_class"), images, *conditions, workspace=tmp_path)
    changed, repaired = repaired_by_swapping(images, *conditions)
    assert run.failure_rate("output").value * len(images) == pytest.approx(changed)
    assert dict(run.causes("output").fixed_alone * changed) == pytest.approx(repaired | {"read": 0})
