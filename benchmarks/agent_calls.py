"""The real calls for a pair of an agent with three model calls, whose wording is random.

The service is the tests' local one. Run it from the repository's root with `PYTHONPATH=.`.
"""

import os
import tempfile
import warnings

import seta
from tests.discovery.service import serving
from tests.discovery.shop import QUESTIONS, agent


def main() -> None:
    warnings.simplefilter("ignore")
    with serving() as server, tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_API_KEY="-", NO_PROXY="127.0.0.1"
        )
        for severities in ("1-5", "5"):
            server.requests.clear()
            run = seta.run(
                agent("topic"), QUESTIONS, ["keyboard_typos"], severities, workspace=folder
            )
            pairs = len(run.pairs())
            print(f"{pairs} pairs; {len(server.requests)} requests; {run.advice().headline}")
            print((run.usage()[["calls", "replay_calls"]] / pairs).round(2))


if __name__ == "__main__":
    main()
