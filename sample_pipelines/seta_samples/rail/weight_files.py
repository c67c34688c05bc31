"""Which file holds each network's weights."""

from collections.abc import Mapping
from pathlib import Path

import seta
from seta_samples.rail.rules import NETWORKS

SHIPPED = Path(__file__).parent / "weights"


def choose_weights(replacements: Mapping[str, str | Path]) -> dict[str, Path]:
    """The shipped files, but for these replacements, which are checked before any run starts."""
    files = {name: SHIPPED / f"{name}.pt" for name in NETWORKS}
    for name, path in replacements.items():
        if name not in files:
            raise seta.SetaError(f"No network is called '{name}'. Choose from: {', '.join(files)}.")
        files[name] = Path(path).expanduser().resolve()
        if not files[name].is_file():
            raise seta.SetaError(
                f"The weights for '{name}' are not at '{files[name]}'. "
                f"Make them with: python -m seta_samples.rail.train {name} --out FOLDER"
            )
    return files
