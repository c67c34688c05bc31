"""Question answering: retrieve paragraphs, rerank them, and read the answer from the best.

    seta run qa --data my_squad.json

Each question is looked up among all the paragraphs of its file, which every worker must be able
to read.
"""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import seta
from seta import relations
from seta_samples import SAMPLES, built_in

CANDIDATES = 4
LONGEST_ANSWER = 30
# A logit of the cross-encoder.
LEAST_RELEVANCE = -5


def questions(path: str | Path) -> list[seta.Sample]:
    """A SQuAD file's questions. Each names the file, rather than carry all its paragraphs."""
    file = Path(path).resolve()
    samples = seta.load_samples(file, within=file.parent)
    if "context" not in samples[0].meta:
        raise seta.SetaError(f"{path} has no paragraphs to search: qa needs a SQuAD JSON file.")
    # Indexing refuses a broken question, where iterating would skip it.
    found = [samples[i] for i in range(len(samples))]
    return [replace(sample, meta={**sample.meta, "corpus": str(file)}) for sample in found]


pipeline = seta.Pipeline(
    "qa",
    source="question",
    description=SAMPLES["qa"].description,
    samples=Path(built_in.__file__).with_name("questions.json"),
    load=questions,
    perturbations=["keyboard_typos", "ocr_confusions", "synonyms"],
    severities=[2, 4],
)


def from_hub(task: str, name: str, device: str) -> tuple[Any, Any]:
    import transformers

    model = getattr(transformers, task).from_pretrained(name).requires_grad_(False).to(device)
    return transformers.AutoTokenizer.from_pretrained(name), model


@pipeline.resource
def minilm(device: str) -> Any:
    """A function from a question and a file to that file's paragraphs, nearest first."""
    import torch

    tokenizer, model = from_hub("AutoModel", "sentence-transformers/all-MiniLM-L6-v2", device)

    def embed(text: str) -> torch.Tensor:
        tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt").to(device)
        return torch.nn.functional.normalize(model(**tokens).last_hidden_state[0].mean(0), dim=0)

    @cache
    def index(corpus: str) -> tuple[list[str], torch.Tensor]:
        paragraphs = list(dict.fromkeys(s.meta["context"] for s in questions(corpus)))
        return paragraphs, torch.stack([embed(paragraph) for paragraph in paragraphs])

    def search(question: str, corpus: str) -> list[str]:
        paragraphs, vectors = index(corpus)
        return [paragraphs[i] for i in (vectors @ embed(question)).argsort(descending=True)]

    return search


@pipeline.resource
def cross_encoder(device: str) -> Any:
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    return from_hub("AutoModelForSequenceClassification", name, device)


@pipeline.resource
def distilbert(device: str) -> Any:
    name = "distilbert/distilbert-base-cased-distilled-squad"
    return from_hub("AutoModelForQuestionAnswering", name, device)


def keeps_the_source(clean: list[str], perturbed: list[str], meta: Any) -> bool:
    """The other candidates may change freely: they are there to be thrown away."""
    return meta["context"] in perturbed or meta["context"] not in clean


def with_the_source(question: str, meta: Any, minilm: Any) -> list[str]:
    """The retriever's own candidates, with the source in place of the last if it is missing."""
    found = list(minilm(question, meta["corpus"])[:CANDIDATES])
    return found if meta["context"] in found else [*found[:-1], meta["context"]]


def words(answer: str) -> str:
    """An answer without its case, punctuation and articles, as SQuAD scores it."""
    kept = re.sub(r"[^\w\s]", "", answer.lower()).split()
    return " ".join(word for word in kept if word not in {"a", "an", "the"})


@pipeline.component(
    relations=[keeps_the_source],
    correct=lambda output, label, meta: meta["context"] in output,
    truth=with_the_source,
)
def retriever(question: str, meta: Any, minilm: Any) -> list[str]:
    return list(minilm(question, meta["corpus"])[:CANDIDATES])


def relevance(question: str, paragraph: str, cross_encoder: Any) -> float:
    tokenizer, model = cross_encoder
    tokens = tokenizer(question, paragraph, truncation=True, return_tensors="pt")
    return float(model(**tokens.to(model.device)).logits)


# A right output is known only where the inputs allow one: None leaves the call as it is.
@pipeline.component(
    relations=[relations.equal()],
    truth=lambda retriever, meta: meta["context"] if meta["context"] in retriever else None,
)
def reranker(question: str, retriever: list[str], cross_encoder: Any) -> str:
    return max(retriever, key=lambda paragraph: relevance(question, paragraph, cross_encoder))


@pipeline.fix("reranker")
def check_relevance(question: str, retriever: list[str], cross_encoder: Any) -> str:
    """A guard: the reader finds an answer in any paragraph, however unrelated."""
    scores = {paragraph: relevance(question, paragraph, cross_encoder) for paragraph in retriever}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < LEAST_RELEVANCE:
        raise LookupError("No paragraph is about the question")
    return best


@pipeline.component(
    relations=[relations.equal(of=words)],
    correct=lambda output, label: words(output) in map(words, label) if label else None,
    truth=lambda label, reranker, meta: label[0] if reranker == meta["context"] else None,
)
def reader(question: str, reranker: str, distilbert: Any) -> str:
    """The likeliest span. A long paragraph is read in overlapping windows."""
    tokenizer, model = distilbert
    windows = tokenizer(
        question,
        reranker,
        truncation="only_second",
        stride=128,
        return_overflowing_tokens=True,
        padding=True,
        return_tensors="pt",
    ).to(model.device)
    scores = model(input_ids=windows.input_ids, attention_mask=windows.attention_mask)
    spans = []
    for number, window in enumerate(windows.encodings):
        starts, ends = scores.start_logits[number].tolist(), scores.end_logits[number].tolist()
        inside = [i for i, text in enumerate(window.sequence_ids) if text == 1]
        offsets = window.offsets
        spans += [
            (starts[first] + ends[last], offsets[first][0], offsets[last][1])
            for at, first in enumerate(inside)
            for last in inside[at : at + LONGEST_ANSWER]
        ]
    _, start, end = max(spans)
    return reranker[start:end]
