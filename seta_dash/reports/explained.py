"""An explained change as a table, and the command that explains the change between two runs."""

import shlex
from pathlib import Path

from seta.analysis import MEASURES_OF_CHANGE, UNPERTURBED, Effect, ExplainedChange, points
from seta.pipelines import split_reference
from seta.store import Header, Settings
from seta_dash.reports.contents import Sheet


def effects_of(found: ExplainedChange) -> list[Effect]:
    """In the order of the table's rows."""
    return [*found.changes, found.total, *found.together, *filter(None, [found.best])]


def effects_sheet(found: ExplainedChange) -> Sheet:
    rows = [
        [one.name, points(one.effect), f"{len(one.harmed):,}", f"{len(one.helped):,}"]
        for one in effects_of(found)
    ]
    note = (
        "A change's effect is its mean over all orders of making the changes, so the effects add "
        "up. The best mix is held against the new version, on the held-back samples."
    )
    columns = ["Change", "Effect (95%)", "Pairs harmed", "Pairs helped"]
    return Sheet(MEASURES_OF_CHANGE[found.measure], note, columns, rows)


def explain_command(baseline: Header, run: Header) -> str:
    """Words in capitals stand for what the runs do not say."""
    old, new = (_source(one).get("pipeline") for one in (baseline, run))
    new = new or "NEW.py"
    file = Path(split_reference(new)[0])
    if old is None or old == new or not Path(split_reference(old)[0]).exists():
        is_file = file.suffix.lower() == ".py" and (old or baseline.meta.get("commit"))
        old = f"{new}@{baseline.meta.get('commit') or 'REVISION'}" if is_file else "OLD.py"
    words = ["seta", "explain", *(one.removeprefix("seta_samples.") for one in (old, new))]
    settings, usual = run.settings, Settings()
    words += ["--data", data] if (data := _source(run).get("data")) else []
    if specs := [one for one in settings.perturbations if not one.startswith(UNPERTURBED)]:
        words += ["-p", ",".join(specs), "-s", ",".join(map(str, settings.severities))]
    words += [word for written in settings.recorded for word in ("--recorded", written)]
    for name in ("clips", "limit", "seed", "device"):
        if (value := getattr(settings, name)) != getattr(usual, name):
            words += [f"--{name}", str(value)]
    return shlex.join(words + ["--no-replay"] * (not settings.replay))


def _source(header: Header) -> dict[str, str | None]:
    own = {"pipeline": header.settings.pipeline, "data": header.settings.data}
    return own | dict(header.meta.get("source", {}))
