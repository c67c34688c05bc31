"""Retries, with back-off, of errors that are not the model's. Then the pair is unscored."""

import math
import random
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from seta.execution.concurrency import Concurrency
from seta.execution.devices import is_out_of_memory
from seta.faults.injection import was_injected
from seta.pipelines.component import Declaration
from seta.store.records import UNSCORED
from seta.tracing.trace import Unscored
from seta.usercode.tracebacks import summarise, users_traceback, with_causes

T = TypeVar("T")
_FIRST_WAIT, _LONGEST_BACKOFF, _LONGEST_WAIT = 0.1, 8.0, 60.0
# Most quotas are by the minute. After a refusal that outlasts that, the next calls do not wait.
_PATIENCE, _STILL_DOWN = 70.0, 10.0
_MOST_FREE_RETRIES = 30
# Not the global generator, which is seeded for the user's code.
_jitter = random.SystemRandom()
# Where clients keep an error's response, and where either keeps its status.
_RESPONSES = ("response", "raw_response", "resp", "ResponseMetadata", "Error")
_STATUSES = ("status_code", "status", "http_status", "HTTPStatusCode", "code", "Code")
# AWS throttles with status 400 or 503 too, gRPC has names, and urllib3's retries keep only a text.
_RATE_LIMIT = re.compile(
    r"^429$|throttl|rate_?limit|too_?many_?requests|^SlowDown$|ProvisionedThroughputExceeded"
    r"|RESOURCE_EXHAUSTED$|^too many 429 error responses$",
    re.IGNORECASE,
)


class Retries:
    """The attempts at one call."""

    def __init__(
        self,
        declared: Declaration,
        concurrency: Concurrency,
        on_wait: Callable[[float], None] = lambda _: None,
    ) -> None:
        self._on_wait = on_wait
        self._declared, self._concurrency = declared, concurrency
        self._counted = self._free = 0
        self._began, self._waited = time.monotonic(), 0.0
        # What is being handled round the run is the context of every error in it.
        self._outer = sys.exception()

    def run(self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return attempt()
            except Exception as error:
                self._concurrency.wait_for(time.sleep, self.wait_after(error))

    def begin(self) -> None:
        """Notes that an attempt has got its slot."""
        self._began = time.monotonic()

    def wait_after(self, error: Exception) -> float:
        """Seconds until the next attempt. Raises if there is to be none."""
        declared, concurrency = self._declared, self._concurrency
        if was_injected(error, self._outer):
            raise error
        causes = with_causes(error, self._outer)
        responses = [response for cause in causes for response in _responses(cause)]
        is_limited = any(map(_is_rate_limit, responses))
        is_listed = any(isinstance(cause, declared.retry_on) for cause in causes)
        if not (is_limited or is_listed or any(map(is_out_of_memory, causes))):
            raise error
        is_down = time.monotonic() - concurrency.gave_up.get(declared.name, -math.inf) < _STILL_DOWN
        is_patient = is_limited and declared.retries and not is_down and self._waited < _PATIENCE
        # A refusal that our own calls in flight may have caused uses up none of the retries.
        if is_limited and concurrency.ease_off(self._began) and self._free < _MOST_FREE_RETRIES:
            self._free += 1
            backoff = _FIRST_WAIT * self._free * _jitter.uniform(0.5, 2)
        elif self._counted < declared.retries or is_patient:
            longest = _LONGEST_BACKOFF if is_patient else _LONGEST_WAIT
            backoff = min(_FIRST_WAIT * 3.0 ** min(self._counted, 9), longest)
            self._counted += 1
        else:
            if is_limited:
                concurrency.gave_up[declared.name] = time.monotonic()
            tries = self._counted + self._free + 1
            reason = f"'{declared.name}' raised {summarise(error)} ({tries} tries)"
            raise Unscored(UNSCORED, reason, users_traceback(error)) from error
        wait = min(max(backoff, *map(asked_wait, responses)), _LONGEST_WAIT)
        self._began, self._waited = time.monotonic() + wait, self._waited + wait
        self._on_wait(wait)
        return wait


def asked_wait(response: Any) -> float:
    """Seconds, from retry-after-ms, or from Retry-After as a number or a date."""
    with suppress(AttributeError, TypeError, ValueError):
        given = _field(response, "headers") or _field(response, "HTTPHeaders")
        headers = {name.lower(): value for name, value in given.items()}
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        asked = headers.get("retry-after", 0)
        with suppress(ValueError):
            return float(asked)
        return float(parsedate_to_datetime(asked).timestamp()) - time.time()
    return 0.0


def _responses(holder: Any, depth: int = 2) -> Iterator[Any]:
    """An error, and whatever it keeps of the service's answer."""
    yield holder
    for name in _RESPONSES if depth else ():
        if (inner := _field(holder, name)) is not None:
            yield from _responses(inner, depth - 1)


def _is_rate_limit(response: Any) -> bool:
    signs = [_field(response, name) for name in _STATUSES]
    if isinstance(response, BaseException):
        signs += [kind.__name__ for kind in type(response).__mro__]
        signs += response.args if type(response).__module__.startswith("urllib3") else ()
        with suppress(Exception):
            signs.append(response.code().name)  # type: ignore[attr-defined]  # gRPC's
    texts = (str(int(s)) if isinstance(s, int) else s for s in signs if isinstance(s, int | str))
    return any(map(_RATE_LIMIT.search, texts))


def _field(holder: Any, name: str) -> Any:
    with suppress(Exception):  # Some clients' properties raise where there was no response.
        return getattr(holder, name, None) if not isinstance(holder, Mapping) else holder[name]
    return None
