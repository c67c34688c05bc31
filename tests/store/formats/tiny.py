"""The pipelines of the stored runs. A test repeats those runs, so they must give what they gave."""

import numpy as np

import seta
from seta import Detection, relations


def squares():
    """Synthetic: a bright square on a dark ground."""
    for number in range(4):
        image = np.full((32, 32, 3), 40, np.uint8)
        image[8:20, 4 + 4 * number : 16 + 4 * number] = 130 + 30 * number
        yield seta.Sample(image, id=f"square-{number}", label=number, meta={"place": "yard"})


def dim(image, severity, rng):
    return (image * (1 - severity / 12)).astype(np.uint8)


def within_ten(clean, perturbed):
    return abs(clean["level"] - perturbed["level"]) < 10


shapes = seta.Pipeline(
    "shapes",
    samples=list(squares()),
    perturbations=["gaussian_noise", "jpeg_compression", "rotate", dim],
    severities=[1, 5],
)


@shapes.component(relations=[relations.detections()])
def finder(image):
    rows, columns = np.nonzero(image.mean(axis=2) > 110)
    if not len(rows):
        return []
    box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return [Detection(tuple(map(int, box)), "square", 0.9)]


@shapes.component(
    for_each="finder",
    relations=[relations.equal(of=lambda output: output["shade"]), within_ten],
    correct=lambda output, label: output["shade"] == (130 + 30 * label) // 50,
)
def grader(image, finder):
    x0, y0, x1, y1 = map(int, finder.box)
    seta.show("crop", image[y0:y1, x0:x1])
    level = int(image[y0:y1, x0:x1].mean())
    return {"level": level, "shade": level // 50}


def shout(text, severity, rng):
    return text.upper() if severity > 1 else text


words = seta.Pipeline(
    "words",
    source="text",
    samples=["the quick brown fox jumps", "a slow green turtle naps", "one big red barn stands"],
    perturbations=["text", shout],
    severities=[1, 5],
)


@words.watch(relations=[relations.equal()])
def split(text):
    return text.split()


@words.watch(relations=[relations.equal()])
def vowels(word):
    return sum(letter in "aeiou" for letter in word)


@words.main(relations=[relations.equal(of=lambda total: total > 5)])
def count(text):
    return sum(vowels(word) for word in split(text))
