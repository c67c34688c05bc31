"""spaCy's `Doc`, `Span` and `Token` by their content, without the vocabulary that they all share.

Pickling or deep-copying a `Doc` takes that along, at hundreds of times the cost of making it.
"""

import sys
from collections.abc import Callable
from typing import Any

_ANNOTATIONS = (
    *("ORTH", "SPACY", "NORM", "TAG", "POS", "MORPH", "LEMMA", "HEAD", "DEP", "SENT_START"),
    *("ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "ENT_ID"),
)


def is_spacy_loaded() -> bool:
    return "spacy.tokens" in sys.modules


def is_spacy(value: Any) -> bool:
    tokens: Any = sys.modules.get("spacy.tokens")
    # While it is being imported, the module lacks its classes.
    return hasattr(tokens, "Token") and isinstance(value, (tokens.Doc, tokens.Span, tokens.Token))


def spacy_state(value: Any) -> Any:
    """All that a reader could find in it, for a digest. A span leads to its whole document."""
    if value.doc is not value:
        return _place(value), value.doc
    groups = {name: (group.attrs, [*map(_place, group)]) for name, group in value.spans.items()}
    tokens = value.to_array(_ANNOTATIONS)
    return tokens, value.tensor, value.cats, value.sentiment, groups, _by_place(value.user_data)


def spacy_copy(value: Any, docs: dict[int, Any], copy: Callable[[Any, dict[int, Any]], Any]) -> Any:
    """`docs` has the documents copied so far, by their id, so that their spans stay with them.

    `copy` copies any other value.
    """
    if id(old := value.doc) not in docs:
        try:
            docs[id(old)] = old.copy()
        except Exception:  # An extension holds what spaCy cannot copy, such as a span.
            content = old.to_dict(exclude=["user_data", "user_hooks"])
            docs[id(old)] = type(old)(old.vocab).from_dict(content)
            docs[id(old)].user_data = copy(old.user_data, docs)
    doc = docs[id(old)]
    if value.doc is value:
        return doc
    if _is_token(value):
        return doc[value.i]
    ids = {"label": value.label, "kb_id": value.kb_id, "span_id": value.id}
    return type(value)(doc, value.start, value.end, **ids)


def spacy_fields(value: Any) -> dict[str, Any]:
    """What a person reads of it: its text, and the annotations that it has."""
    if _is_token(value):
        found = {"lemma": value.lemma_, "pos": value.pos_, "dep": value.dep_}
    elif value.doc is not value:
        found = {"label": value.label_, "kb_id": value.kb_id_}
    else:
        found = _annotations(value)
    # Having no entities is a result too.
    kept = {name: part for name, part in found.items() if len(part) or name == "ents"}
    return {"text": value.text} | kept


def vocabulary_settings(vocab: Any) -> list[Any]:
    """What decides a `Vocab`'s answers, without the words that it has met, which only grow."""
    vectors, lookups = vocab.vectors.to_bytes(exclude=["strings"]), vocab.lookups.to_bytes()
    return [vectors, lookups, vocab.lex_attr_getters, vocab.get_noun_chunks]


def _annotations(doc: Any) -> dict[str, Any]:
    found = {"ents": list(doc.ents), "cats": doc.cats}
    found["spans"] = {name: list(group) for name, group in doc.spans.items()}
    # An extension's value is filed under ("._.", its name, and the start and end of its span).
    found["extensions"] = {
        key[1] if key[2] is None else f"{key[1]} at {key[2]}": part
        for key, part in doc.user_data.items()
        if isinstance(key, tuple) and len(key) >= 4 and key[0] == "._." and key[1] != "trf_data"
    }
    if doc.has_annotation("SENT_START") and len(doc) > 1:
        found["sents"] = [sentence.text for sentence in doc.sents]
    found["tokens"] = [token.text for token in doc]
    for name in ("lemma", "pos", "tag", "dep"):
        if doc.has_annotation(name.upper()):
            found[name] = [getattr(token, f"{name}_") for token in doc]
    if "dep" in found:
        found["head"] = [token.head.i for token in doc]
    return found


def _by_place(data: Any) -> Any:
    """With the places of spans in their stead, since those lead back to the document."""
    if isinstance(data, dict):
        return {key: _by_place(part) for key, part in data.items()}
    if isinstance(data, list | tuple):
        return [_by_place(part) for part in data]
    return _place(data) if is_spacy(data) and data.doc is not data else data


def _is_token(value: Any) -> bool:
    return isinstance(value, sys.modules["spacy.tokens"].Token)


def _place(part: Any) -> tuple[int, ...]:
    return (part.i,) if _is_token(part) else (part.start, part.end, part.label, part.kb_id, part.id)
