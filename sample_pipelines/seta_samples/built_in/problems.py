"""Synthetic word problems of one step, generated from a seed."""

import operator
import random

import seta

NAMES = ("Ada", "Ben", "Carla", "Ivan", "Lena", "Maya", "Omar", "Ravi")
THINGS = ("apples", "books", "coins", "marbles", "shells", "stamps", "stickers")
STORIES = (
    ("{name} has {a} {things} and finds {b} more. How many are there now?", operator.add),
    ("{name} picks up {a} {things} today and {b} tomorrow. What is the total?", operator.add),
    ("{name} has {a} {things} and gives away {b}. How many are left?", operator.sub),
    ("A shop had {a} {things} and sold {b} of them. How many remain?", operator.sub),
    ("One bag holds {a} {things}. How many {things} are in {b} bags?", operator.mul),
    ("{name} collects {a} {things} each day. How many is that in {b} days?", operator.mul),
)


def problems(count: int = 30, seed: int = 0) -> list[seta.Sample]:
    """Each label is the answer."""
    rng = random.Random(seed)
    samples = []
    for number in range(count):
        story, solve = STORIES[number % len(STORIES)]
        a, b = rng.randint(20, 90), rng.randint(3, 19)
        text = story.format(name=rng.choice(NAMES), things=rng.choice(THINGS), a=a, b=b)
        samples.append(seta.Sample(text, id=f"synthetic-problem-{number}", label=solve(a, b)))
    return samples
