"""Inputs that a run holds more than once, which add no evidence."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from seta.store.reader import Reader
from seta.store.records import Condition, condition_of, sample_of

# Enough to rule out most perturbations without reading every pair.
_FIRST_PAIRS = 1000


def first_copies(digests: Mapping[int, str]) -> dict[int, int]:
    """For each sample, the first one with the same content."""
    first: dict[str | int, int] = {}
    return {
        sample: first.setdefault(digest or sample, sample) for sample, digest in digests.items()
    }


def alike_conditions(stored: Reader, conditions: Sequence[Condition]) -> tuple[list[int], ...]:
    """The conditions of each perturbation that gives the same input at every severity."""
    if not _ignoring_severity(stored.perturbed_digests(_FIRST_PAIRS), conditions):
        return ()
    names = _ignoring_severity(stored.perturbed_digests(), conditions)
    return tuple([one.id for one in conditions if one.perturbation == name] for name in names)


def _ignoring_severity(digests: Mapping[int, str], conditions: Sequence[Condition]) -> list[str]:
    inputs: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for pair, digest in digests.items():
        if condition_of(pair) < len(conditions):
            inputs[sample_of(pair), conditions[condition_of(pair)].perturbation].append(digest)
    repeated = {name for (_, name), found in inputs.items() if len(found) > 1}
    return sorted(repeated - {name for (_, name), found in inputs.items() if len(set(found)) > 1})
