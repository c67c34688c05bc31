"""Solve every industrial fault tree, check its answers, and time SCRAM on the same file.

    python benchmarks/fault_trees.py FOLDER [--scram-limit SECONDS]

FOLDER holds Aralia trees and their expected.tsv. Times are CPU seconds of one process a tree,
start-up included. SCRAM can only count cut sets by listing them, so its report goes nowhere.
"""

import argparse
import csv
import json
import math
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

TARGET_SECONDS = 30
SCRAM_BYTES = 2 * 2**30
SOLVE = """
import json, sys
from seta.faulttree import read_openpsa, solve
solution = solve(read_openpsa(sys.argv[1]))
print(json.dumps([solution.probability, solution.cut_set_count]))
"""


def timed(command, limit=None):
    """The finished process and its CPU seconds. With `limit`, the kernel ends it after so many."""

    def restrict():
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
        resource.setrlimit(resource.RLIMIT_AS, (SCRAM_BYTES, SCRAM_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    before = os.times()
    done = subprocess.run(command, capture_output=True, preexec_fn=restrict if limit else None)
    after = os.times()
    return done, sum(after[2:4]) - sum(before[2:4])


def scram_time(path, limit):
    if not limit or not shutil.which("scram"):
        return "not run"
    command = ["scram", "--bdd", "--probability", "true", "-l", "1000", "-o", os.devnull, path]
    done, seconds = timed(command, limit)
    if done.returncode:
        return f"over {limit}" if seconds > 0.95 * limit else f"failed after {seconds:.1f}"
    return f"{seconds:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scram-limit", type=int, default=TARGET_SECONDS, help="0 skips SCRAM")
    options = parser.parse_args()
    lines = (options.folder / "expected.tsv").read_text().splitlines()
    print("| Tree | Events | Minimal cut sets | Probability | Right | SETA Dash, s | SCRAM, s |")
    print("|---|--:|--:|--:|---|--:|--:|")
    passed = True
    for row in csv.DictReader(lines, delimiter="\t"):
        path = options.folder / row["file"]
        done, seconds = timed([sys.executable, "-c", SOLVE, path])
        if done.returncode:
            sys.exit(done.stderr.decode())
        probability, count = json.loads(done.stdout)
        right = count == int(row["minimal_cut_sets"]) and math.isclose(
            probability, float(row["exact_top_probability"]), rel_tol=1e-5
        )
        passed &= right and seconds < TARGET_SECONDS
        cells = [path.stem, row["basic_events"], f"{count:,}", f"{probability:.6g}"]
        cells += ["yes" if right else "NO", f"{seconds:.2f}", scram_time(path, options.scram_limit)]
        print(f"| {' | '.join(cells)} |", flush=True)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
