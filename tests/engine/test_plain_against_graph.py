"""Random graphs, written again as plain code whose parts each take one opaque argument."""

import os
from dataclasses import dataclass

import pytest

import seta
from seta.boxes.detection import items_of
from tests.engine.random_graphs import as_pipeline, random_graph, relation_of, thing_of

SEEDS = range(int(os.environ.get("SETA_RANDOM_GRAPHS", 40)))
SAMPLES = [seta.Sample((index, 0), id=str(index), meta={"id": index}) for index in range(4)]
RAISED = object()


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


def as_plain_code(nodes, outputs):
    pipeline = seta.Pipeline("plain", source="x")

    def part(node):
        def call(prompt):
            return node.call(prompt.sample, prompt.severity, prompt.upstream)

        return pipeline.watch(
            name=node.name,
            relations=[relation_of(node)],
            key=lambda prompt: prompt.item,
            output=node.name in outputs,
        )(call)

    parts = {name: part(node) for name, node in nodes.items()}

    @pipeline.main
    def main(x, meta):
        results = {}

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
                    severity = x[1] * node.reads_sample
                    made[path] = parts[node.name](Prompt(severity, meta["id"], upstream, path))
                except ValueError:
                    made[path] = RAISED

    return pipeline


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_code_has_the_shares_of_its_graph(seed, tmp_path):
    nodes = random_graph(seed)
    graph = seta.run(as_pipeline(nodes), SAMPLES, [degrade], (1, 2, 3), workspace=tmp_path)
    # A graph sets a sample aside if a part raises on it, where this code catches the error.
    usable = [one for one in SAMPLES if one.id not in set(graph.set_aside()["sample"])]
    outputs = {one.name for one in graph._results().table.graph.components if one.output}
    plain = seta.run(
        as_plain_code(nodes, outputs), usable, [degrade], (1, 2, 3), workspace=tmp_path
    )
    for failure in ("any", "output"):
        expected, found = graph.causes(failure), plain.causes(failure)
        for column in ("share", "fixed_alone"):
            assert dict(found[column]) == pytest.approx(dict(expected[column]) | {"main": 0})
