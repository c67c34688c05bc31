"""The first page's button, from launch to a finished result, with nothing compiled beforehand.

Run: python benchmarks/first_run.py   (Linux or macOS)
"""

import os
import resource
import tempfile
import time
from pathlib import Path

from seta.analysis.results import Results
from seta.analysis.scores import is_low_confidence
from seta.execution.launching import launch
from seta.store.header import read_header
from seta_dash.settings.first_run import FIRST_RUN


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "kernels"))
        began = time.perf_counter()
        path = launch(Path(folder), "rail", FIRST_RUN)
        while (header := read_header(path)).is_live:
            time.sleep(0.25)
        wall = time.perf_counter() - began
        # A process's time is counted once it has ended and been waited for.
        while not (used := resource.getrusage(resource.RUSAGE_CHILDREN)).ru_utime:
            time.sleep(0.25)
        results = Results(header)
        print(f"{header.status}: {header.scored} pairs, {header.failed} failed")
        print(f"low confidence: {is_low_confidence(results.table, results.table.failed('any'))}")
        print(results.advice("any").headline)
        print(f"{wall:.1f} s by the clock, {used.ru_utime + used.ru_stime:.1f} CPU-s")


if __name__ == "__main__":
    main()
