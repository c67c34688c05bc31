import gc
import os
from pathlib import Path
from unittest import mock

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def real_data():
    """`real_data("coco")` is that folder of the public test data; the test skips without it."""
    folder = Path(os.environ.get("SETA_TEST_DATA", ROOT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"needs the public data set '{name}': set SETA_TEST_DATA to its parent")
        return folder / name

    return find


@pytest.fixture(scope="session", autouse=True)
def untimed_tasks():
    """Sizes tasks without the clock, so that a seeded generator's draws fall on the same calls."""
    with mock.patch("seta.execution.task_packer._TASK_SECONDS", 1e6):
        yield


def pytest_collection_finish():
    """Collecting imports every framework. Each search of the heap would go through them all."""
    gc.freeze()
