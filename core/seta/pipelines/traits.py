"""Traits: what a run has observed of a component, which nobody declared.

A trait is never taken back. Pairs that were done before it was known are done again.
"""

from collections.abc import Iterator

# (component, trait)
Traits = frozenset[tuple[str, str]]

# It gave two results for one set of arguments.
IMPURE = "impure"
# Its result depends on its own earlier calls in the trace.
STATEFUL = "stateful"
# Skipping it changes what later code does, and the result of that later code.
LEAVES_STATE, READS_STATE = "leaves state", "reads state"
# It differed between two traces of one sample, which then disagreed.
RANDOM = "random"
# It differed between two traces of one sample, so two results prove no state.
WOBBLES = "wobbles"
# Of the main function: a large array changes while it runs.
ALTERS_ARRAYS = "alters arrays"

_NOTES = {
    IMPURE: "gave two results for the same arguments, so replay never skips it.",
    STATEFUL: "gave results that depend on its earlier calls, so replay never skips it. If it "
    "keeps a state, declare that with stateful=True.",
    LEAVES_STATE: "leaves work that later code reads, and that is not in its result, so replay "
    "never skips it. If it returned that work, replay could tell it from its reader.",
}


def concern_only_replay(traits: Traits) -> bool:
    """Whether a pair with no violation is the same without them."""
    return all(trait in (IMPURE, LEAVES_STATE, READS_STATE, WOBBLES) for _, trait in traits)


def having(trait: str, traits: Traits) -> set[str]:
    return {name for name, one in traits if one == trait}


def notes_on(traits: Traits) -> Iterator[str]:
    for name, trait in sorted(traits):
        if trait in _NOTES and (name, RANDOM) not in traits:
            yield f"'{name}' {_NOTES[trait]}"
