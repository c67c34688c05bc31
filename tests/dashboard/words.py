"""A quick pipeline of a user's own. While a file `hold` lies beside it, it stops at sample 25."""

import os
import time
from pathlib import Path

import seta
from seta import relations

HERE = Path(__file__).parent
seen = set()
with (HERE / "loaded_by").open("a") as log:
    print(os.getpid(), file=log)
print("Loading, noisily")


def shout(sample, severity, rng):
    """Capitals from severity 3 up."""
    return sample.upper() if severity >= 3 else sample + " "


pipeline = seta.Pipeline(
    "words",
    source="text",
    samples=[f"{number} little words" for number in range(40)],
    perturbations=[shout],
    severities=[1, 3],
)


@pipeline.component(relations=[relations.equal()])
def splitter(text):
    seen.add(text.split()[0])
    while len(seen) > 25 and (HERE / "hold").exists():
        (HERE / f"held-{os.getpid()}").touch()
        time.sleep(0.05)
    time.sleep(0.02 * (HERE / "hold").exists())
    return text.split()


@pipeline.component(relations=[relations.equal()])
def counter(splitter):
    return sum(word.islower() for word in splitter)
