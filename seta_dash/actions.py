"""Everything that the dashboard can change. Each action refuses a viewer, whatever the page shows."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from seta.errors import SetaError
from seta.store import workspace as workspaces
from seta.store.database import SUFFIX, editing, write_meta
from seta.store.header import INTERRUPTED, read_header
from seta.store.settings import Settings
from seta_dash import launching, uploads
from seta_dash.access import require_editor
from seta_dash.config import load_config
from seta_dash.confinement import confined, run_path
from seta_dash.inspection import asking


def launch(name: str, settings: Settings, note: str = "") -> Path:
    require_editor()
    config = load_config()
    settings = confined(settings, config)
    asking.end_trials()
    return launching.launch(config.workspace, name, settings, note)


def inspect(question: asking.Question, settings: Settings) -> asking.Inquiry:
    """Loads the pipeline and reads its data, in a child process."""
    require_editor()
    return asking.ask(question, confined(settings, load_config()))


def forget_inspections() -> None:
    require_editor()
    asking.forget()


def save_upload(files: Sequence[tuple[str, bytes]]) -> tuple[Path, Path]:
    require_editor()
    workspace = load_config().workspace
    uploads.remove_unused(workspace)
    return uploads.save(workspace, files)


def resume(path: Path, *, force: bool = False) -> None:
    path = _editable(path)
    launching.relaunch(path, confined(read_header(path).settings, load_config()), force=force)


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


def remark(path: Path, pair: int, tags: Sequence[str], comment: str) -> None:
    workspaces.set_remark(_editable(path), pair, tags, comment)


def import_run(upload: IO[bytes]) -> Path:
    """Copies a run file into the workspace, if it opens."""
    require_editor()
    name = Path(getattr(upload, "name", "imported")).name
    path = workspaces.new_path(load_config().workspace, Path(name).stem)
    draft = path.with_suffix(".draft")
    try:
        with draft.open("wb") as file:
            upload.seek(0)
            shutil.copyfileobj(upload, file)
        if read_header(draft).is_live:
            # No process here works on it, and it must not hold up the queue.
            with editing(draft) as connection:
                write_meta(connection, status=INTERRUPTED)
        draft.rename(path)
    except OSError as error:
        raise SetaError(f"Cannot save {name}: {error.strerror}. Check the workspace.") from error
    except SetaError as error:
        raise SetaError(str(error).replace(str(draft), name)) from error
    finally:
        for leftover in path.parent.glob(f"{draft.name}*"):
            leftover.unlink()
    return path


def _editable(path: Path) -> Path:
    require_editor()
    inside = run_path(load_config().workspace, path.name.removesuffix(SUFFIX))
    if inside.resolve() != path.resolve():
        raise SetaError(f"{path.name} is not in the workspace. Import it first.")
    return inside
