"""Whether two texts say the same, as an entailment model or a sentence model reads them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from seta.errors import SetaError
from seta.relations.base import Criterion, Relation, checked
from seta.relations.building import arguments, build
from seta.relations.discrete import as_text
from seta.relations.paths import Ambiguous, Of
from seta.relations.reading import numeric_array
from seta.relations.text_models import TextModel, load_text_model

DEFAULT_MODEL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
# Tuned in benchmarks/same_meaning.py. A bare answer is no claim, so a model finds it mostly
# neutral, and a little contradictory, to a sentence that gives it. A real denial is near 1.
_WEIGHT_OF_NEUTRAL = 0.01
_POWER_OF_CONTRADICTION, _POWER_IN_A_QUOTATION = 2, 6
# In words. The start of the clean text may be a bare answer, such as its subject, or be cut off.
_SHORT_START, _LONG_START = 3, 8
_NUMBER = re.compile(r"(?:(?<!\S)-)?\d+(?:[.,]\d+)*")
_END = ".!?。！？"


def same_meaning(
    at_least: float = 0.75,
    *,
    model: str | Callable[[str], Any] = DEFAULT_MODEL,
    of: Of = None,
    name: str | None = None,
) -> Relation:
    """The texts say the same, however they are worded.

    By default, one must follow from the other, with no number changed and neither contradicting
    the other. So a shorter answer holds. It does not see the question: to tell whether the part
    that was kept is the one asked for, use `judge`.

    Args:
        at_least: The lowest support by an entailment model, or cosine of two embeddings.
        model: The hub name or folder of an entailment model or a mean-pooled sentence model, which
            is loaded on first use and needs `transformers`; or a function from a text to a vector.
            Embeddings are quicker, and hardly notice a "not" or another number.
        of: The part of the output that holds the text.
        name: What reports call the relation.

    Raises:
        SetaError: `at_least` is not from -1 to 1, or `model` is neither a name nor a function; or
            the relation meets text whose characters the model does not know.

    Example:
        >>> same_meaning()("Your parcel will arrive tomorrow.", "Your package arrives tomorrow.")
        True
    """
    threshold = checked("same_meaning(at_least=)", at_least, -1, 1)
    if not (callable(model) or (isinstance(model, str) and model.strip())):
        raise SetaError(
            "relations.same_meaning(model=) takes a model's name or a function from a text to a "
            f"vector, not {model!r:.60}."
        )
    # A model's name may be a private path.
    code = arguments("at_least", model=None if model == DEFAULT_MODEL else ...)
    criteria = [Criterion("similarity of meaning", threshold, measured=True, code=code)]

    def compare(clean: str, perturbed: str) -> tuple[float]:
        clean, perturbed = clean.strip(), perturbed.strip()
        if clean == perturbed or not (clean and perturbed):
            return (float(clean == perturbed),)
        if callable(model):
            return (_cosine(model(clean), model(perturbed)),)
        return (_by_model(load_text_model(model), clean, perturbed, threshold),)

    relation = build("same_meaning", criteria, as_text, compare, of, name, asks_a_model=True)
    return replace(relation, users_code=relation.users_code or callable(model))


def _by_model(model: TextModel, clean: str, perturbed: str, threshold: float) -> float:
    clean, perturbed = _with_symbols_named(clean), _with_symbols_named(perturbed)
    if model.judges_entailment:
        measure = _support(model, clean, perturbed)
    else:
        measure = _cosine(model.embedding(clean), model.embedding(perturbed))
    # What the model cannot read may hide a change, but explains none that it saw in the rest.
    before, after = model.unknown_parts(clean), model.unknown_parts(perturbed)
    if before != after and (measure >= threshold or 2 * len(before) > len(clean)):
        raise Ambiguous(
            f"relations.same_meaning()'s model cannot read {before or after!r:.40}. Give model= "
            "one that knows this script, or use relations.judge()."
        )
    return measure


def _with_symbols_named(text: str) -> str:
    """Models tell "thumbs up sign" from "thumbs down sign", but not the two emoji."""
    return "".join(
        f" {unicodedata.name(one, one).lower()} " if unicodedata.category(one) == "So" else one
        for one in text
    )


def _support(model: TextModel, clean: str, perturbed: str) -> float:
    """e / (e + c² + n / 100), of the chances of entailment, contradiction and neither."""
    if _has_another_number(clean, perturbed) or _is_cut_off(clean, perturbed):
        return 0.0
    entailed, contradicted = model.inference(clean, perturbed)
    if _quotes(clean, perturbed) or _quotes(perturbed, clean):
        return round(1 - contradicted**_POWER_IN_A_QUOTATION, 6)
    neutral = max(0, 1 - entailed - contradicted)
    against = contradicted**_POWER_OF_CONTRADICTION + _WEIGHT_OF_NEUTRAL * neutral
    return round(entailed / (entailed + against), 6)


def _has_another_number(clean: str, perturbed: str) -> bool:
    """Whether each has a number that the other lacks, which models take for a rounding."""
    before, after = (Counter(map(_bare_number, _NUMBER.findall(t))) for t in (clean, perturbed))
    return bool(before - after and after - before)


def _bare_number(written: str) -> str:
    """Equal for "1,000.50" and "1000.5"."""
    whole, _, fraction = re.sub(r",(?=\d{3}(?!\d))", "", written).replace(",", ".").partition(".")
    return f"{whole.lstrip('0')}.{fraction.rstrip('0')}"


def _is_cut_off(clean: str, perturbed: str) -> bool:
    is_start = clean.startswith(perturbed) and any(map(str.isalnum, clean[len(perturbed) :]))
    longest_answer = np.clip(len(clean.split()) / 2, _SHORT_START, _LONG_START)
    return is_start and perturbed[-1] not in _END and bool(len(perturbed.split()) > longest_answer)


def _quotes(sentence: str, answer: str) -> bool:
    """Whether it holds the whole of an answer. One such as "the" or "no" is in too many."""
    words = answer.strip().rstrip(_END)
    is_too_slight = len(words) <= 3 and not re.search(r"\d|[A-Z]{2}", words)
    pattern = rf"(?<!\w){re.escape(words)}(?!\w)"
    return not is_too_slight and bool(re.search(pattern, sentence, re.IGNORECASE))


def _cosine(*embeddings: Any) -> float:
    first, second = map(_vector, embeddings)
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return round(float(first @ second / lengths), 6) if lengths else 0.0


def _vector(embedding: Any) -> Any:
    vector = numeric_array(embedding)
    if vector is None or vector.squeeze().ndim != 1 or not np.isfinite(vector).all():
        raise SetaError(
            f"same_meaning's model gave {embedding!r:.60}. It must return one vector of finite "
            "numbers for a text."
        )
    return vector.ravel().astype(float)
