"""Programs that are started through `subprocess.run`."""

import inspect
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from seta.discovery.calls import ModelCall
from seta.pipelines.component import Function

_run = subprocess.run


def program_call(
    _: Any, run: Function, /, args: Any, *more: Any, **options: Any
) -> ModelCall | None:
    """Each word of the command is an argument, so that a file in it counts by its content."""
    if _is_for_python_itself():
        return None
    is_line = isinstance(args, str | bytes | os.PathLike)

    def hand_back(ended: dict[str, Any]) -> Any:
        return subprocess.CompletedProcess(args, **ended)

    function, words = (_run_line, (args, *more)) if is_line or more else (_run_words, tuple(args))
    return ModelCall(function, words, options, label=_name_of(args), hand_back=hand_back)


def process_call(
    _: Any, start: Function, /, args: Any, *more: Any, **options: Any
) -> ModelCall | None:
    if _is_for_python_itself():
        return None
    return ModelCall(start, (args, *more), options, label=_name_of(args))


def _is_for_python_itself() -> bool:
    """The standard library starts programs such as `uname`, once, and keeps what they say."""
    frame, package = inspect.currentframe(), "seta"
    while frame and package in ("seta", "subprocess", "contextlib"):
        package, frame = frame.f_globals.get("__name__", "").partition(".")[0], frame.f_back
    return package in sys.stdlib_module_names - {"asyncio", "concurrent", "os", "threading"}


def _name_of(command: Any) -> str:
    is_line = isinstance(command, str | bytes | os.PathLike)
    words = os.fsdecode(command).split() if is_line else [os.fsdecode(one) for one in command]
    return Path(words[0]).name if words else ""


def _run_words(*words: Any, **options: Any) -> dict[str, Any]:
    return _run_line(words, **options)


def _run_line(*args: Any, **options: Any) -> dict[str, Any]:
    ended = _run(*args, **options)
    return {"returncode": ended.returncode, "stdout": ended.stdout, "stderr": ended.stderr}
