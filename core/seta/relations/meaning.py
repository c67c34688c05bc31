"""Whether two texts say the same, by the cosine of their embeddings."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from seta.errors import SetaError
from seta.relations.base import Criterion, Relation, checked
from seta.relations.building import arguments, build
from seta.relations.discrete import as_text
from seta.relations.paths import Of
from seta.relations.reading import numeric_array
from seta.usercode.seeding import globals_restored
from seta.usercode.tracebacks import UsersCodeError, summarise

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_WINDOW_TOKENS = 256


def same_meaning(
    at_least: float = 0.75,
    *,
    model: str | Callable[[str], Any] = DEFAULT_MODEL,
    of: Of = None,
    name: str | None = None,
) -> Relation:
    """The texts are close in meaning, however they are worded.

    Embeddings hardly notice a "not" or another number; hold those with a relation of their own.

    Args:
        at_least: The lowest cosine similarity of the two embeddings.
        model: The hub name or folder of a mean-pooled sentence model, which is loaded on first use
            and needs `transformers`; or a function from a text to a vector.
        of: The part of the output that holds the text.
        name: What reports call the relation.

    Raises:
        SetaError: `at_least` is not from -1 to 1, or `model` is neither a name nor a function.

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
        return (1.0 if clean == perturbed else _similarity(model, clean, perturbed),)

    relation = build("same_meaning", criteria, as_text, compare, of, name, asks_a_model=True)
    return replace(relation, users_code=relation.users_code or callable(model))


def _similarity(model: str | Callable[[str], Any], *texts: str) -> float:
    if not all(text.strip() for text in texts):
        return float(not any(text.strip() for text in texts))
    first, second = (
        _vector(model(text) if callable(model) else _embedded(model, text)) for text in texts
    )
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


@lru_cache(maxsize=256)
def _embedded(model: str, text: str) -> Any:
    """The mean over all tokens. A long text is read in windows, so that its end counts too."""
    tokenizer, network = _loaded(model)
    windows = tokenizer(
        text,
        truncation=True,
        max_length=min(_WINDOW_TOKENS, tokenizer.model_max_length),
        return_overflowing_tokens=True,
        padding=True,
        return_tensors="pt",
    )
    states = network(input_ids=windows.input_ids, attention_mask=windows.attention_mask)
    return states.last_hidden_state[windows.attention_mask.bool()].float().mean(0).numpy()


@cache
def _loaded(model: str) -> tuple[Any, Any]:
    try:
        with globals_restored():
            from transformers import AutoModel, AutoTokenizer

            network = AutoModel.from_pretrained(model).requires_grad_(False)
            return AutoTokenizer.from_pretrained(model), network
    except (ImportError, OSError, ValueError) as error:
        raise UsersCodeError(
            f"relations.same_meaning() could not load '{model}' ({summarise(error):.300}). It "
            "needs `pip install transformers` and the model, from the hub or a folder; or give "
            "model= a function from a text to a vector."
        ) from error
