"""`seta.explain_change` against runs by hand on `qa`, and its estimates for eight changed parts.

python benchmarks/explained_changes.py qa SQUAD.json [--questions 30]
python benchmarks/explained_changes.py eight [--pipelines 40]
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import combinations
from math import comb
from pathlib import Path

import numpy as np

import seta
from seta.analysis import results_of
from seta.analysis.explaining.effects import Effects
from seta.analysis.explaining.search import MixSearch
from seta.execution.explaining.explaining import MAX_RUNS
from seta_samples import qa

EMBEDDINGS = "all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"
# By component, the edit of qa.py: another embedding model, k = 1, and answers of two tokens.
EDITS = {
    "retriever": EMBEDDINGS,
    "reranker": ("max(retriever, key", "max(retriever[:1], key"),
    "reader": ("LONGEST_ANSWER = 30", "LONGEST_ANSWER = 2"),
}


def shapley(names: Sequence[str], value: Callable[[frozenset[str]], float]) -> dict[str, float]:
    """From the formula, sharing no code with the engine."""

    def of(name: str) -> float:
        others = [other for other in names if other != name]
        return sum(
            (value(frozenset({*some, name})) - value(frozenset(some))) / comb(len(others), size)
            for size in range(len(names))
            for some in combinations(others, size)
        ) / len(names)

    return {name: of(name) for name in names}


def on_qa(squad: Path, count: int, folder: Path) -> None:
    paragraphs = [p for one in json.loads(squad.read_bytes())["data"] for p in one["paragraphs"]]
    chosen = [one | {"qas": one["qas"][:1]} for one in paragraphs[:count]]
    data = folder / "questions.json"
    data.write_text(json.dumps({"data": [{"title": "Some", "paragraphs": chosen}]}))
    sources = [Path(qa.__file__).read_text("utf-8")] * 2
    for before, after in EDITS.values():
        sources[1] = sources[1].replace(before, after)
    for name, source in zip(("old", "new"), sources, strict=True):
        (folder / name).mkdir()
        (folder / name / "pipeline.py").write_text(source, "utf-8")
    found = seta.explain_change(folder / "old", folder / "new", data, workspace=folder / "runs")
    print(found, f"{found.runs} runs", sep="\n")

    old, new = modules = [{"__file__": qa.__file__, "__name__": "by_hand"} for _ in sources]
    for module, source in zip(modules, sources, strict=True):
        exec(source, module)
    searches = [cache(module["minilm"]("cpu")) for module in modules]
    scorer, model = old["cross_encoder"]("cpu"), old["distilbert"]("cpu")
    rerank = cache(lambda question, found: old["reranker"](question, found, scorer))
    read = cache(lambda is_new, *asked: (new if is_new else old)["reader"](*asked, model))

    def accuracy(mix: Collection[str]) -> float:
        right = []
        for sample in qa.questions(data):
            k = 1 if "reranker" in mix else qa.CANDIDATES
            nearest = searches["retriever" in mix](sample.value, str(data))[:k]
            answer = read("reader" in mix, sample.value, rerank(sample.value, tuple(nearest)))
            right.append(qa.words(answer) in map(qa.words, sample.label))
        return float(np.mean(right))

    by_hand = shapley(list(EDITS), accuracy)
    print(found.effects().assign(by_hand=[by_hand[one.name] for one in found.changes]).round(4))


def with_eight(pipelines: int, folder: Path) -> None:
    """Synthetic games: three changes each break some samples, and so do two together."""
    names, samples = list("abcdefgh"), 200
    pipeline = seta.Pipeline("rows", source="x")
    pipeline.component(lambda x: x, name="same")
    run = seta.run(pipeline, list(range(samples)), [lambda x, *_: x + 1], [1], workspace=folder)
    table, runs, errors, covered, named = results_of(run).table, [], [], [], []
    for seed in range(pipelines):
        rng = np.random.default_rng(seed)
        order = rng.permutation(names).tolist()
        groups = [{name} for name in order[:3]] + [set(order[3:5])]
        breaks = [rng.random(samples) < rng.uniform(0.1, 0.3) for _ in groups]
        played = []

        def scores(mix, groups=groups, breaks=breaks):
            wrong = [rows for group, rows in zip(groups, breaks, strict=True) if group <= mix]
            return 1.0 - np.any([np.zeros(samples, bool), *wrong], axis=0)

        def play(mix, played=played, scores=scores):
            played.append(mix)
            return scores(mix)

        game = MixSearch(names, play, MAX_RUNS, seed).run(np.arange(samples) % 2 == 0)
        exact = shapley(names, lambda mix, scores=scores: scores(mix).mean())
        runs.append(len(played))
        for change in Effects(table, game, table.ids).of_changes():
            effect, truth = change.effect, exact[change.name]
            named.append((truth < 0, effect.high < 0))
            if truth:
                errors.append(abs(effect.value - truth))
                covered.append(effect.low <= truth <= effect.high)
    print(f"At most {max(runs)} of 256 mixes.")
    print(f"Error of an effect: mean {np.mean(errors):.4f}, largest {max(errors):.4f}.")
    print(f"Intervals that hold the exact effect: {sum(covered)} of {len(covered)}.")
    for is_harmful, what in ((True, "Harmful"), (False, "Harmless")):
        found = [is_named for harms, is_named in named if harms == is_harmful]
        print(f"{what} changes named: {sum(found)} of {len(found)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["qa", "eight"])
    parser.add_argument("squad", type=Path, nargs="?")
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--pipelines", type=int, default=40)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if asked.what == "qa":
            on_qa(asked.squad, asked.questions, Path(scratch))
        else:
            with_eight(asked.pipelines, Path(scratch))
