"""Everything that the dashboard can change. Each refuses a viewer, whatever a page shows."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from seta import SetaError, handover, inspection
from seta.execution import launch_fixes, launching
from seta.store import SUFFIX, Condition, Settings, read_header
from seta.store import workspace as workspaces
from seta_dash.hosting import uploads
from seta_dash.hosting.access import require_editor
from seta_dash.hosting.confinement import confined, run_path
from seta_dash.settings.config import load_config


def launch(
    name: str, settings: Settings, note: str = "", conditions: Sequence[Condition] = ()
) -> Path:
    require_editor()
    config = load_config()
    settings = confined(settings, config)
    inspection.end_trials()
    spent = inspection.take_spent(settings)
    return launching.launch(config.workspace, name, settings, note, conditions, spent)


def repeat(
    path: Path, *, reuse: bool = False, thresholds: Sequence[tuple[str, str, float]] = ()
) -> Path:
    """An extended run may not have every perturbation at every severity, so conditions go too."""
    header = read_header(_editable(path))
    moved = {(name, what): to for name, what, to in (*header.settings.thresholds, *thresholds)}
    settings = replace(
        header.settings,
        replay=header.meta["settings"]["replay"],  # As asked for, even if its release had none.
        reuse=str(header.path.absolute()) if reuse else None,
        thresholds=tuple((*place, to) for place, to in moved.items()),
    )
    return launch(header.name, settings, conditions=header.conditions)


def inspect(
    question: inspection.Question, settings: Settings, is_offline: bool = False
) -> inspection.Inquiry:
    """Loads the pipeline and reads its data, in a child process."""
    require_editor()
    return inspection.ask(question, confined(settings, load_config()), is_offline)


def forget_inspections() -> None:
    require_editor()
    inspection.forget()


def save_upload(files: Sequence[tuple[str, bytes]]) -> tuple[Path, Path]:
    require_editor()
    workspace = load_config().workspace
    uploads.remove_unused(workspace)
    return uploads.save(workspace, files)


def resume(path: Path, *, force: bool = False, max_calls: int | None = None) -> None:
    path = _editable(path)
    header = read_header(path)
    settings = replace(header.settings, max_calls=max_calls or header.settings.max_calls)
    if header.stopped_when_settled:
        settings = replace(settings, until_settled=False)
    launching.relaunch(path, confined(settings, load_config()), force=force)


def try_fixes(path: Path) -> None:
    path = _editable(path)
    settings = confined(read_header(path).settings, load_config())
    inspection.end_trials()
    launch_fixes(path, settings)


def cancel(path: Path) -> None:
    workspaces.cancel(_editable(path))


def rename(path: Path, name: str | None = None, note: str | None = None) -> None:
    workspaces.describe(_editable(path), name=name, note=note)


def delete(path: Path) -> None:
    path = _editable(path)
    folders: Sequence[str] = ()
    with suppress(SetaError):
        folders = read_header(path).settings.data_within
    workspaces.delete(path)
    uploads.remove_unused(path.parent, now=folders)


def remark(
    path: Path, pair: int, opened: workspaces.Remark, typed: workspaces.Remark
) -> workspaces.Remark:
    return workspaces.set_remark(_editable(path), pair, *typed, opened)


def tag_pairs(path: Path, pairs: Sequence[int], tag: str, is_given: bool) -> None:
    workspaces.set_tag(_editable(path), pairs, tag, is_given)


def import_run(upload: IO[bytes]) -> Path:
    require_editor()
    name = Path(getattr(upload, "name", "The upload")).name
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"upload{SUFFIX}")
        try:
            with path.open("wb") as file:
                upload.seek(0)
                shutil.copyfileobj(upload, file)
            return handover.import_run(path, load_config().workspace)
        except OSError as error:
            raise SetaError(f"Cannot save {name}: {error.strerror}. Free some space.") from error
        except SetaError as error:
            message = str(error).replace(str(path), path.name).replace(path.name, name)
            raise SetaError(message) from error


def _editable(path: Path) -> Path:
    require_editor()
    inside = run_path(load_config().workspace, path.name.removesuffix(SUFFIX))
    if inside.resolve() != path.resolve():
        raise SetaError(f"{path.name} is not in the workspace. Import it first.")
    return inside
