"""Programs that are started through `subprocess`.

A program's output is its exit status, what it printed, and the files that it wrote under a name in
its command.
"""

import contextlib
import glob
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from seta.discovery.calls import ModelCall
from seta.pipelines.component import Function


def program_call(
    _: Any, run: Function, /, args: Any, *more: Any, **options: Any
) -> ModelCall | None:
    """A call of `run` or `call`. Each word is an argument, so that a file counts by its content."""
    if _is_for_python_itself():
        return None
    is_line = _is_line(args) or bool(more)
    gives_status = run.__name__ == "call"

    def program(*words: Any, **options: Any) -> dict[str, Any]:
        command = words if is_line else (words,)
        before = _files_named_in(command[0], options.get("cwd"))
        ended = run(*command, **options)
        after = _files_named_in(command[0], options.get("cwd"))
        written = {key: file for key, (file, _) in after.items() if after[key] != before.get(key)}
        if gives_status:
            return {"returncode": ended, "files": written}
        printed = {"stdout": ended.stdout, "stderr": ended.stderr}
        return {"returncode": ended.returncode, **printed, "files": written}

    def hand_back(ended: dict[str, Any]) -> Any:
        _put_in_place(ended["files"], args, options.get("cwd"))
        if gives_status:
            return ended["returncode"]
        printed = ended["stdout"], ended["stderr"]
        return subprocess.CompletedProcess(args, ended["returncode"], *printed)

    words = (args, *more) if is_line else tuple(args)
    return ModelCall(program, words, options, label=_name_of(args), hand_back=hand_back)


def conversation_call(
    process: "subprocess.Popen[Any]",
    communicate: Function,
    /,
    input: Any = None,
    timeout: Any = None,
) -> ModelCall | None:
    """A call of `Popen.communicate`, if all that the program gives is what it prints."""
    if _is_for_python_itself() or process.returncode is not None or not process.stdout:
        return None

    def program(*words: Any, input: Any) -> dict[str, Any]:
        stdout, stderr = communicate(input, timeout)
        return {"returncode": process.returncode, "stdout": stdout, "stderr": stderr}

    def hand_back(ended: dict[str, Any]) -> Any:
        if process.returncode is None:  # Replay had the result, but the program has been started.
            communicate(input, timeout)
        process.returncode = ended["returncode"]
        return ended["stdout"], ended["stderr"]

    words, label = tuple(_words(process.args)), _name_of(process.args)
    return ModelCall(program, words, {"input": input}, label=label, hand_back=hand_back)


def waiting_call(
    process: "subprocess.Popen[Any]", wait: Function, /, *args: Any, **kwargs: Any
) -> ModelCall | None:
    """A call of `Popen.wait` for a program whose input and output passed no call."""
    if _is_for_python_itself() or process.returncode is not None:
        return None
    return ModelCall(wait, args, kwargs, label=_name_of(process.args))


def _files_named_in(command: Any, folder: Any) -> dict[str, tuple[str, int]]:
    """Each file's path and time of change, by its word's number and any suffix added to that."""
    found = {}
    for number, word in enumerate(_words(command)[1:], 1):
        named = Path(folder or "", word)
        with contextlib.suppress(OSError, ValueError):  # Most words are no paths.
            for file in (named, *named.parent.glob(f"{glob.escape(named.name)}.*")):
                if file.is_file():
                    suffix = file.name.removeprefix(named.name)
                    found[f"{number}{suffix}"] = str(file.absolute()), file.stat().st_ctime_ns
    return found


def _put_in_place(files: dict[str, str], command: Any, folder: Any) -> None:
    """A result that replay hands back has its files elsewhere than this command asked for."""
    for key, file in files.items():
        number, dot, suffix = key.partition(".")
        wanted = Path(folder or "", _words(command)[int(number)] + dot + suffix)
        with contextlib.suppress(shutil.SameFileError):
            shutil.copyfile(file, wanted)


def _is_for_python_itself() -> bool:
    """The standard library starts programs such as `uname`, once, and keeps what they say."""
    frame, package = inspect.currentframe(), "seta"
    while frame and package in ("seta", "subprocess", "contextlib"):
        package, frame = frame.f_globals.get("__name__", "").partition(".")[0], frame.f_back
    return package in sys.stdlib_module_names - {"asyncio", "concurrent", "os", "threading"}


def _is_line(command: Any) -> bool:
    return isinstance(command, str | bytes | os.PathLike)


def _words(command: Any) -> list[str]:
    if _is_line(command):
        return os.fsdecode(command).split()
    return [os.fsdecode(word) for word in command]


def _name_of(command: Any) -> str:
    return Path(words[0]).name if (words := _words(command)) else ""
