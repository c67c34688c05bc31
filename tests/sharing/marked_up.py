"""A run in which everything that a user can name is markup."""

import seta
from seta.store import workspace as workspaces

MARKUP = "</script><marquee>_x_ $a$ | [b](c) `d`"


def marked_up_run(workspace):
    pipeline = seta.Pipeline(f"run {MARKUP}", source="text", description=MARKUP)

    @pipeline.component(
        name=f"component {MARKUP}", relations=[seta.relations.equal(name=f"relation {MARKUP}")]
    )
    def reader(text):
        return [f"=output {MARKUP}", text.endswith("!") and text.startswith("a")]

    def shout(sample, severity, rng):
        return f"{sample}!"

    shout.__name__ = f"perturbation {MARKUP}"
    samples = [
        seta.Sample(f"{letter}{n} {MARKUP}", id=f"=sample {MARKUP} {letter}{n}", label=label)
        for letter, label in (("a", f"=label {MARKUP}"), ("b", "plain"))
        for n in range(10)
    ]
    run = seta.run(pipeline, samples, [shout], [1, 2], workspace=workspace)
    workspaces.describe(run.path, note=f"note {MARKUP}")
    for pair in (0, 1):
        workspaces.set_remark(run.path, pair, [MARKUP], f"comment {MARKUP}")
    return run
