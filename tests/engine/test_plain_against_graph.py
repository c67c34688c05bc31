"""Random graphs, written again as plain code whose parts each take one opaque argument."""

import os
import pickle
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import seta
from seta.analysis.causes import pair_shares
from seta.boxes.detection import items_of
from tests.engine.random_graphs import as_pipeline, random_graph, relation_of, thing_of

SEEDS = range(int(os.environ.get("SETA_RANDOM_GRAPHS", 16)))
SAMPLES = [seta.Sample((index, 0), id=str(index), meta={"id": index}) for index in range(4)]
RAISED = object()
UNALIGNED = {"scored", "unaligned", "replay error"}


def degrade(sample, severity, rng):
    return sample[0], severity


@dataclass
class Prompt:
    """The sample and the upstream outputs, fused. Only `item` is meant for a key."""

    severity: int
    sample: int
    upstream: list
    item: tuple


def identities(node, output):
    """What the graph form aligns its items by."""
    items = items_of(output)
    if node.kind in ("boxes", "records"):
        return [thing_of(item)[0] for item in items]
    return list(range(len(items)))


def as_plain_code(nodes, outputs, style="keys"):
    """With no `outputs`, the main function returns all the results. It is returned too.

    In the style "files" each prompt is a scratch file, and in "hidden" the sample is not in it.
    """
    pipeline, request = seta.Pipeline("plain", source="x"), {}

    def part(node):
        def call(prompt):
            prompt = pickle.loads(prompt.read_bytes()) if style == "files" else prompt
            severity = request["x"] * node.reads_sample if style == "hidden" else prompt.severity
            return node.call(prompt.sample, severity, prompt.upstream)

        watched = pipeline.watch(
            name=node.name,
            relations=[relation_of(node)],
            key=(lambda prompt: prompt.item) if style in ("keys", "hidden") else None,
            output=node.name in outputs,
        )(call)

        def through_a_file(prompt):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "prompt").write_bytes(pickle.dumps(prompt))
                return watched(Path(folder, "prompt"))

        return through_a_file if style == "files" else watched

    parts = {name: part(node) for name, node in nodes.items()}

    @pipeline.main
    def main(x, meta):
        results, request["x"] = {}, x[1]

        def read(node, name, path):
            """RAISED if what it would read has raised or been cut off."""
            other = nodes[name]
            if name in node.ancestors:
                output = results[name][path[: len(other.ancestors)]]
                return items_of(output)[identities(other, output).index(path[len(other.ancestors)])]
            shared = len(set(node.ancestors) & set(other.ancestors))
            scope = path[:shared]
            found = {
                at: one for at, one in results[name].items() if at[:shared] == scope[: len(at)]
            }
            if any(one is RAISED for one in found.values()):
                return RAISED
            return found.get(scope) if shared == len(other.ancestors) else list(found.values())

        for node in nodes.values():
            results[node.name] = made = {}
            paths = [] if node.parent else [()]
            for at, output in results[node.parent].items() if node.parent else ():
                if output is RAISED:
                    made[at] = RAISED
                else:
                    paths += [(*at, one) for one in identities(nodes[node.parent], output)]
            for path in paths:
                steering = read(node, node.gate, path) if node.gate else None
                if node.gate and steering is not RAISED and not node.passes(steering):
                    continue
                upstream = [read(node, name, path) for name in node.reads]
                if any(one is RAISED for one in (steering, *upstream)):
                    made[path] = RAISED
                    continue
                try:
                    severity = x[1] * node.reads_sample * (style != "hidden")
                    item = path if style in ("keys", "hidden") else ()
                    made[path] = parts[node.name](Prompt(severity, meta["id"], upstream, item))
                except ValueError:
                    made[path] = RAISED
        return None if outputs else repr(results)

    return pipeline, main


def run_of(pipeline, samples, tmp_path):
    return seta.run(pipeline, samples, [degrade], (1, 2, 3), workspace=tmp_path)


def assert_all_is_explained(run):
    names = list(run.causes().index)
    assert run.failure_rate("any", hardened=names).value == 0


@pytest.mark.parametrize(
    ("style", "seed"),
    [("keys", seed) for seed in SEEDS]
    + [(style, seed) for style in ("no keys", "files", "hidden") for seed in SEEDS[::4]],
)
def test_plain_code_has_the_shares_of_its_graph(style, seed, tmp_path):
    nodes = random_graph(seed)
    graph = run_of(as_pipeline(nodes), SAMPLES, tmp_path)
    # A graph sets a sample aside if a part raises on it, where this code catches the error.
    usable = [one for one in SAMPLES if one.id not in set(graph.set_aside()["sample"])]
    outputs = {one.name for one in graph._results().table.graph.components if one.output}
    plain = run_of(as_plain_code(nodes, outputs, style)[0], usable, tmp_path)
    assert_all_is_explained(plain)
    statuses = plain.pairs().sort_values(["sample", "severity"]).status.to_numpy()
    assert set(statuses) <= ({"scored"} if style in ("keys", "hidden") else UNALIGNED)
    expected, found = graph._results().table, plain._results().table
    columns = [found.graph.index(name) for name in (*expected.graph.names, "main")]
    for failure in ("any", "output"):
        wanted = np.pad(pair_shares(expected, failure)[statuses == "scored"], ((0, 0), (0, 1)))
        assert pair_shares(found, failure)[:, columns] == pytest.approx(wanted)


@pytest.mark.parametrize("style", ["no keys", "files", "hidden"])
@pytest.mark.parametrize("seed", SEEDS[1::8])
def test_plain_code_fails_where_calling_it_by_hand_does(seed, style, tmp_path):
    pipeline, main = as_plain_code(random_graph(seed), set(), style)
    run = run_of(pipeline, SAMPLES, tmp_path)
    assert_all_is_explained(run)
    scored = run.pairs().query("status == 'scored'")
    by_hand = [
        main((index, severity), {"id": index}) != main((index, 0), {"id": index})
        for index, severity in zip(map(int, scored["sample"]), scored.severity, strict=True)
    ]
    assert list(scored.output_failed) == by_hand
