"""CPU time of the fast corruptions against imagecorruptions, on one core.

    python benchmarks/corruptions_speed.py [--size 640x480] [--rounds 3] [--large] [--cold]

Exits with 1 if the 75 standard conditions gain less than 6×, or any condition is slower.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np
from PIL import Image
from skimage import data

from seta.perturbations.corruptions import BACKENDS, CORRUPTIONS, corrupt
from seta.severity import SEVERITIES

FIRST_USE = """
import time, numpy as np
from seta.perturbations.corruptions import CORRUPTIONS, corrupt
for name in CORRUPTIONS:
    for severity in range(1, 6):
        corrupt(np.zeros((8, 8, 3), np.uint8), name, severity, np.random.default_rng(0))
print(f"{time.process_time():.1f}")
"""


def photo(width, height):
    return np.array(Image.fromarray(data.coffee()).resize((width, height)))


def seconds(image, name, severity, backend):
    start = time.process_time()
    corrupt(image, name, severity, np.random.default_rng(0), backend=backend)
    return time.process_time() - start


def best_times(image, name, severity, rounds):
    """(fast, library), taking turns so that both meet the same load. Quick ones get more turns."""
    for backend in BACKENDS:  # Compiling and building tables are paid once, not for each image.
        seconds(image[:32, :32], name, severity, backend)
    times = []
    while len(times) < rounds or np.sum(times) < 0.1:
        times.append([seconds(image, name, severity, backend) for backend in BACKENDS])
    return np.min(times, axis=0)


def compare(image, rounds):
    import cv2

    cv2.setNumThreads(1)
    standard, least = np.zeros(2), np.inf
    print("| Corruption | Library (ms) | Fast (ms) | Gain | Least gain |\n|---|--:|--:|--:|--:|")
    for name, info in CORRUPTIONS.items():
        times = np.array([best_times(image, name, severity, rounds) for severity in SEVERITIES])
        fast, library = 1000 * times.mean(axis=0)
        worst = (times[:, 1] / times[:, 0]).min()
        standard += info.standard * times.sum(axis=0)
        least = min(least, worst)
        print(f"| `{name}` | {library:.1f} | {fast:.1f} | {library / fast:.1f}× | {worst:.1f}× |")
    gain = standard[1] / standard[0]
    print(f"\n75 conditions: library {standard[1]:.2f} s, fast {standard[0]:.3f} s, {gain:.1f}×")
    return gain >= 6 and least >= 1


def large():
    image = photo(6000, 4000)
    print("| Corruption at 24 megapixels | Most CPU (s) | Most array memory (MB) |\n|---|--:|--:|")
    for name in CORRUPTIONS:
        costs = []
        for severity in (3, 5):
            seconds(photo(64, 64), name, severity, "fast")
            tracemalloc.start()
            costs.append(
                (seconds(image, name, severity, "fast"), tracemalloc.get_traced_memory()[1])
            )
            tracemalloc.stop()
        time_taken, memory = np.max(costs, axis=0)
        print(f"| `{name}` | {time_taken:.2f} | {memory / 1e6:.0f} |")


def cold():
    with tempfile.TemporaryDirectory() as cache:
        for label in ("compiling", "from the cache"):
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            taken = subprocess.check_output([sys.executable, "-c", FIRST_USE], env=environment)
            print(f"A new process using all 95 conditions, {label}: {float(taken)} CPU-s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", default="640x480")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--large", action="store_true", help="measure 24 megapixels instead")
    parser.add_argument("--cold", action="store_true", help="measure first use instead")
    arguments = parser.parse_args()
    if arguments.large:
        large()
    elif arguments.cold:
        cold()
    elif not compare(photo(*map(int, arguments.size.split("x"))), arguments.rounds):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
