"""What a run is and how far it has got, read without its pairs."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seta.errors import SetaError
from seta.pipelines.graph import Graph
from seta.pipelines.traits import Traits
from seta.store.database import damaged
from seta.store.locks import is_held
from seta.store.reader import read_run
from seta.store.records import FAULT, Condition
from seta.store.schema import FORMAT_VERSION
from seta.store.settings import Settings

QUEUED, RUNNING, FINISHED = "queued", "running", "finished"
# "stopped": out of calls, or its service was down. "failed": bad input, or a bug in users' code.
STOPPED, CANCELLED, FAILED, INTERRUPTED = "stopped", "cancelled", "failed", "interrupted"
# A launched process needs a moment to take its lock.
_START_SECONDS = 20


@dataclass(frozen=True)
class Header:
    """`graph` is None until the pipeline has loaded. `revision` changes whenever results do.

    `meta` also holds "versions", "data", "sampling", "notes", "forced", "log" and "examples".
    `added_levels` are a search's. They are not among `conditions`, nor their pairs in the counts.
    """

    path: Path
    name: str
    note: str
    created: float
    status: str
    message: str
    traceback: str
    settings: Settings
    graph: Graph | None
    conditions: tuple[Condition, ...]
    planned: int
    done: int
    scored: int
    failed: int
    calls: int
    seconds: float
    seconds_left: float | None
    revision: int
    meta: dict[str, Any]
    added_levels: tuple[Condition, ...] = ()

    @property
    def with_added_levels(self) -> "Header":
        """As if they had been asked for."""
        return replace(self, conditions=self.conditions + self.added_levels, added_levels=())

    @property
    def added_pairs(self) -> int:
        return int(self.meta.get("progress", {}).get("added", 0))

    @property
    def is_live(self) -> bool:
        return self.status in (QUEUED, RUNNING)

    @property
    def has_faults(self) -> bool:
        """Whether it injects faults. Their pairs count in `scored`, and not in `failed`."""
        return any(one.family == FAULT for one in self.conditions)

    @property
    def has_only_faults(self) -> bool:
        return bool(self.conditions) and all(one.family == FAULT for one in self.conditions)

    @property
    def stopped_when_settled(self) -> bool:
        """Its other samples are still pending, and a resume goes on with them."""
        return self.status == FINISHED and self.settings.until_settled and self.done < self.planned

    @property
    def keeps_calls(self) -> bool:
        """Whether another run can reuse them."""
        is_current = self.first_format == FORMAT_VERSION
        return is_current and bool(self.meta.get("dependencies")) and not self.settings.private

    @property
    def why_not_resumable(self) -> str:
        """The cause and the remedy, or "" for a run that can be resumed or extended."""
        if self.meta.get("sealed"):
            return f"{self.name} was exported for reading. Resume the run that it came from."
        if self.first_format < FORMAT_VERSION:
            return (
                f"{self.name} was made by an older release, which traced by other rules, so no "
                "pairs can be added to it. Repeat it as a new run."
            )
        return ""

    @property
    def refusal(self) -> str:
        """Why the last resume that the dashboard asked for did not begin."""
        return str((self.meta.get("request") or {}).get("refusal", ""))

    @property
    def reused(self) -> dict[str, int]:
        return {str(name): int(calls) for name, calls in self.meta.get("reused", {}).items()}

    @property
    def exports(self) -> dict[str, float]:
        """When a data set was first made of "half" of its samples, and of "all"."""
        return {str(part): float(when) for part, when in self.meta.get("exports", {}).items()}

    @property
    def traits(self) -> Traits:
        return frozenset((str(name), str(trait)) for name, trait in self.meta.get("traits", ()))

    @property
    def first_format(self) -> int:
        """The format that the run was started in, whichever its file has now."""
        return int(self.meta.get("first_format", 1))


def read_header(path: Path) -> Header:
    # The lock is tried on both sides of the read, as the run may start or end in between.
    alive = is_held(path)
    try:
        with read_run(path) as stored:
            meta, conditions = stored.meta(), stored.conditions()
        status = meta["status"]
        starting = status == QUEUED and time.time() - meta.get("launched", 0) < _START_SECONDS
        if status in (QUEUED, RUNNING) and not (alive or starting or is_held(path)):
            # A resume that never began has changed nothing.
            status = (meta.get("request") or {}).get("before", {}).get("status", INTERRUPTED)
        progress = meta.get("progress", {})
        return Header(
            path=path,
            name=str(meta["name"]),
            note=str(meta.get("note", "")),
            created=float(meta["created"]),
            status=status,
            message=meta.get("message", "") if status == meta["status"] else "",
            traceback=meta.get("traceback", ""),
            settings=_settings(meta),
            graph=Graph.from_json(meta["graph"]) if "graph" in meta else None,
            conditions=tuple(one for one in conditions if not one.added),
            added_levels=tuple(one for one in conditions if one.added),
            **{key: progress.get(key, 0) for key in _COUNTERS},
            seconds_left=progress.get("seconds_left") if status == RUNNING else None,
            revision=meta.get("revision", 0),
            meta=meta,
        )
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SetaError(damaged(path, f"{type(error).__name__}: {error}")) from error


def _settings(meta: dict[str, Any]) -> Settings:
    # Format 1 replayed no plain code, whatever was asked for.
    is_old_plain_code = meta.get("first_format", 1) == 1 and meta.get("graph", {}).get("main")
    return Settings.from_json(meta["settings"] | ({"replay": False} if is_old_plain_code else {}))


_COUNTERS = ("planned", "done", "scored", "failed", "calls", "seconds")
