import pytest

import seta


@pytest.fixture
def inject(tmp_path):
    """A run of faults in a scratch workspace."""

    def start(pipeline, faults, samples=(1, 2, 3, 4), **options):
        return seta.run(pipeline, samples, inject=faults, workspace=tmp_path / "runs", **options)

    return start


@pytest.fixture
def pipeline():
    return seta.Pipeline("test", source="x")
