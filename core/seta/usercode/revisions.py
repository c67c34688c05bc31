"""A git revision of the user's code, written out beside their working tree."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from seta.errors import SetaError


def repository_of(file: Path) -> Path:
    folder = next(one for one in file.parents if one.is_dir())
    return Path(_git(folder, "rev-parse", "--show-toplevel").strip()).resolve()


def write_revision(repository: Path, revision: str, folder: Path) -> None:
    """Fills the new `folder`, and leaves the repository and its index as they are."""
    try:
        tree = _git(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except SetaError:
        raise SetaError(
            f"{repository} has no revision '{revision}'. Name a tag, branch or commit; a shallow "
            "clone may need `git fetch --unshallow --tags`."
        ) from None
    index = str(folder.with_suffix(".index"))
    _git(repository, "read-tree", tree.strip(), GIT_INDEX_FILE=index)
    _git(repository, "checkout-index", "--all", f"--prefix={folder}/", GIT_INDEX_FILE=index)


def link_untracked(repository: Path, folder: Path) -> None:
    """Lets a written revision see the files that git does not hold, such as weights and data."""
    for name in filter(
        None, _git(repository, "ls-files", "-z", "--others", "--directory").split("\0")
    ):
        # A link would let the revision write its bytecode among the working tree's.
        if Path(name).name != "__pycache__":
            with suppress(OSError):  # The revision has a file of that name.
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).symlink_to(repository / name)


def commit_of(file: Path) -> str | None:
    """The commit that holds this file's code. None outside git, or with uncommitted changes."""
    with suppress(SetaError):
        _git(file.parent, "ls-files", "--error-unmatch", "--", file.name)
        if not _git(file.parent, "--no-optional-locks", "status", "--porcelain", "-uno"):
            return _git(file.parent, "rev-parse", "--short=12", "HEAD").strip()
    return None


def _git(folder: Path, *words: str, **environment: str) -> str:
    command = ["git", "-C", str(folder), *words]
    try:
        done = subprocess.run(
            command, capture_output=True, env=os.environ | environment, check=True
        )
    except OSError as error:
        raise SetaError(f"A revision needs git, which did not start: {error.strerror}.") from error
    except subprocess.CalledProcessError as error:
        said = os.fsdecode(error.stderr).strip()
        raise SetaError(f"git failed in {folder}: {said}. Name two files instead.") from error
    return os.fsdecode(done.stdout)
