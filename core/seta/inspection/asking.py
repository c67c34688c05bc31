"""Putting a question to a child process, and remembering what it answered."""

import pickle
import subprocess
import sys
import tempfile
import threading
from collections import Counter, OrderedDict, defaultdict
from contextlib import suppress
from typing import IO, Any, Literal

from seta.inspection.facts import Refusal
from seta.inspection.sources import Stamps, changed_at
from seta.pipelines.loading import split_reference
from seta.store.settings import Settings
from seta.store.usage import Usage
from seta.usercode.tracebacks import UsersCodeError

Question = Literal["outline", "parts", "twins", "strips", "trial"]
_PATIENCE_SECONDS = 600
_ANSWERS_KEPT = 12
_LAST_WORDS_BYTES = 2000
# By pipeline, what its inquiries have used since a run last took that over.
_spent: defaultdict[str | None, Usage] = defaultdict(Counter)


class Inquiry:
    """Starts at once, and goes on however often the page that asked is drawn again.

    One that `is_offline` ends before the user's code opens a connection.
    """

    def __init__(self, question: Question, settings: Settings, is_offline: bool) -> None:
        self.question, self._is_offline = question, is_offline
        self._answer: Any = Refusal("The look at the pipeline was cut short. Reload it.")
        self._stamps: Stamps = {}
        self._ended = threading.Event()
        self._abandoned = threading.Event()
        threading.Thread(target=self._ask, args=(settings,), daemon=True).start()

    def wait(self, seconds: float | None = None) -> bool:
        return self._ended.wait(seconds)

    def answer(self) -> Any:
        """Raises SetaError for whatever went wrong in the child."""
        self.wait()
        if isinstance(self._answer, Refusal):
            raise UsersCodeError(self._answer.message, self._answer.detail)
        return self._answer

    @property
    def needs_the_network(self) -> bool:
        return isinstance(self._answer, Refusal) and self._answer.needs_the_network

    def is_outdated(self) -> bool:
        return any(changed_at(file) != at for file, at in self._stamps.items())

    def abandon(self) -> None:
        self._abandoned.set()

    def _ask(self, settings: Settings) -> None:
        try:
            with tempfile.TemporaryFile() as answers, tempfile.TemporaryFile() as printed:
                command = [sys.executable, "-P", "-m", "seta.inspection.child"]
                with subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=answers, stderr=printed, bufsize=0
                ) as child:
                    assert child.stdin
                    child.stdin.write(pickle.dumps((self.question, settings, self._is_offline)))
                    ending = self._await(child)
                answers.seek(0)
                printed.seek(max(printed.seek(0, 2) - _LAST_WORDS_BYTES, 0))
                last_words = printed.read().decode(errors="replace")
                self._answer = Refusal(f"The pipeline's process {ending}.", last_words)
                self._read(answers, settings)
        finally:
            self._ended.set()

    def _read(self, answers: IO[bytes], settings: Settings) -> None:
        """Usage comes as it arises, so that a child which is ended has still told of it."""
        with suppress(EOFError, pickle.UnpicklingError):
            while isinstance(told := pickle.load(answers), Counter):
                with _lock:
                    _spent[settings.pipeline].update(told)
            self._answer, self._stamps = told

    def _await(self, child: "subprocess.Popen[bytes]") -> str:
        for _ in range(_PATIENCE_SECONDS * 10):
            with suppress(subprocess.TimeoutExpired):
                return f"ended with status {child.wait(0.1)} before it answered"
            if self._abandoned.is_set():
                child.kill()
        child.kill()
        return f"did not answer in {_PATIENCE_SECONDS // 60} minutes"


_lock = threading.Lock()
_inquiries: OrderedDict[tuple[object, ...], Inquiry] = OrderedDict()


def ask(question: Question, settings: Settings, is_offline: bool = False) -> Inquiry:
    """The same inquiry until a file or folder that its answer was made from changes."""
    files = (split_reference(settings.pipeline or "")[0], *settings.sources)
    key = (question, settings, is_offline, *(changed_at(file) for file in files if file))
    with _lock:
        if key in _inquiries and _inquiries[key].is_outdated():
            del _inquiries[key]
            # Strips are of the outline's examples.
            for other in [other for other in _inquiries if other[0] == "strips"]:
                del _inquiries[other]
        if key not in _inquiries:
            if question == "trial":
                _end_trials()  # Two sets of models may not fit in memory.
            _inquiries[key] = Inquiry(question, settings, is_offline)
        _inquiries.move_to_end(key)
        while len(_inquiries) > _ANSWERS_KEPT:
            _inquiries.popitem(last=False)[1].abandon()
        return _inquiries[key]


def end_trials() -> None:
    with _lock:
        ended = _end_trials()
    for inquiry in ended:
        inquiry.wait()


def take_spent(settings: Settings) -> Usage:
    """What the ended inquiries into this pipeline have used, for its next run to count."""
    with _lock:
        return _spent.pop(settings.pipeline, Counter())


def forget() -> None:
    with _lock:
        while _inquiries:
            _inquiries.popitem()[1].abandon()


def _end_trials() -> list[Inquiry]:
    keys = [key for key, one in _inquiries.items() if one.question == "trial" and not one.wait(0)]
    ended = [_inquiries.pop(key) for key in keys]
    for inquiry in ended:
        inquiry.abandon()
    return ended
