"""Runs in processes of their own, which outlive whatever started them and take turns."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from seta.errors import SetaError
from seta.execution.detached import detached
from seta.store import workspace as workspaces
from seta.store.header import CANCELLED, QUEUED, Header, read_header
from seta.store.records import Condition
from seta.store.settings import Settings
from seta.store.usage import Usage, usage_to_json
from seta.store.writer import Writer, writing

POLL_SECONDS = 0.3


def launch(
    workspace: Path,
    name: str,
    settings: Settings,
    note: str = "",
    conditions: Sequence[Condition] = (),
    spent: Usage | None = None,
) -> Path:
    """Queues a new run, which has `spent` that much. What goes wrong later is in its status."""
    path = workspaces.create(workspace, name, settings, note, conditions)
    if spent:
        workspaces.set_meta(path, usage=usage_to_json(spent))
    start_detached(__name__, path)
    return path


def relaunch(path: Path, settings: Settings, *, force: bool = False) -> None:
    """Queues a resume. If it is refused or cancelled before it begins, the run stays as it was."""
    header = read_header(path)
    if header.is_live:
        raise SetaError(f"{header.name} is {header.status} already.")
    if header.why_not_resumable:
        raise SetaError(header.why_not_resumable)
    now, request = time.time(), {"settings": settings.to_json(), "force": force}
    request["before"] = {"status": header.status, "message": header.message}
    queued = {"status": QUEUED, "queued": now, "launched": now, "cancel": False, "message": ""}
    workspaces.set_meta(path, **queued, request=request)
    start_detached(__name__, path)


def start_detached(module: str, path: Path) -> None:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, str(path)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **detached(),
    )
    # Somebody must wait for it, or it would linger as a zombie.
    threading.Thread(target=process.wait, daemon=True).start()


def _carry_out(path: Path) -> None:
    with writing(path) as writer:
        request = read_header(path).meta.get("request") or {}
        ending = {"status": CANCELLED} | request.get("before", {}) | {"request": None}
        try:
            if _await_turn(writer):
                # Only now, so that the lock is taken at once and a queued run holds little memory.
                from seta.execution.coordinator import Coordinator, failure
                from seta.execution.starting import reopen

                with _ended_by_cancel(path, ending):
                    asked = Settings.from_json(request["settings"]) if request else None
                    experiment = reopen(path, {}, settings=asked)
                Coordinator(writer, experiment).run(inline=False, force=request.get("force", False))
        except Exception as error:
            refusal = {"request": request | {"refusal": failure(error)["message"]}}
            ending |= refusal if request else failure(error)
        if read_header(path).status == QUEUED:
            writer.plan(**ending)


@contextmanager
def _ended_by_cancel(path: Path, ending: dict[str, object]) -> Iterator[None]:
    """Ends the process on a cancel, since a pipeline or its data may take for ever to load."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(POLL_SECONDS):
            if read_header(path).meta.get("cancel"):
                workspaces.set_meta(path, **ending)
                os._exit(0)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _await_turn(writer: Writer) -> bool:
    """Waits for the live runs of the workspace that were queued earlier. False if cancelled."""

    def place(header: Header) -> tuple[float, str]:
        return header.meta.get("queued", header.created), header.path.name

    mine = place(read_header(writer.path))
    while not writer.cancel_requested:
        others = workspaces.list_runs(writer.path.parent)[0]
        if not any(one.is_live and place(one) < mine for one in others):
            return True
        time.sleep(POLL_SECONDS)
    return False


if __name__ == "__main__":
    _carry_out(Path(sys.argv[1]))
