"""`same_label` reads each form of scores rightly, or refuses it. It never holds in silence."""

import numpy as np
import pandas as pd
import pytest
import supervision as sv
import torch

from seta import SetaError, relations

same_label = relations.same_label()


def series(a, b):
    return pd.Series({"cat": a, "dog": b}).sort_values(ascending=False)


def class_map(a, b):
    """Probabilities of 1×2×2×3 pixels, of which only the first varies."""
    first = np.full((2, 3), 0.25)
    first[0, 0] = a
    return np.stack([first, 1 - first])[None]


@pytest.mark.parametrize(
    "form",
    [
        series,
        lambda a, b: series(a, b).head(1).combine_first(pd.Series({f"rare {a}": 0.01})),
        lambda a, b: pd.Series({7: a, 3: b}).sort_values(),
        lambda a, b: series(a, b).to_frame().T,
        lambda a, b: series(a, b).rename_axis("label").reset_index(name="score"),
        lambda a, b: pd.DataFrame({"class_id": [3 if a > b else 2], "confidence": [max(a, b)]}),
        lambda a, b: {"cls": 3.0 if a > b else 2.0, "conf": max(a, b)},
        lambda a, b: sv.Classifications(np.arange(2), np.array([a, b])),
        lambda a, b: np.array([a, b]).reshape(1, 2, 1, 1),
        lambda a, b: np.array([[[a, b], [2.5, 0.5], [0.5, 2.5]]]),
        class_map,
        lambda a, b: class_map(a, b)[0],
        lambda a, b: torch.tensor(class_map(a, b)).permute(0, 2, 3, 1),
    ],
)
def test_the_label_counts_and_its_confidence_does_not(form):
    assert same_label(form(0.9, 0.1), form(0.6, 0.4))
    assert not same_label(form(0.9, 0.1), form(0.1, 0.9))


def test_zeros_and_ones_are_compared_whole():
    assert same_label([1.0, 0.0, 0.0], [1.0, 0.0, 0.0]) and same_label([1.0, 0.0], [0.7, 0.3])
    assert not same_label([1.0, 0.0, 0.0], [1.0, 0.0, 1.0])
    assert not same_label(series(1.0, 0.0), series(0.0, 1.0))
    assert not same_label(np.array([[1.0], [0.0], [0.0]]), np.array([[1.0], [1.0], [0.0]]))


def test_logits_that_are_whole_on_one_side_are_scores():
    assert same_label([2.5, 0.25], [3.0, 1.0]) and same_label([3.0, 1.0], [2.5, 0.25])


@pytest.mark.parametrize(
    ("clean", "perturbed", "message"),
    [
        ([3.0, 1.0, 1.0], [3.0, 1.0, 2.0], "classes or scores"),
        (pd.Series([-1.0, 1.0, 1.0]), pd.Series([-1.0, 1.0, -1.0]), "classes or scores"),
        ([{"logits": [3.0, 1.0]}, "a"], [{"logits": [3.0, 2.0]}, "a"], "classes or scores"),
        ((4.0, 0.9), (5.0, 0.9), "classes or scores"),
        ([[1.5, 1.5, 90.5, 9.5, 0.9, 2.0]], [[1.5, 1.5, 90.5, 9.5, 0.9, 7.0]], "classes or scores"),
        (np.array([[0.9], [0.2]]), np.array([[0.9], [0.8]]), "one number a row"),
        (np.log(class_map(0.9, 0.1)), np.log(class_map(0.1, 0.9)), r"argmax\(1\)"),
        (np.log(class_map(0.9, 0.1))[0], np.log(class_map(0.1, 0.9))[0], "which axis"),
    ],
)
def test_what_can_be_read_in_two_ways_is_refused(clean, perturbed, message):
    with pytest.raises(SetaError, match=message):
        same_label(clean, perturbed)


def test_the_remedy_for_a_map_of_logits_works():
    relation = relations.same_label(of=lambda scores: scores.argmax(1))
    clean, close, changed = (np.log(class_map(a, 1 - a)) for a in (0.9, 0.6, 0.1))
    assert relation(clean, close) and not relation(clean, changed)
