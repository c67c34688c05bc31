"""A robustness gate as a test. Put your own pipeline and limits in place of these."""

import seta
from seta_samples.rail import pipeline


def test_light_weather_rarely_changes_the_decision(tmp_path):
    run = seta.run(
        pipeline, perturbations=["fog", "snow"], severities=[1], limit=20, workspace=tmp_path
    )
    verdict = seta.gate(run, failure="output", max_failure_rate=0.2, conditions={"snow": 0.15})
    assert verdict.passed, str(verdict)
