"""One call of users' code: counted against the budget, and its error told apart."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from seta.execution.devices import EarlierError
from seta.tracing.trace import Fault
from seta.usercode.tracebacks import summarise, users_traceback


class BudgetSpent(BaseException):
    """The next call would exceed `max_calls`, or `max_cost` has been reached."""


class TimedOut(BaseException):
    """Raised inside a call that has run past its time limit."""


@dataclass
class Budget:
    """The count of a task's real calls, against its `allowance`."""

    report: Callable[[int], None]
    allowance: int | None = None
    is_out_of_money: Callable[[], bool] = bool
    spent: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def charge(self, calls: int) -> None:
        with self._lock:
            if self.allowance is not None and self.spent + calls > self.allowance:
                raise BudgetSpent
            if calls and self.is_out_of_money():
                raise BudgetSpent
            self.spent += calls
            self.report(self.spent)


def fault_of(error: BaseException) -> Fault:
    kind = "exited" if isinstance(error, SystemExit) else "raised"
    return Fault(kind, summarise(error), users_traceback(error))


def error_of(fault: Fault) -> BaseException:
    """What stands in for a call that cost a worker, and is not made again."""
    kinds = {"timed out": TimedOut, "exited": SystemExit, "raised": EarlierError}
    return kinds[fault.kind](fault.message)


def timed_out(seconds: float) -> Fault:
    return Fault("timed out", f"No answer within {seconds:g} s")
