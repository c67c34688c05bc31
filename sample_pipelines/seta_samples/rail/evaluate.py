"""Measure the networks on unseen scenes: `python -m seta_samples.rail.evaluate`."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import seta
from seta_samples.rail import networks, pipeline, truth
from seta_samples.rail.rules import KINDS, decide
from seta_samples.rail.scenes import Scenes
from seta_samples.rail.weight_files import choose_weights


def measure(
    scenes: Iterable[seta.Sample], *, weights: Mapping[str, str | Path] | None = None
) -> dict[str, list[bool]]:
    """Each measure's hits and misses. Classifiers are judged on the detector's own crops."""
    files = choose_weights(weights or {})
    detector = networks.Detector().load(files["detector"])
    classifiers = {kind: networks.Classifier(kind).load(files[kind]) for kind in KINDS}
    results: dict[str, list[bool]] = defaultdict(list)
    for scene in scenes:
        found, labels = [], []
        for detection in detector.detect(scene.value):
            classifier = classifiers[detection.label]
            [reading] = classifier.read([classifier.crop(scene.value, detection.box)])
            labels.append(reading.label)
            item = truth.true_object(detection, scene.meta)
            results["detector precision"].append(item is not None and item not in found)
            if item is not None:
                found.append(item)
                results[detection.label].append(reading.label == item["label"])
        results["detector recall"] += [item in found for item in scene.meta["objects"]]
        results["decision"].append(decide(labels) == scene.label)
    return {
        name: results[name]
        for name in ("detector precision", "detector recall", *KINDS, "decision")
    }


def corrupt(scenes: Sequence[seta.Sample]) -> Iterable[seta.Sample]:
    """Each scene under one of the pipeline's default conditions, taken in turn."""
    conditions = list(product(pipeline.perturbations, pipeline.severities))
    for index, scene in enumerate(scenes):
        name, severity = conditions[index % len(conditions)]
        yield replace(scene, value=seta.perturb(scene.value, name, severity=severity, seed=index))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Measure the networks of the rail sample.")
    parser.add_argument("files", nargs="*", type=Path, metavar="NETWORK.pt", help="replacements")
    parser.add_argument("--scenes", type=int, default=1000)
    options = parser.parse_args(arguments)
    weights = {file.stem: file for file in options.files}
    try:
        choose_weights(weights)
        scenes = list(Scenes(range(options.scenes)))
        columns = [measure(scenes, weights=weights), measure(corrupt(scenes), weights=weights)]
    except seta.SetaError as error:
        parser.error(str(error))
    print("| Measure | Clean | Corrupted |\n|---|---|---|")
    for name in columns[0]:
        print("|", " | ".join([name, *(_rate(column[name]) for column in columns)]), "|")


def _rate(hits: list[bool]) -> str:
    return f"{sum(hits) / len(hits):.1%} of {len(hits)}" if hits else "no case"


if __name__ == "__main__":
    main()
