"""Stores the runs of one format, with the release that writes it: `python make.py FOLDER`.

Run it from a copy of this folder at a neutral place. `figures.json` is what that release read.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import seta
from seta.execution.coordinator import Coordinator
from seta.execution.experiment import prepare
from seta.handover import export_run
from seta.store import workspace, writer
from seta.store.settings import Settings


def figures(path):
    run = seta.open_run(path)
    calls = run.calls()[["pair", "component", "item", "status", "first", "failure_class"]]
    pairs = run.pairs()[["pair", "perturbation", "severity", "failed", "output_failed", "first"]]
    found = {"pairs": pairs.to_csv(index=False), "calls": calls.to_csv(index=False)}
    found["alpha"] = run.attribution().alpha.round(9).tolist()
    if "finder" in run.attribution().index:
        found["share"] = run.causes().share.round(9).tolist()
    return found


def store(target, pipeline, dies_after=None, **options):
    experiment = prepare(Settings(pipeline=f"tiny.py:{pipeline}", **options))
    workspace.create(target.parent, pipeline, experiment.settings).rename(target)
    with writer.writing(target) as file:

        def die(progress):
            # The last two pairs are then in the journal alone.
            if progress.done == dies_after - 2:
                file.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if progress.done == dies_after:
                os._exit(0)

        writer._COMMIT_SECONDS = 0
        Coordinator(file, experiment, dies_after and die).run(inline=True, force=False)


def main(folder):
    store(folder / "whole.seta", "shapes", example_megabytes=0.02)
    workspace.set_remark(folder / "whole.seta", 1, ["checked"], "A comment")
    export_run(folder / "whole.seta", folder / "slimmed.seta", worst=2)
    export_run(folder / "whole.seta", folder / "stripped.seta", strip=True)
    store(folder / "private.seta", "shapes", private=True)
    store(folder / "plain.seta", "words")
    subprocess.run([sys.executable, __file__, folder, "die"], check=True)
    found = {}
    for path in sorted(folder.glob("*.seta")):
        with tempfile.TemporaryDirectory() as scratch:
            for file in folder.glob(f"{path.name}*"):
                Path(scratch, file.name).write_bytes(file.read_bytes())
            found[path.stem] = figures(Path(scratch, path.name))
    (folder / "figures.json").write_text(json.dumps(found, indent=1) + "\n")
    for end in ("shm", "lock"):
        (folder / f"interrupted.seta-{end}").unlink()


if __name__ == "__main__":
    if sys.argv[2:]:
        store(Path(sys.argv[1], "interrupted.seta"), "shapes", 11, example_megabytes=0)
    else:
        main(Path(sys.argv[1]))
