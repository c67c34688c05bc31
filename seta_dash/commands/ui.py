"""`seta ui`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from seta_dash.commands.common import WorkspaceOption

_APP = Path(__file__).parents[1] / "app" / "streamlit_app.py"


def ui(
    pipelines: Annotated[
        list[str] | None,
        Argument(metavar="[PIPELINE]...", help="Pipelines to offer: file.py[:name], or a sample."),
    ] = None,
    workspace: WorkspaceOption = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="8501, or the next free one, if not given.")
    ] = None,
    address: Annotated[
        str | None, Option(help="Where to listen: 127.0.0.1. On any other, visitors only read.")
    ] = None,
    viewer: Annotated[bool, Option("--viewer", help="Show runs, and allow no change.")] = False,
    browser: Annotated[bool, Option(help="Open a browser, where there is a screen.")] = True,
) -> None:
    """Open the dashboard."""
    from seta_dash.settings.config import load_config
    from seta_dash.settings.pipeline_names import pipeline_reference

    if pipelines:
        offers = [pipeline_reference(one).removeprefix("seta_samples.") for one in pipelines]
        os.environ["SETA_PIPELINES"] = json.dumps(offers)
    if workspace is not None:
        os.environ["SETA_WORKSPACE"] = str(workspace.expanduser().absolute())
    if viewer:
        os.environ["SETA_VIEWER"] = "1"
    load_config()  # A mistake in seta.toml belongs in this terminal, before any server starts.
    flags = {"port": port, "address": address, "headless": None if browser else "true"}
    given = [f"--server.{name}={value}" for name, value in flags.items() if value is not None]

    from streamlit.web.cli import main

    sys.argv = ["streamlit", "run", str(_APP), *given]
    main(prog_name="streamlit")
