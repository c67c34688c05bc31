import copy
import math
import pickle
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import cloudpickle
import numpy as np
import pytest
import torch
from PIL import Image

from seta import SetaError, relations
from seta.boxes.detection import Detection
from seta.relations.base import as_relation

NAN, INF = math.nan, math.inf
DOG, CAT = Detection((0, 0, 10, 10), "dog"), Detection((20, 0, 30, 10), "cat")
READABLE = {
    "equal": [1, "a", NAN, [NAN, {"a": np.array([NAN])}], {NAN}, torch.tensor([NAN, INF])],
    "same_label": [[0.1, 0.9], "a", NAN, [NAN, NAN], [], {"a": NAN}],
    "probabilities": [[0.1, 0.9], [NAN, 1], [], {"a": NAN}],
    "close": [[1.0, 2.0], 0, INF, NAN, [-INF, NAN], {"total": None, "shop": "x"}],
    "cosine": [[1.0, 2.0], [0, 0], [NAN, INF], []],
    "levenshtein": ["abc", "", []],
    "same_set": [{1}, set(), [(NAN, "a")], [{"a": [NAN]}]],
    "box_iou": [(0, 0, 9, 9), [3, 3, 3, 3], (NAN, 0, 1, 1)],
    "detections": [[DOG], [], [Detection((3, 3, 3, 3), NAN)], [Detection((NAN,) * 4)] * 2],
    "masks": [np.eye(3), np.zeros((3, 3)), np.full((2, 2), NAN), np.zeros((0, 3, 3))],
}


@dataclass
class Entity:
    text: str
    span: object


class Opaque:
    def __init__(self, value):
        self.value = value


def measured(relation, clean, perturbed, **inputs):
    values = relation.measure(clean, perturbed, inputs)
    return dict(zip((c.name for c in relation.criteria), values, strict=True))


def only(relation, clean, perturbed, **inputs):
    (value,) = measured(relation, clean, perturbed, **inputs).values()
    return value


@pytest.mark.parametrize("name", READABLE)
def test_identical_values_hold_even_in_another_process(name):
    relation = cloudpickle.loads(cloudpickle.dumps(getattr(relations, name)()))
    for value in [*READABLE[name], None]:
        assert relation(value, pickle.loads(pickle.dumps(value))), value


@pytest.mark.parametrize("name", READABLE)
def test_an_unusable_perturbed_output_violates_and_never_raises(name):
    relation, clean = getattr(relations, name)(), READABLE[name][0]
    for junk in (None, object(), NAN, np.zeros((2, 5)), [[1], [2, 3]], {"x": 1}, [NAN] * 4):
        assert not relation(clean, junk), junk
    picking = getattr(relations, name)(of=lambda output: output["x"])
    assert picking({"x": clean}, {"x": copy.deepcopy(clean)})
    assert all(map(math.isnan, picking.measure({"x": clean}, {}, {})))


@pytest.mark.parametrize(
    ("relation", "clean", "perturbed"),
    [
        (relations.close(), [1, 2], [1, NAN]),
        (relations.close(), [1, 1], [1]),
        (relations.close(), {"a": 1}, {"b": 1}),
        (relations.close(), None, 1),
        (relations.cosine(), [1, 2], [1, INF]),
        (relations.same_label(), [0.9, 0.1], [0.9, NAN]),
        (relations.same_label(), [0.9, 0.1], [0.9, 0.1, 0.0]),
        (relations.masks(), np.eye(2), [[1, NAN], [0, 1]]),
        (relations.box_iou(), DOG, (0, 0, 10, NAN)),
    ],
)
def test_new_nan_and_other_shapes_measure_nan(relation, clean, perturbed):
    assert math.isnan(only(relation, clean, perturbed))


@pytest.mark.parametrize(
    ("relation", "clean", "message"),
    [
        (relations.close(), "ten", "holds no number"),
        (relations.levenshtein(), 3, "compares text"),
        (relations.same_set(), "abc", "sets and lists"),
        (relations.detections(), ["dog"], "seta.Detection"),
        (relations.masks(), np.array([[2.5, -1]]), "raw scores"),
        (relations.same_label(), 0.7, "One score"),
        (relations.equal(of="txet"), {"text": 1}, "Did you mean 'text'"),
        (relations.equal(of=lambda output: output[5]), [], "IndexError"),
    ],
)
def test_an_unreadable_clean_output_is_the_users_mistake(relation, clean, message):
    with pytest.raises(SetaError, match=f"cannot read the clean output.*{message}"):
        relation(clean, clean)


@pytest.mark.parametrize(
    "make",
    [
        partial(relations.box_iou, 90),
        partial(relations.probabilities, -0.1),
        partial(relations.cosine, NAN),
        partial(relations.levenshtein, "2"),
        partial(relations.close, abs=True),
        partial(relations.masks, agreement=1.5),
        partial(relations.detections, match_iou=2),
        partial(relations.detections, allow_missing="no"),
        partial(relations.equal, of=["a"]),
        partial(relations.custom, math.dist),
        partial(relations.custom, math.dist, at_least=0, at_most=1),
        partial(relations.custom, lambda one: 0, at_most=1),
    ],
)
def test_bad_arguments_are_refused(make):
    with pytest.raises(SetaError):
        make()


def test_equal_compares_content():
    equal = relations.equal()
    assert equal([1, 2], torch.tensor([1.0, 2.0], requires_grad=True))
    assert equal(np.str_("a"), "a")
    for wrap in (Opaque, partial(Entity, "a"), lambda array: {"k": [array]}):
        assert equal(wrap(np.arange(3)), wrap(np.arange(3)))
        assert not equal(wrap(np.arange(3)), wrap(np.arange(3) + 1))
    for a, b in [
        ("1", 1),
        ([1, 2], [2, 1]),
        (np.ones(3), np.ones(1)),
        (1, [1]),
        ("ab", ["a", "b"]),
    ]:
        assert not equal(a, b)


@pytest.mark.parametrize(
    "form",
    [
        lambda a, b: [a, b],
        lambda a, b: torch.tensor([[a, b]], dtype=torch.bfloat16, requires_grad=True),
        lambda a, b: {"logits": np.array([a, b])},
        lambda a, b: {"cat": a, "dog": b},
        lambda a, b: [{"label": k, "score": s} for s, k in sorted([(a, "cat"), (b, "dog")])],
        lambda a, b: {"label": int(b > a), "score": max(a, b)},
        lambda a, b: ("dog" if b > a else "cat", max(a, b)),
        lambda a, b: np.int64(b > a),
    ],
)
def test_same_label_ignores_confidence(form):
    assert relations.same_label()(form(0.1, 0.9), form(0.4, 0.6))
    assert only(relations.same_label(), form(0.1, 0.9), form(0.6, 0.4)) == 0


def test_probabilities_measure_the_largest_change():
    linf = relations.probabilities(0.25)
    assert only(linf, torch.tensor([0.5, 0.25, 0.25]).half(), [0.25, 0.375, 0.375]) == 0.25
    ranked = [{"label": "a", "score": 0.625}, {"label": "b", "score": 0.375}]
    reranked = [{"label": "b", "score": 0.5}, {"label": "a", "score": 0.5}]
    assert only(linf, ranked, reranked) == 0.125


def test_close_follows_numpy():
    rng = np.random.default_rng(0)
    for tolerance in ({"abs": 0.1}, {"rel": 0.1}, {"abs": 0.05, "rel": 0.05}):
        verdicts = set()
        for clean in rng.normal(size=(100, 2)):
            perturbed = clean + rng.normal(0, 0.08, 2)
            expected = np.allclose(
                perturbed, clean, tolerance.get("rel", 0), tolerance.get("abs", 0)
            )
            assert relations.close(**tolerance)(clean, perturbed) == expected
            verdicts.add(expected)
        assert verdicts == {True, False}


def test_close_reads_nested_and_unsigned_numbers():
    close = relations.close(abs=1)
    assert only(close, np.uint8([3]), np.uint8([5])) == 2
    assert only(close, Decimal("1.5"), np.float32(2)) == 0.5
    assert only(close, {"a": 1, "b": Entity("x", [2])}, {"b": Entity("x", [5]), "a": 1}) == 3
    assert not close(Entity("x", 1), Entity("y", 1))
    assert only(relations.close(rel=0.1), 0, 1e-9) == INF


def test_cosine():
    assert only(relations.cosine(), [1e200, 0], [1e-200, 1e-200]) == pytest.approx(0.5**0.5)
    assert only(relations.cosine(), [1, 2], [0, 0]) == 0
    assert relations.cosine(1)([0.1, 0.7, 0.3], [0.3, 2.1, 0.9])


def test_levenshtein():
    assert only(relations.levenshtein(), "kitten", "sitting") == 3
    assert relations.levenshtein(1)(["ab", "cd"], ["ab", "ce"])


@pytest.mark.parametrize(
    "member", [lambda t: t, lambda t: [t, [1]], lambda t: {"t": t}, lambda t: Entity(t, np.ones(2))]
)
def test_same_set_counts_the_symmetric_difference(member):
    def members(texts):
        return [member(text) for text in texts]

    assert only(relations.same_set(), members("abc"), members("cbaa")) == 0
    assert only(relations.same_set(), members("abc"), members("ad")) == 3


def test_detections_report_each_criterion_by_name():
    perturbed = [Detection((50, 0, 60, 9), "cat"), Detection((0, 0, 10, 8), "fox"), CAT]
    assert measured(relations.detections(), [DOG, CAT, Detection((0, 50, 9, 60))], perturbed) == {
        "new objects": 1,
        "lost objects": 1,
        "IoU": 0.8,
        "same labels": 0,
    }
    assert relations.detections()([DOG, CAT], [CAT, DOG])
    assert not relations.detections()([DOG, CAT], [CAT])
    assert relations.detections(allow_missing=True)([DOG, CAT], [CAT])
    assert not relations.detections(allow_missing=True)([CAT], [DOG, CAT])


def test_a_low_iou_threshold_is_not_overruled_by_matching():
    lenient = relations.detections(0.3)
    assert lenient([DOG], [Detection((0, 0, 10, 4), "dog")])
    assert lenient.match_iou == 0.3


def test_box_iou():
    assert only(relations.box_iou(), [0, 0, 10, 10], torch.tensor([0, 0, 10, 5])) == 0.5


def test_masks_binary_and_by_class():
    both = relations.masks(iou=0.9, agreement=0.9)
    clean, perturbed = np.array([[1, 1, 0, 0]], bool), np.array([[0, 1, 1, 0]], bool)
    for form in (
        np.asarray,
        Image.fromarray,
        np.ndarray.tolist,
        lambda m: torch.tensor(m * 0.7 + 0.1),
    ):
        values = measured(both, form(clean), form(perturbed))
        assert values == {"mask IoU": 1 / 3, "pixel agreement": 0.5}
    assert measured(both, [[1, 1, 2, 0]], [[1, 2, 2, 0]]) == {
        "mask IoU": 0.5,
        "pixel agreement": 0.75,
    }


def test_of_picks_a_part_and_names_the_criterion():
    relation = relations.levenshtein(of="text")
    assert measured(relation, Entity("ab", 1), Entity("ac", 2)) == {"text: edit distance": 1}
    assert not relation.users_code
    assert relations.same_set(of="text")([Entity("a", 1)], [Entity("a", 2)])
    assert measured(relations.equal(of=0, name="first"), (1, 2), (1, 3)) == {"first": 1}
    assert relations.equal(of=len).users_code


def test_a_custom_measure_may_read_the_calls_inputs():
    def drift(clean, perturbed, image, scale=2):
        return torch.tensor(scale * (perturbed - clean) / len(image), requires_grad=True)

    relation = relations.custom(drift, at_most=0.1)
    assert relation.reads == ("image",)
    assert measured(relation, 1, 2, image="abcd") == {"drift": 0.5}
    assert relation.criteria[0].describe(0.5) == "drift 0.5, needs at most 0.1"


def test_any_boolean_function_is_a_relation():
    for kind in (bool, np.bool_, torch.tensor):
        relation = as_relation(lambda a, b, kind=kind: kind(a < b))
        assert relation(1, 2)
        assert not relation(2, 1)
    with pytest.raises(ZeroDivisionError):
        as_relation(lambda a, b: a / b > 1)(1, 0)


@pytest.mark.parametrize("result", [None, 0.7, "yes", np.ones(2, bool)])
def test_a_relation_that_returns_no_boolean_is_refused(result):
    with pytest.raises(SetaError, match="must return True or False"):
        as_relation(lambda a, b: result)(1, 1)


@pytest.mark.parametrize("name", relations.__all__)
def test_an_uncalled_constructor_is_refused(name):
    with pytest.raises(SetaError, match=rf"write relations\.{name}\(\)"):
        as_relation(getattr(relations, name))


@pytest.mark.parametrize(
    "form",
    [
        lambda label, score: {"class_id": label, "score": score},
        lambda label, score: {"labels": torch.tensor([label]), "scores": torch.tensor([score])},
        lambda label, score: {"text": "a", "labels": [0, label], "scores": [0.1, score]},
        lambda label, score: (torch.eye(9)[label] * score).max(0),
        lambda label, score: (torch.eye(9)[[label]] * score).topk(2),
        lambda label, score: [label, score],
        lambda label, score: (score, label),
        lambda label, score: (np.array([label]), np.array([score])),
        lambda label, score: (label, np.array([score, 1 - score])),
        lambda label, score: (torch.eye(9)[label] * score).sort(),
        lambda label, score: {"index": label, "top_prob": score},
        lambda label, score: {"name": "photo", "prediction": label, "probability": score},
        lambda label, score: [(label, score), (int(score * 10) + 10, 0.05)],
        lambda label, score: {"labels": [1, label], "scores": [score - 0.2, 0.5]},
    ],
)
def test_a_class_number_beside_its_score_is_not_taken_for_a_score(form):
    assert relations.same_label()(form(3, 0.9), form(3, 0.6))
    assert not relations.same_label()(form(3, 0.9), form(7, 0.9))


def test_a_score_beside_several_unknown_fields_is_refused():
    with pytest.raises(SetaError, match="of="):
        relations.same_label()({"a": 3, "b": 4, "score": 0.9}, {"a": 7, "b": 4, "score": 0.9})


@pytest.mark.parametrize(
    "form",
    [
        lambda label: [{"box": DOG.box, "name": label}],
        lambda label: [{"box": DOG.box, "class_name": label}],
        lambda label: {"boxes": [DOG.box], "classes": [label]},
    ],
)
def test_a_detections_label_is_found_under_its_usual_names(form):
    assert relations.detections()(form("dog"), form("dog"))
    assert not relations.detections()(form("dog"), form("cat"))


def test_an_edit_distance_is_exact_unless_it_is_far_beyond_its_threshold():
    text = "ab" * 2000
    assert only(relations.levenshtein(2), text, "x" * 1000 + text[1000:]) == 1000
    assert only(relations.levenshtein(2), text, "x" * 4000) == INF
    assert only(relations.levenshtein(400), text, "x" * 4000) == 4000
    assert only(relations.levenshtein(1e300), "a", "") == 1
    assert "too far apart" in relations.levenshtein(2).criteria[0].describe(INF)
