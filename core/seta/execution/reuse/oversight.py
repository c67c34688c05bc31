"""Deciding, before any result is written, whose stored calls still hold."""

from pathlib import Path

from seta.analysis.phrasing import counted, listed
from seta.execution.experiment import Experiment
from seta.execution.reuse.checking import Work, check
from seta.execution.reuse.fingerprints import fingerprints
from seta.execution.reuse.source import Source
from seta.store.header import Header, read_header

# With fewer of its calls met again than this, too little is known of a component.
_FEWEST_CHECKS = 3


def changed_since(header: Header, experiment: Experiment, work: Work) -> list[str]:
    """The components of a run to be resumed that no longer give what they gave."""
    components = {name for name, code in header.meta.get("fingerprints", {}).items() if code}
    source = Source(header, components)
    checks = check(source, experiment, components - source.random_components, work)
    return [name for name, one in checks.items() if one.is_changed]


def source_for(experiment: Experiment, work: Work) -> tuple[Source | None, list[str]]:
    """The run that `reuse=` names, and notes on the components that it will not serve."""
    settings = experiment.settings
    if settings.reuse is None:
        return None, []
    if not Path(settings.reuse).is_file():
        return None, ["The run to reuse is gone, so the remaining calls were all made."]
    header = read_header(Path(settings.reuse))
    if not header.keeps_calls:
        why = (
            "it is private" if header.settings.private else "it kept no calls that fit this release"
        )
        return None, [f"Nothing was reused from '{header.name}': {why}."]
    if header.settings.seed != settings.seed:
        return None, [f"Nothing was reused from '{header.name}': its calls had another seed."]
    before, now = header.meta["fingerprints"], fingerprints(experiment.plan, settings.device)
    source = Source(header, {name for name in now if before.get(name) == now[name]})
    notes = [
        f"'{name}' was not reused: its code, its resources or its version changed."
        for name in now
        if before.get(name) not in (None, now[name]) and name != experiment.plan.graph.main
    ]
    notes += [
        f"'{name}' was not reused: it keeps a state, or is called on more than one model."
        for name in now
        if name in before and before[name] is None
    ]
    trusted = set()
    checks = check(source, experiment, source.components, work)
    if unkept := sorted(source.components - {*checks, experiment.plan.graph.main}):
        notes.append(
            f"The earlier run kept no call of {listed(unkept, 'or')} that could be checked."
        )
    for name, one in checks.items():
        if one.is_changed:
            notes.append(
                f"'{name}' was not reused: of {counted(one.made, 'call')} made again, "
                f"{len(one.differing)} gave something else. Its weights, an imported module, a "
                "variable or a remote model may have changed."
            )
        elif one.made >= min(_FEWEST_CHECKS, one.candidates):
            trusted.add(name)
            if one.unsteady:
                notes.append(
                    f"'{name}' gives different results for one input, so a change in it can go "
                    "unseen. Give it a new version= whenever its model changes."
                )
        else:
            notes.append(
                f"'{name}' was not reused: too few of its calls came up again to check it."
            )
    source.components = trusted
    return source, notes
