import pytest

import seta


@pytest.fixture
def run(tmp_path):
    """`seta.run` in a scratch workspace. By default a number moves up by a half."""

    def nudge(sample, severity, rng):
        return sample + 0.5

    def start(pipeline, samples=(1, 2, 3), perturbations=(nudge,), severities=(1,), **options):
        return seta.run(
            pipeline, samples, perturbations, severities, workspace=tmp_path / "runs", **options
        )

    return start


@pytest.fixture
def pipeline():
    return seta.Pipeline("test", source="x")
