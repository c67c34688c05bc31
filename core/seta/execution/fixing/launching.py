"""Trying fixes on a stored run in a process of its own, which keeps its state in that run."""

import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

from seta.errors import SetaError
from seta.execution.launching import POLL_SECONDS, start_detached
from seta.store import workspace as workspaces
from seta.store.header import Header, read_header
from seta.store.locks import holding, is_held
from seta.store.settings import Settings

_REQUEST = "trying_fixes"
_START_SECONDS = 20


@dataclass(frozen=True)
class Attempt:
    """The last one that was launched. `run` names the run that it has got to."""

    is_live: bool = False
    run: str = ""
    error: str = ""


def launch_fixes(path: Path, settings: Settings) -> None:
    if attempt_on(path).is_live:
        raise SetaError("Fixes are being tried on this run already.")
    request = {"settings": settings.to_json(), "launched": time.time()}
    workspaces.set_meta(path, **{_REQUEST: request})
    start_detached(__name__, path)


def attempt_on(path: Path) -> Attempt:
    # The lock is tried on both sides of the read, as the process may start or end in between.
    is_alive, request = is_held(_guard(path)), read_header(path).meta.get(_REQUEST)
    if not request:
        return Attempt()
    if "error" in request:
        return Attempt(error=str(request["error"]))
    if is_alive or is_held(_guard(path)) or time.time() - request["launched"] < _START_SECONDS:
        return Attempt(True, request.get("run", ""))
    return Attempt(error="The process that was trying the fixes has ended. Try them again.")


def _guard(path: Path) -> Path:
    return Path(f"{path}-fixes")


def _carry_out(header: Header) -> None:
    from seta.analysis.fixing.report import TRIED_FIXES, as_json
    from seta.execution.coordinator import failure
    from seta.execution.experiment import prepare
    from seta.execution.fixing.trying import Trials

    path, request = header.path, header.meta[_REQUEST]

    def note(run: str) -> None:
        workspaces.set_meta(path, **{_REQUEST: request | {"run": run}})

    while any(one.is_live for one in workspaces.list_runs(path.parent)[0]):
        time.sleep(POLL_SECONDS)
    try:
        settings = replace(Settings.from_json(request["settings"]), reuse=str(path))
        experiment = prepare(settings, existing=header.conditions)
        tried = Trials(experiment, path.parent, note).run(title=header.name)
        workspaces.set_meta(path, **{TRIED_FIXES: as_json(tried), _REQUEST: None})
    except Exception as error:
        workspaces.set_meta(path, **{_REQUEST: {"error": failure(error)["message"]}})


if __name__ == "__main__":
    with holding(_guard(Path(sys.argv[1]))):
        _carry_out(read_header(Path(sys.argv[1])))
