import pytest

import seta


@pytest.fixture
def run_on(tmp_path):
    """Runs a pipeline under one condition, and insists that every pair was scored."""

    def run_on(pipeline, samples, perturbation, severity=3, **options):
        run = seta.run(pipeline, samples, [perturbation], [severity], workspace=tmp_path, **options)
        assert run.set_aside().empty, run.set_aside().reason.tolist()
        assert set(run.pairs().status) == {"scored"}
        return run

    return run_on
