"""Errors of users' code, told without the engine's own frames."""

import os
import traceback
from pathlib import Path

from seta.errors import SetaError
from seta.usercode.redaction import redacted

_ENGINE = f"{Path(__file__).parents[1]}{os.sep}"
_LONGEST_MESSAGE = 500
_LONGEST_TRACEBACK = 8000


class UsersCodeError(SetaError):
    """Stops a run. `detail` is the traceback within the user's code."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail
        if detail:
            self.add_note(detail)


def summarise(error: BaseException) -> str:
    try:
        message = redacted(str(error))[:_LONGEST_MESSAGE]
    except Exception:
        message = ""
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def users_traceback(error: BaseException) -> str:
    lines = traceback.format_list(_users_frames(error))
    text = redacted("".join(lines))[-_LONGEST_TRACEBACK:]
    return f"Traceback (most recent call last):\n{text}{summarise(error)}" if lines else ""


def locate(error: BaseException, file: Path | None) -> str:
    """Where in `file` it happened, as " at line 7", or nothing."""
    if isinstance(error, SyntaxError) and error.filename == str(file):
        return f" at line {error.lineno}"
    lines = [frame.lineno for frame in _users_frames(error) if frame.filename == str(file)]
    return f" at line {lines[-1]}" if lines else ""


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not is_engine_file(frame.filename)]


def is_engine_file(filename: str) -> bool:
    return filename.startswith(_ENGINE)


def with_causes(error: BaseException, outer: BaseException | None = None) -> list[BaseException]:
    """It and every error that it groups, wraps, or was raised from or during, short of `outer`."""
    found = [error]
    for one in found:
        grouped = one.exceptions if isinstance(one, BaseExceptionGroup) else ()
        for inner in (*grouped, *one.args, one.__cause__, one.__context__):
            if isinstance(inner, BaseException) and not any(inner is e for e in (outer, *found)):
                found.append(inner)
    return found
