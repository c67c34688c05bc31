"""When a worker experiments on users' code, to find the traits that nobody declared."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

import numpy as np

from seta.pipelines.plan import Plan
from seta.store.records import SCORED, Count, PairRecord, Retrace
from seta.tracing.context import Context
from seta.tracing.interventions import answering_from
from seta.tracing.plain.hidden_state import calls_lost, find_hidden_state, run_for_its_state
from seta.tracing.repeating import disagree, find_random, traced
from seta.tracing.trace import Job, Trace, Unscored
from seta.tracing.volatile import VolatileFields
from seta.usercode.tracebacks import UsersCodeError

# Failing samples that are traced again, for each component and each extent of its damage.
_SAMPLES_EACH = 12
# Failing pairs that are tried with and without skipping: the first, and one in so many.
_FIRST_PAIRS, _THEN_EVERY = 8, 50
_MOST_UNEXPLAINED = 20


class Checks:
    """One worker's experiments, and how many of each it has made."""

    def __init__(self, plan: Plan, private: bool) -> None:
        self._plan, self._private = plan, private
        # Components whose traits an earlier run has just found.
        self.unchanged: frozenset[str] = frozenset()
        self._volatile = VolatileFields()
        self._compared: set[str] = set()
        self._suspected: Counter[tuple[int, int]] = Counter()
        self._pairs: dict[int, list[PairRecord]] = {}
        self._failing = self._unexplained = 0
        # Parts whose calls were once missing from a second run. A model that warms up does that.
        self._have_vanished: set[str] = set()

    def is_due(self, reference: Context) -> bool:
        """Whether its trace has a component that was never seen in two traces of one sample."""
        reached = {name for name, stage in reference.clean.items() if stage.calls}
        return bool(reached - self._compared)

    def has_lost_calls(self, context: Context, trace: Trace) -> Job[bool]:
        """Whether a second run lacks calls. The second time, that is a cache, and stops the run."""
        lost = (yield from calls_lost(context, trace)) if self._plan.main else []
        if twice := [name for name in lost if name in self._have_vanished]:
            raise UsersCodeError(
                f"A cache that outlives the main function hides calls of '{twice[0]}', so they can "
                "be neither compared nor replayed. Watch the function that holds the cache in its "
                "place, or turn the cache off."
            )
        self._have_vanished.update(lost)
        return bool(lost)

    def repeat(self, sample: int, reference: Context, name: bytes) -> Job[Retrace | None]:
        """Traces its sample again. None if the two traces agree."""
        self._compared |= {name for name, stage in reference.clean.items() if stage.calls}
        try:
            held = answering_from(reference.clean, lambda c: c.component.name in self.unchanged)
            stack = [held] if self.unchanged else []
            again = yield from traced(reference, reference.subject.afresh(name), *stack)
            if not (yield from disagree(reference, again, self._volatile)):
                return None
            found = yield from find_random(reference, again)
        except Unscored:
            return None
        return Retrace(sample, {name: [] if self._private else found[name] for name in found})

    def after_violation(self, context: Context, trusted: Container[str]) -> Job[None]:
        """Looks for hidden state, right after a perturbed trace that is out of spec.

        The `trusted` parts passed this check in the run that their calls are taken from.
        """
        self._failing += 1
        if self._failing <= _FIRST_PAIRS or self._failing % _THEN_EVERY == 0:
            yield from find_hidden_state(context, trusted)

    def look_into(self, context: Context, observed: Trace) -> Job[None]:
        """Tries every known cause on a pair that replay cannot explain."""
        self._unexplained += 1
        if self._unexplained > _MOST_UNEXPLAINED or not self._plan.main:
            return
        if (yield from self.has_lost_calls(context, observed)):
            return
        subject = replace(context.subject.afresh(b"perturbed"), value=context.sample)
        yield from self.repeat(0, (yield from traced(context, subject)), b"again")
        yield from run_for_its_state(context)
        yield from find_hidden_state(context)

    def note(self, pair: PairRecord) -> None:
        if pair.status == SCORED:
            brief = PairRecord(pair.sample, pair.condition, SCORED, tally=pair.tally)
            brief.first, brief.failed = pair.first, bool(pair.failed or pair.turned_wrong)
            self._pairs.setdefault(pair.sample, []).append(brief)

    def is_suspect(self, sample: int) -> bool:
        """Whether chance may be why the sample's pairs failed, once all are noted.

        An odd clean trace changes the answer in most of its pairs, so those count apart.
        """
        pairs, graph = self._pairs.pop(sample, []), self._plan.graph
        if not any(pair.failed for pair in pairs):
            return False
        tallies = np.frombuffer(b"".join(pair.tally for pair in pairs), np.uint16)
        tallies = tallies.reshape(len(pairs), len(graph.components), len(Count))
        outputs = [info.output for info in graph.components]
        changed = np.mean(tallies[:, outputs, Count.VIOLATING].any(axis=1))
        extent = int(changed > 0) + int(changed > 0.5)
        blamed = {*np.nonzero(tallies[..., Count.OWN])[1].tolist(), *(p.first for p in pairs)}
        due = [(i, extent) for i in blamed - {-1} if self._suspected[i, extent] < _SAMPLES_EACH]
        self._suspected.update(due)
        return bool(due)
