"""A worker process: tasks come in on standard input, events go out on standard output."""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from seta.errors import SetaError
from seta.execution.devices import DeviceLost
from seta.execution.watchdog import LOADING, Heartbeat

_SEND_SECONDS = 0.05
_PR_SET_PDEATHSIG = 1


def main(heartbeat_path: Path) -> None:
    # Users' code must neither print into the events nor read from the tasks.
    tasks, events = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform == "linux":
        # Even a call that is stuck inside C code then ends with the run's process.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    heartbeat = Heartbeat(heartbeat_path)
    with suppress(OSError):
        heartbeat_path.unlink()
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(tasks, inbox), daemon=True).start()
    try:
        _serve(inbox, events, heartbeat)
    except (SetaError, DeviceLost) as error:
        _send(events, error)
    os._exit(0)


def _receive(tasks: IO[bytes], inbox: "queue.SimpleQueue[bytes]") -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(tasks))
    os._exit(0)


def _serve(inbox: "queue.SimpleQueue[bytes]", events: IO[bytes], heartbeat: Heartbeat) -> None:
    heartbeat.begin(LOADING)
    sys.path[:], packed = pickle.loads(inbox.get())
    worker = pickle.loads(packed).unpack(heartbeat)
    heartbeat.end()
    while True:
        waiting, sent = [], time.monotonic()
        for event in worker.work(pickle.loads(inbox.get())):
            waiting.append(event)
            if time.monotonic() - sent > _SEND_SECONDS:
                _send(events, waiting)
                waiting, sent = [], time.monotonic()
        _send(events, waiting)


def _send(events: IO[bytes], message: Any) -> None:
    pickle.dump(message, events, protocol=pickle.HIGHEST_PROTOCOL)
    events.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
