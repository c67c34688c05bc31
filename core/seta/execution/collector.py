"""Keeping count of a run while it is written, and deciding when it should stop."""

import hmac
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from seta.execution.examples import ExampleRoom
from seta.execution.experiment import Experiment
from seta.execution.injected import UnsuitedFaults
from seta.execution.progress import Progress
from seta.execution.reuse.dependencies import Dependencies
from seta.execution.tasks import CallCount, Event, Found, Printed, TaskDone
from seta.pipelines.traits import Traits, concern_only_replay, notes_on
from seta.store import records
from seta.store.answer_spread import AnswerCounts, stored_spreads
from seta.store.header import CANCELLED, STOPPED, Header, read_header
from seta.store.kept_calls import KeptCalls
from seta.store.records import PairRecord, SampleRecord
from seta.store.usage import INPUT, Usage, cost_of, stored_usage, unpriced, unseen, usage_to_json
from seta.store.writer import Writer
from seta.usercode.redaction import redacted
from seta.usercode.tracebacks import UsersCodeError

_LOG_CHARACTERS = 2**14
_MOST_NOTES = 50
# A run stops once this share of its pairs has come to nothing, over enough samples and pairs.
_HOPELESS_SHARE, _HOPELESS_SAMPLES, _HOPELESS_PAIRS = 0.9, 10, 20


class Stop(Exception):
    """Ends a run with that status."""

    def __init__(self, status: str, message: str = "") -> None:
        super().__init__(message)
        self.status = status


class Collector:
    """Writes the events of workers to the run file, and keeps count."""

    def __init__(
        self,
        writer: Writer,
        experiment: Experiment,
        header: Header,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self.writer = writer
        self.experiment = experiment
        self.progress = Progress(**header.meta.get("progress", {}))
        self.examples = ExampleRoom(
            experiment.settings.example_megabytes,
            len(experiment.conditions),
            len(experiment.plan.components),
            header.meta.get("examples", ()),
        )
        writer.large_values.budget = experiment.settings.output_megabytes * 1e6
        self.reused: Counter[str] = Counter(header.meta.get("reused", {}))
        self.dependencies = Dependencies({})
        self.dependencies.add_code(experiment)
        # Nothing is written before, so that a refused resume leaves the run as it was.
        self.has_begun = False
        self.traits = header.traits
        # Whether pairs were dropped, for having been done before a trait was known.
        self.has_outdated_pairs = False
        self.calls = 0
        # Of the whole run, and since it was last started or resumed.
        self._usage = stored_usage(header.meta)
        self._new_usage: Usage = experiment.plan.pipeline._take_spent()
        if not header.graph:  # A new run has only what finding its parts and its estimate used.
            self._usage, self._new_usage = Counter(), self._usage + self._new_usage
        self.is_budget_spent = False
        # For limits, on samples that are traced already. How long that takes is not known.
        self.is_searching = False
        # How many pairs each sample that is under way still owes.
        self.owed: dict[int, int] = {}
        self._on_progress = on_progress
        self._notes: dict[str, None] = dict.fromkeys(header.meta.get("notes", ()))
        self._log: str = header.meta.get("log", "")
        self._answers, self._spreads = AnswerCounts(), stored_spreads(header.meta)
        self._secret = secrets.token_bytes()
        self._clock = time.monotonic()
        self._pace: tuple[float, int] | None = None
        self.tried = self._lost = self._samples_tried = 0
        self._first_loss: SampleRecord | PairRecord | None = None
        # A resumed run has had pairs that its earlier faults suited.
        self._unsuited = UnsuitedFaults(experiment.conditions, len(header.conditions))

    def take(self, event: Event | None) -> None:
        if isinstance(event, PairRecord | SampleRecord) and self.experiment.settings.private:
            event.clean_trace = self._disguised(event.clean_trace)
        if isinstance(event, Found):
            self._learn(event.traits - self.traits)
        elif isinstance(event, PairRecord) and self._is_outdated(event):
            self.has_outdated_pairs = True
        elif isinstance(event, PairRecord) and event.condition >= len(self.experiment.conditions):
            self.examples.admit(event)
            self.writer.add(event)
            self.progress.added += 1
            self.tried += 1
        elif isinstance(event, PairRecord):
            self.examples.admit(event)
            self.writer.add(event)
            is_injected = event.status == records.INJECTED
            is_judged = is_injected or event.status == records.SCORED
            self.progress.scored += is_judged
            self.progress.failed += event.failed and not is_injected
            self.progress.injected += is_injected
            self.progress.silent += event.ending == records.SILENT
            self._count(event, 1, lost=not is_judged and event.status not in records.NOT_A_PAIR)
            self._unsuited.note(event)
        elif isinstance(event, SampleRecord):
            self.writer.add(event)
            self._answers.add(event.sample, event.answers)
            if len(self._notes) < _MOST_NOTES:
                self._notes |= dict.fromkeys(event.notes)
            if event.status == records.SET_ASIDE and not self.is_searching:
                self._count(event, self.owed[event.sample], lost=True)
        elif isinstance(event, KeptCalls):
            self.writer.add_kept(event)
        elif isinstance(event, records.Retrace):
            self.writer.add_retrace(event)
        self.count(event)

    def _learn(self, traits: Traits) -> None:
        """Drops the stored pairs that these new traits may change."""
        if not traits:
            return
        self.traits |= traits
        if self.progress.done:
            self.writer.forget_pairs(unless_in_spec=concern_only_replay(traits))
            self.has_outdated_pairs, self.progress.failed = True, 0
            self.progress.injected = self.progress.silent = 0
            self.progress.done = self.progress.scored = len(self.writer.stored.finished_pairs())
        self.commit()

    def _is_outdated(self, pair: PairRecord) -> bool:
        unknown = frozenset() if pair.traits is None else self.traits - pair.traits
        is_in_spec = pair.status == records.SCORED and pair.game is None
        return bool(unknown) and not (is_in_spec and concern_only_replay(unknown))

    def count(self, event: Event | None) -> None:
        """Notes what an event tells besides results, and looks for a cancel."""
        if isinstance(event, KeptCalls):
            self.dependencies.unfit |= event.unfit
            for name, reads in event.reads.items():
                self.dependencies.reads[name] |= reads
        elif isinstance(event, CallCount):
            self.reused.update(event.reused)
            self.calls += event.calls
            self.progress.calls += event.calls
            self._new_usage.update(event.usage)
            self.note(sorted(event.notes)[: max(_MOST_NOTES - len(self._notes), 0)])
            self._require_a_cost()
            self.progress.model_seconds += event.model_seconds
        elif isinstance(event, Printed) and not self.experiment.settings.private:
            self._log += event.text
            if len(self._log) > _LOG_CHARACTERS:
                # Cutting might part a secret from the name that it is known by.
                self._log = redacted(self._log)[-_LOG_CHARACTERS:]
        elif isinstance(event, TaskDone):
            self.is_budget_spent |= event.budget_spent
        if self.writer.is_due:
            self.commit()
            if self.writer.cancel_requested:
                raise Stop(CANCELLED)

    @property
    def cost(self) -> float:
        """Since the run was last started or resumed."""
        return cost_of(self._new_usage, self.experiment.settings.prices)

    @cached_property
    def _reuses_replies(self) -> bool:
        """Whether it may have no tokens only because the run that it reuses has paid for them."""
        earlier = self.experiment.settings.reuse
        if not (earlier and Path(earlier).exists()):
            return False
        return any(what == INPUT for _, _, what in stored_usage(read_header(Path(earlier)).meta))

    def _require_a_cost(self) -> None:
        """A limit on a cost that is not known would limit nothing."""
        settings = self.experiment.settings
        if settings.max_cost is None:
            return
        reasons = unpriced(self._new_usage, settings.prices)
        has_tokens = any(what == INPUT for _, _, what in self._new_usage)
        if self._samples_tried and self.calls and not (has_tokens or self._reuses_replies):
            reasons.append("no component has given a reply with a count of its tokens")
        if reasons:
            remedy = "Mend that, or limit the run by max_calls."
            raise Stop(STOPPED, f"max_cost cannot be kept, since {reasons[0]}. {remedy}")

    def end(self, **meta: object) -> None:
        self.dependencies.add_code(self.experiment)
        self.note(notes_on(self.traits))
        if self.experiment.settings.max_cost:
            hidden = unseen(self._usage + self._new_usage).values()
            self.note(f"{clause}, so max_cost does not limit that." for clause in hidden)
        self.commit(**meta)

    def commit(self, **meta: object) -> None:
        if not self.has_begun:
            return
        now, progress = time.monotonic(), self.progress
        progress.seconds, self._clock = progress.seconds + now - self._clock, now
        # The pace is taken from the first result on, since loading models is not part of it.
        if "status" in meta or self.is_searching:
            progress.seconds_left = None
        elif self._pace and progress.done > self._pace[1]:
            each = (now - self._pace[0]) / (progress.done - self._pace[1])
            progress.seconds_left = each * (progress.planned - progress.done)
        elif self.tried and not self._pace:
            self._pace = now, progress.done
        if not self.experiment.settings.private:
            self._notes |= dict.fromkeys(self.experiment.notes)
        # The answers themselves are not kept, so a resumed run has the spread of its largest part.
        if all(len(self._answers) > exact.samples for exact, _ in self._spreads.values()):
            self._spreads = self._answers.spreads()
        self.writer.commit(
            answer_spreads=self._spreads,
            progress=asdict(progress),
            examples=self.examples.to_json(),
            notes=list(self._notes),
            traits=sorted(self.traits),
            log=self._log,
            reused=self.reused,
            usage=usage_to_json(self._usage + self._new_usage),
            dependencies=self.dependencies.to_json(self.experiment.settings.private),
            **meta,
        )
        if self._on_progress:
            self._on_progress(progress)

    def note(self, sentences: Iterable[str]) -> None:
        self._notes |= dict.fromkeys(sentences)

    def require_results(self) -> None:
        self._unsuited.refuse()
        if self._first_loss and not self.progress.scored:
            raise self._hopeless("No pair could be scored.")

    def _disguised(self, clean_trace: str) -> str:
        """Its name is a digest of its outputs, from which a class label is easily guessed."""
        return clean_trace and hmac.digest(self._secret, clean_trace.encode(), "sha256")[:16].hex()

    def _count(self, record: SampleRecord | PairRecord, pairs: int, lost: bool) -> None:
        self.progress.done += pairs
        self.tried += pairs
        self.owed[record.sample] -= pairs
        if not self.owed[record.sample]:
            del self.owed[record.sample]
            self._samples_tried += 1
        if lost:
            self._lost += pairs
            self._first_loss = self._first_loss or record
            enough = self._samples_tried >= _HOPELESS_SAMPLES and self.tried >= _HOPELESS_PAIRS
            # A resumed run retries just the pairs that came to nothing, which may well do so again.
            seen = self._lost + self.progress.scored
            if enough and self._lost >= _HOPELESS_SHARE * max(seen, self.tried):
                raise self._hopeless(
                    f"Stopped early: {self._lost} of {seen} pairs came to nothing."
                )

    def _hopeless(self, what: str) -> Exception:
        assert self._first_loss
        message = f"{what} The first: {self._first_loss.reason}"
        if self._first_loss.status == records.UNSCORED:
            return Stop(STOPPED, f"{message}. Resume the run when that has passed.")
        return UsersCodeError(message, self._first_loss.traceback)
