"""The real calls for a pair of an agent with three model calls, whose wording is random.

The service is the tests' local one. Run it from the repository's root with `PYTHONPATH=.`.
"""

import os
import tempfile
import warnings
from pathlib import Path

import seta
from seta.execution import prepare
from seta.inspection import estimate
from seta.inspection.trial import trial
from seta.store import Settings
from tests.discovery.service import serving
from tests.discovery.shop import QUESTIONS, agent

FILE = """
from tests.discovery.shop import QUESTIONS, agent

pipeline = agent("topic")
pipeline.samples, pipeline.perturbations = QUESTIONS, ["keyboard_typos"]
"""


def main() -> None:
    warnings.simplefilter("ignore")
    with serving() as server, tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_API_KEY="-", NO_PROXY="127.0.0.1"
        )
        (file := Path(folder, "shop_agent.py")).write_text(FILE)
        for severities in ((1, 2, 3, 4, 5), (5,)):
            settings = prepare(Settings(pipeline=str(file), severities=severities)).settings
            expected = estimate(trial(settings), settings, len(QUESTIONS)).requests
            server.requests.clear()
            pipeline = agent("topic")
            run = seta.run(pipeline, QUESTIONS, ["keyboard_typos"], severities, workspace=folder)
            pairs = len(run.pairs())
            print(f"{pairs} pairs; {len(server.requests)} requests; {expected:.0f} were estimated")
            print(run.advice().headline)
            print((run.usage()[["calls", "replay_calls"]] / pairs).round(2))


if __name__ == "__main__":
    main()
