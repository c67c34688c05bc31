"""A pipeline with a relay before its weak model, and one with a part that is merely random."""

import random

import seta
from tests.engine.test_unsteady_components import EQUAL, breaks, nudge

STRETCH = "resize → classify"


def relayed():
    pipeline = seta.Pipeline("relayed", source="x")
    pipeline.component(name="resize")(lambda x: [x])
    pipeline.component(name="classify", relations=EQUAL)(lambda resize: breaks(resize[0], "c", 0.4))
    pipeline.component(name="other", relations=EQUAL)(lambda x: breaks(x, "other", 0.12))
    pipeline.component(name="answer", relations=EQUAL)(lambda classify, other: classify or other)
    return pipeline


def dicey(weakness):
    pipeline, dice = seta.Pipeline("dicey", source="x"), random.Random(1)
    pipeline.component(name="dice", relations=EQUAL)(lambda x: dice.random() < 0.12)
    pipeline.component(name="model", relations=EQUAL)(lambda x: breaks(x, "model", weakness))
    pipeline.component(name="answer", relations=EQUAL)(lambda dice, model: (dice, model))
    return pipeline


def run(pipeline, workspace, samples=60):
    return seta.run(pipeline, range(samples), [nudge], [1, 2], workspace=workspace)
