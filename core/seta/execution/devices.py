"""What is a device's doing and not a model's: short memory, queued work, a dead CUDA context."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from seta.tracing.trace import Fault
from seta.usercode.tracebacks import summarise, users_traceback, with_causes

_OUT_OF_MEMORY = re.compile(
    r"out of memory|(not enough|insufficient) memory|(can't|cannot|failed to) allocate memory"
    r"|bad[_ ]alloc|_alloc(ation)?_failed|OOM when allocating",
    re.IGNORECASE,
)
# Windows: not enough memory, out of memory, and a paging file that is too small.
_WINDOWS_OUT_OF_MEMORY = (8, 14, 1455)
# The errors after which, by CUDA's own account, a process must be started again.
_KILLS_THE_CONTEXT = re.compile(
    "device-side assert|an illegal (memory access|instruction) was|unspecified launch failure"
    "|misaligned address|hardware stack error|invalid program counter|the launch timed out"
    "|uncorrectable ECC"
)
_LIBRARIES = ("onnxruntime", "cv2", "tensorflow", "cupy", "cupy_backends")


@dataclass
class DeviceLost(BaseException):
    """Raised when a GPU error leaves no further call in this process to be trusted.

    `call` did it, and is to be recorded with `fault`. Without one, nobody is known to have.
    """

    cause: str
    call: bytes = b""
    fault: Fault | None = None
    in_batch: bool = False

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return DeviceLost, (self.cause, self.call, self.fault, self.in_batch)


class EarlierError(RuntimeError):
    """Repeats what a call raised in a worker that is gone. It says nothing of this one's device."""


class Device:
    """Notices when this process can no longer use its GPU."""

    def __init__(self) -> None:
        self._lost: DeviceLost | None = None

    @contextmanager
    def used_by(self, component: str, call: bytes, in_batch: bool = False) -> Iterator[None]:
        """Encloses one call, waits for its work on the GPU, and raises that work's error."""
        self._require_usable()
        try:
            yield
            _wait()
        except Exception as error:
            if _kills_the_context(error) or _waiting_fails():
                is_hardware = "uncorrectable ECC" in summarise(error)
                fault = Fault("raised", summarise(error), users_traceback(error))
                cause = f"'{component}' raised {fault.message}"
                self._lost = self._lost or DeviceLost(
                    cause, call, None if is_hardware else fault, in_batch
                )
            if self._lost:
                raise self._lost from None
            raise
        # The user's code may have caught it.
        if self._lost:
            raise self._lost

    def _require_usable(self) -> None:
        if not self._lost and (error := _waiting_fails()):
            self._lost = DeviceLost(f"code outside the components caused {summarise(error)}")
        if self._lost:
            raise self._lost


def is_out_of_memory(error: BaseException) -> bool:
    return bool(
        isinstance(error, MemoryError)
        or "OutOfMemory" in type(error).__name__
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or getattr(error, "winerror", None) in _WINDOWS_OUT_OF_MEMORY
        or _OUT_OF_MEMORY.search(_runtime_message(error))
    )


def _kills_the_context(error: BaseException) -> bool:
    return any(_KILLS_THE_CONTEXT.search(_runtime_message(one)) for one in with_causes(error))


def _waiting_fails() -> RuntimeError | None:
    try:
        _wait()
    except RuntimeError as error:
        return error
    return None


def _wait() -> None:
    """Waits for the GPU, which works on after a call returns and reports errors only later."""
    torch = sys.modules.get("torch")
    cuda = getattr(torch, "cuda", None)
    if cuda is not None and getattr(cuda, "is_initialized", bool)():
        count = cuda.device_count()
        # Waiting for a device that is not in use would take some of its memory.
        for index in range(count):
            if count == 1 or cuda.memory_reserved(index):
                cuda.synchronize(index)


def _runtime_message(error: BaseException) -> str:
    """The text of a runtime's error. Others, such as an HTTP client's, may quote anything."""
    if isinstance(error, EarlierError):
        return ""
    library = type(error).__module__.partition(".")[0]
    try:
        return str(error) if isinstance(error, RuntimeError) or library in _LIBRARIES else ""
    except Exception:
        return ""
