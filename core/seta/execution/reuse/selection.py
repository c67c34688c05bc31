"""Choosing the run to take calls from, and the components whose stored calls still hold."""

from pathlib import Path

from seta.analysis.phrasing import counted, listed
from seta.execution.experiment import Experiment
from seta.execution.reuse.checking import Check, Work, check
from seta.execution.reuse.dependencies import Dependencies, reads_device, resources_of
from seta.execution.reuse.source import Source
from seta.store.header import read_header

# With fewer of its calls met again than this, too little is known of a component.
_FEWEST_CHECKS = 3


def source_for(
    experiment: Experiment, now: Dependencies, work: Work
) -> tuple[Source | None, list[str]]:
    """The run that `reuse=` names, and notes on the components that it will not serve."""
    settings, plan = experiment.settings, experiment.plan
    if settings.reuse is None:
        return None, []
    if not Path(settings.reuse).is_file():
        return None, ["The run to reuse is gone, so the remaining calls were all made."]
    header = read_header(Path(settings.reuse))
    if not header.keeps_calls:
        why = "is private" if header.settings.private else "kept no calls that fit this release"
        return None, [f"Nothing was reused from '{header.name}': it {why}."]
    if header.settings.seed != settings.seed:
        return None, [f"Nothing was reused from '{header.name}': its calls had another seed."]
    earlier = Dependencies(header.meta["dependencies"])
    shared = [name for name in plan.components if name in earlier.digests]
    readers = {
        name: [name, *resources_of(plan, plan.components[name])]
        for name in shared
        if name != plan.graph.main
    }

    def objection(name: str) -> str:
        resources = readers[name][1:]
        versions = [plan.components[name].declared.version]
        versions += [plan.pipeline._versions[resource] for resource in resources]
        outside = [run.reads[one].outside for run in (earlier, now) for one in readers[name]]
        if changed := now.changed_code(earlier, name):
            return f"{listed(changed, most=3)} changed."
        if header.settings.device != settings.device and reads_device(plan, resources):
            return "it ran on another device."
        if name in earlier.unfit:
            return "it keeps a state, or is called on many models."
        is_vouched_for = name in experiment.unchanged or any(one is not None for one in versions)
        if any(outside) and not is_vouched_for:
            return (
                f"it {next(filter(None, outside))}, so a change could go unseen. Give it a "
                "version=, and change that whenever it does."
            )
        return ""

    refused = {name: why for name in readers if (why := objection(name))}
    source = Source(header, readers.keys() - refused)
    # Only a resource that has loaded shows which files it opens now.
    checks = check(source, experiment, source.components - experiment.unchanged, work)
    checks |= {name: Check([], 0) for name in experiment.unchanged}
    for name in sorted(source.components):
        files = now.changed_files(earlier, readers[name])
        why = f"{listed(files, most=3)} changed." if files else objection(name)
        if why := why or _doubt(checks.get(name)):
            refused[name] = why
        else:
            now.inherit(earlier, readers[name])
    source.components -= refused.keys()
    return source, [f"'{name}' was not reused: {why}" for name, why in refused.items()] + [
        f"'{name}' gives different results for one input, so its reused calls are earlier draws."
        for name in sorted(source.components)
        if checks[name].unsteady
    ]


def _doubt(made: Check | None) -> str:
    if made is None:
        return "the earlier run kept no call of it that could be checked."
    if made.is_changed:
        return (
            f"of {counted(made.count, 'call')} made again, {len(made.differing)} gave something "
            "else. A library, the environment or its weights may have changed."
        )
    if made.count < min(_FEWEST_CHECKS, made.candidates):
        return "too few of its calls came up again to check it."
    return ""
