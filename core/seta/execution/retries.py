"""Errors that are not the model's: they are retried with back-off, then leave the pair unscored."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any, TypeVar

from seta.execution.concurrency import Concurrency
from seta.execution.devices import is_out_of_memory, with_causes
from seta.pipelines.component import Declaration
from seta.store.records import UNSCORED
from seta.tracing.trace import Unscored
from seta.usercode.tracebacks import summarise, users_traceback

T = TypeVar("T")
_FIRST_WAIT = 0.1
_LONGEST_WAIT = 60.0
_MOST_FREE_RETRIES = 30
# Not the global generator, which is seeded for the user's code.
_jitter = random.SystemRandom()


class Retries:
    """Of one call."""

    def __init__(self, declared: Declaration, concurrency: Concurrency) -> None:
        self._declared, self._concurrency = declared, concurrency
        self._counted = self._free = 0
        self._began = time.monotonic()

    def run(self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return attempt()
            except Exception as error:
                self._concurrency.wait_for(time.sleep, self.wait_after(error))

    def begin(self) -> None:
        """When an attempt has waited for its turn."""
        self._began = time.monotonic()

    def wait_after(self, error: Exception) -> float:
        """Seconds until the next attempt. Raises if there is to be none."""
        declared = self._declared
        responses = [getattr(one, "response", one) for one in with_causes(error)]
        is_too_many = any(map(_says_too_many, responses))
        if not (is_too_many or isinstance(error, declared.retry_on) or is_out_of_memory(error)):
            raise error
        # A refusal that our own calls in flight may have caused uses up none of the retries.
        if (
            is_too_many
            and self._concurrency.ease_off(self._began)
            and self._free < _MOST_FREE_RETRIES
        ):
            self._free += 1
            backoff = _FIRST_WAIT * self._free * _jitter.uniform(0.5, 2)
        elif self._counted < declared.retries:
            backoff = _FIRST_WAIT * 3.0**self._counted
            self._counted += 1
        else:
            tries = self._counted + self._free + 1
            reason = f"'{declared.name}' raised {summarise(error)} ({tries} tries)"
            raise Unscored(UNSCORED, reason, users_traceback(error)) from error
        wait = min(max(backoff, *map(asked_wait, responses)), _LONGEST_WAIT)
        self._began = time.monotonic() + wait
        return wait


def asked_wait(response: Any) -> float:
    """Seconds, from retry-after-ms, or from Retry-After as a number or a date."""
    with suppress(AttributeError, TypeError, ValueError):
        headers = {name.lower(): value for name, value in response.headers.items()}
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        asked = headers.get("retry-after", 0)
        with suppress(ValueError):
            return float(asked)
        return float(parsedate_to_datetime(asked).timestamp()) - time.time()
    return 0.0


def _says_too_many(response: Any) -> bool:
    statuses = (getattr(response, name, None) for name in ("status_code", "status", "code"))
    return any(isinstance(one, int) and one == HTTPStatus.TOO_MANY_REQUESTS for one in statuses)
