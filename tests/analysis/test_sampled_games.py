"""A sampled game's fast lookups, against the definition applied leaf by leaf."""

import random

import pytest

from seta.games.trees import Game, Leaf

PLAYERS = 70
EVERYONE = 2**PLAYERS - 1
# The others never violate, so no leaf mentions them.
FRAGILE = EVERYONE ^ 0b1010 ^ 1 << 69


def sampled_vote(rng):
    orders = tuple(tuple(rng.sample(range(PLAYERS), PLAYERS)) for _ in range(4))
    seen = {sum(1 << p for p in order[:n]) & FRAGILE for order in orders for n in range(71)}
    leaves = [Leaf(inside, FRAGILE ^ inside, rng.getrandbits(PLAYERS)) for inside in sorted(seen)]
    return Game(tuple(leaves), orders)


def nearest(game, coalition):
    within = [leaf for leaf in game.leaves if not leaf.inside & ~coalition]
    return min(within, key=lambda leaf: (leaf.outside & coalition).bit_count()).outcome


def test_a_coalition_gets_the_outcome_of_the_nearest_leaf_inside_it():
    game = sampled_vote(rng := random.Random(0))
    coalitions = [rng.getrandbits(PLAYERS) | rng.getrandbits(PLAYERS) for _ in range(50)]
    for coalition in (0, EVERYONE, *coalitions, *(leaf.inside for leaf in game.leaves)):
        assert game.outcome(coalition) == nearest(game, coalition)


def test_shares_are_the_mean_gains_along_the_orders():
    game, expected = sampled_vote(random.Random(1)), [0.0] * PLAYERS
    for order in game.orders:
        for n, player in enumerate(order):
            before = sum(1 << p for p in order[:n])
            gain = nearest(game, before | 1 << player) % 7 - nearest(game, before) % 7
            expected[player] += gain / len(game.orders)
    assert game.shapley(lambda outcome: outcome % 7, PLAYERS) == pytest.approx(expected)
