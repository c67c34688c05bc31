"""What a browser may name: runs in the workspace, offered pipelines, data in the data folders.

A run's settings count as coming from a browser too, since a run file can be uploaded.
"""

from dataclasses import replace
from pathlib import Path

from seta import SetaError
from seta.store import SUFFIX, Settings
from seta_dash.settings.config import Config
from seta_dash.settings.pipeline_names import pipeline_reference
from seta_samples import SAMPLES


def run_path(workspace: Path, run_id: str) -> Path:
    """A run's id is its file's name without the suffix."""
    for path in workspace.glob(f"*{SUFFIX}"):
        if path.stem == run_id:
            return path
    raise SetaError(f"There is no run '{run_id[:80]}' in this workspace. Pick one under Runs.")


def offered(config: Config) -> list[str]:
    """The operator's own pipelines, then the samples."""
    return list(dict.fromkeys((*config.pipelines, *SAMPLES)))


def offer_for(reference: str | None, config: Config) -> str:
    """The entry of `offered` that a run's settings name."""
    for offer in offered(config):
        if reference in (offer, f"seta_samples.{offer}" if offer in SAMPLES else offer):
            return offer
    if reference is None:
        raise SetaError("This run was made from Python objects. Run it again from Python.")
    raise SetaError(
        f"This dashboard does not offer the pipeline {reference}. "
        "Name it to 'seta ui', or under 'pipelines' in seta.toml."
    )


def confined(settings: Settings, config: Config) -> Settings:
    """`settings` as this dashboard will run them, or an error if they reach too far."""
    reference = pipeline_reference(offer_for(settings.pipeline, config))
    roots = [folder.resolve() for folder in (*config.data_folders, config.workspace)]
    if settings.scheduler:
        raise SetaError("This run works on a cluster. Use 'seta run' or 'seta resume' for it.")
    # Such a stub could take the place of the very code that confines a run.
    if dotted := [one for one in settings.stubs if "." in one.partition("=")[0]]:
        raise SetaError(
            f"The dashboard stubs only the pipeline's own functions. For {dotted[0]}, use "
            "'seta run --stub'."
        )
    if settings.reuse and not _is_within(Path(settings.reuse).resolve(), roots):
        settings = replace(settings, reuse=None)
    if not settings.sources:
        return replace(settings, pipeline=reference, data_within=())
    narrower = [Path(folder).resolve() for folder in settings.data_within]
    if narrower and all(_is_within(folder, roots) for folder in narrower):
        roots = narrower
    for source in settings.sources:
        if "\0" in source or not _is_within(Path(source).resolve(), roots):
            raise SetaError(
                f"{source} is outside the folders that this dashboard may read. "
                "Add its folder to 'data_folders' in seta.toml."
            )
    return replace(settings, pipeline=reference, data_within=tuple(map(str, roots)))


def _is_within(path: Path, roots: list[Path]) -> bool:
    return any(path.is_relative_to(root) for root in roots)
