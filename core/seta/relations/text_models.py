"""The models from the hub that `same_meaning` asks, each loaded once in a process."""

import re
import threading
from functools import cache, lru_cache
from typing import Any

from seta.usercode.seeding import globals_restored
from seta.usercode.tracebacks import UsersCodeError, summarise

# A claim and a window of the text that it may follow from fit into 512 tokens together.
_WINDOW_TOKENS, _OVERLAP_TOKENS, _CLAIM_TOKENS = 256, 64, 128
_BATCH = 4
_SENTENCE_BREAK = re.compile(r"(?<=[^\sA-Z][.!?])\s+(?![a-z\d])|(?<=[。！？])|\n")


class TextModel:
    """An entailment model if it has classes for that, and otherwise a sentence model."""

    def __init__(self, name: str) -> None:
        import transformers

        labels = transformers.AutoConfig.from_pretrained(name).id2label or {}
        classes = {str(label).lower(): int(index) for index, label in labels.items()}
        self.judges_entailment = {"entailment", "contradiction"} <= classes.keys()
        self._classes = [classes.get("entailment"), classes.get("contradiction")]
        kind = "AutoModelForSequenceClassification" if self.judges_entailment else "AutoModel"
        network = getattr(transformers, kind).from_pretrained(name, dtype="float32")
        self._network = network.requires_grad_(False)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        # A tokenizer keeps its settings for truncation as state, so it serves one thread at a time.
        self._lock = threading.Lock()
        self.embedding = lru_cache(maxsize=256)(self._embedding)
        self.inference = lru_cache(maxsize=1024)(self._inference)

    def unknown_parts(self, text: str) -> str:
        """The characters of `text` that have no token."""
        tokens = self._tokens(text, return_offsets_mapping=True, verbose=False)
        places = zip(tokens.input_ids, tokens.offset_mapping, strict=True)
        unknown = self._tokenizer.unk_token_id
        return "".join(text[start:end] for token, (start, end) in places if token == unknown)

    def _embedding(self, text: str) -> Any:
        """The mean over all tokens. A long text is read in windows, so that its end counts too."""
        windows = self._tokens(
            text,
            truncation=True,
            max_length=min(_WINDOW_TOKENS, self._tokenizer.model_max_length),
            return_overflowing_tokens=True,
            padding=True,
            return_tensors="pt",
        )
        states = self._network(input_ids=windows.input_ids, attention_mask=windows.attention_mask)
        return states.last_hidden_state[windows.attention_mask.bool()].mean(0).numpy()

    def _inference(self, first: str, second: str) -> tuple[float, float]:
        """The chances that one text entails all of the other, and that it contradicts some."""
        ways = self._questions(first, second), self._questions(second, first)
        chances = self._chances([one for way in ways for claim in way for one in claim])
        entailed, contradicted = [], [0.0]
        for way in ways:
            supports = [1.0]
            for claim in way:
                answers = [chances[question] for question in claim]
                # The window that supports a claim is the one that speaks of it.
                support, against = max(answers)
                supports.append(support)
                contradicted.append(against if support > 0.5 else max(c for _, c in answers))
            entailed.append(min(supports))
        return max(entailed), max(contradicted)

    def _questions(self, premise: str, text: str) -> list[list[tuple[str, str]]]:
        """For each claim of `text`, (window, claim) with each window of `premise`.

        Sentences that the two share are no claims, since they would drown the others.
        """
        shared = set(_sentences(premise))
        news = " ".join(sentence for sentence in _sentences(text) if sentence not in shared)
        windows = self._pieces(premise, _WINDOW_TOKENS, _OVERLAP_TOKENS) or [""]
        claims = self._pieces(news, _CLAIM_TOKENS, 0)
        return [[(window, claim) for window in windows] for claim in claims]

    def _chances(self, questions: list[tuple[str, str]]) -> dict[tuple[str, str], list[float]]:
        """Of entailment and of contradiction."""
        chances = []
        for start in range(0, len(questions), _BATCH):
            sides = map(list, zip(*questions[start : start + _BATCH], strict=True))
            logits = self._network(**self._tokens(*sides, padding=True, return_tensors="pt")).logits
            chances += logits.softmax(1)[:, self._classes].tolist()
        return dict(zip(questions, chances, strict=True))

    def _pieces(self, text: str, size: int, overlap: int) -> list[str]:
        """Parts of `text` of at most `size` tokens, which begin with a sentence where they can."""
        pieces: list[list[tuple[str, int]]] = [[]]
        for sentence in _sentences(text):
            options = {"add_special_tokens": False, "return_offsets_mapping": True}
            places = self._tokens(sentence, verbose=False, **options).offset_mapping
            for first in range(0, len(places), size):
                part = places[first : first + size]
                if (filled := sum(tokens for _, tokens in pieces[-1])) + len(
                    part
                ) > size and filled:
                    pieces.append([last for last in pieces[-1][-1:] if last[1] <= overlap])
                pieces[-1].append((sentence[part[0][0] : part[-1][1]], len(part)))
        return [" ".join(words for words, _ in piece) for piece in pieces if piece]

    def _tokens(self, *texts: Any, **options: Any) -> Any:
        with self._lock:
            return self._tokenizer(*texts, **options)


def _sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_BREAK.split(text) if (sentence := part.strip())]


@cache
def load_text_model(name: str) -> TextModel:
    try:
        with globals_restored():
            return TextModel(name)
    except (ImportError, OSError, ValueError) as error:
        raise UsersCodeError(
            f"relations.same_meaning() could not load '{name}' ({summarise(error):.300}). It "
            "needs `pip install transformers` and the model, from the hub or a folder; or give "
            "model= a function from a text to a vector."
        ) from error
