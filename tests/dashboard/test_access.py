import io
import tomllib
from pathlib import Path

import pytest
import streamlit.config

from seta.errors import SetaError
from seta.store.header import read_header
from seta.store.settings import Settings
from seta.store.workspace import create
from seta_dash.hosting import actions
from seta_dash.hosting.access import Role, Visit, can_edit, role_of
from seta_dash.hosting.confinement import confined, run_path
from seta_dash.settings.config import Hosting, load_config

ROOT = Path(__file__).resolve().parents[2]
LOCAL = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}
RAIL = "seta_samples.rail"


@pytest.fixture
def listen_on():
    """Sets the option only: no server starts."""
    before = streamlit.config.get_option("server.address")
    yield lambda address: streamlit.config.set_option("server.address", address)
    streamlit.config.set_option("server.address", before)


@pytest.fixture
def project(tmp_path, monkeypatch, listen_on):
    folder = tmp_path / "project"
    (folder / "data").mkdir(parents=True)
    (folder / "seta.toml").write_text('data_folders = "data"')
    monkeypatch.chdir(folder)
    listen_on("127.0.0.1")
    return folder


@pytest.mark.parametrize(
    "visit",
    [
        Visit("127.0.0.1", LOCAL),
        Visit("localhost", {"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9000"}),
        Visit("::1", {"Host": "[::1]:8501", "Origin": "http://[::1]:8501"}),
    ],
)
def test_a_browser_on_the_same_machine_edits(visit):
    assert role_of(visit, Hosting()) is Role.EDITOR
    assert role_of(visit, Hosting(mode="viewer")) is Role.VIEWER


@pytest.mark.parametrize(
    "visit",
    [
        *(Visit(address, LOCAL) for address in (None, "", "0.0.0.0", "::", "192.0.2.1", "box")),
        Visit("127.0.0.1", LOCAL, peer="192.0.2.1"),
        *(
            Visit("127.0.0.1", LOCAL | {name: "127.0.0.1"})
            for name in ("X-Forwarded-For", "X-Forwarded-Proto", "Forwarded", "Via", "X-Real-IP")
        ),
        Visit("127.0.0.1", {"Host": "seta.example", "Origin": "http://seta.example"}),
        Visit("127.0.0.1", {"Host": "localhost.example"}),
        Visit("127.0.0.1", {"Host": "[broken"}),
        Visit("127.0.0.1", {"Origin": "http://localhost:8501"}),
        Visit("127.0.0.1", LOCAL | {"Origin": "https://seta.example"}),
        Visit("127.0.0.1", LOCAL | {"Origin": "http://localhost:8080"}),
    ],
)
def test_any_other_address_or_a_proxy_makes_a_viewer_unless_configured(visit):
    assert role_of(visit, Hosting()) is Role.VIEWER
    assert role_of(visit, Hosting(mode="editor")) is Role.EDITOR


@pytest.mark.parametrize(
    ("claims", "role"),
    [
        (None, Role.SIGNED_OUT),
        ({"email": "Ana@Example.com"}, Role.EDITOR),
        ({"email": "bo@example.com", "email_verified": True}, Role.VIEWER),
        ({"email": "ana@example.com", "email_verified": False}, Role.UNLISTED),
        ({"email": "ana@example.com", "email_verified": "false"}, Role.UNLISTED),
        ({"email": "bo@notexample.com"}, Role.UNLISTED),
        ({"email": "example.com"}, Role.UNLISTED),
        ({}, Role.UNLISTED),
    ],
)
def test_with_sign_in_the_lists_decide_even_on_this_machine(claims, role):
    hosting = Hosting(login=True, viewers=("*@example.com",), editors=("ana@example.com",))
    assert role_of(Visit("127.0.0.1", LOCAL, claims=claims), hosting) is role


def test_the_viewer_flag_outranks_the_list_of_editors():
    hosting = Hosting("viewer", login=True, editors=("ana@example.com",))
    visit = Visit("127.0.0.1", LOCAL, claims={"email": "ana@example.com"})
    assert role_of(visit, hosting) is Role.VIEWER


@pytest.mark.parametrize("why", ["flag", "no address", "every address", "signed out"])
def test_every_action_refuses_whoever_is_not_an_editor(why, project, monkeypatch, listen_on):
    settings = Settings(pipeline=RAIL)
    path = create(project / ".seta", "kept", settings)
    assert can_edit()
    if why == "flag":
        monkeypatch.setenv("SETA_VIEWER", "1")
    elif why == "signed out":
        (project / "seta.toml").write_text('[hosting]\neditors = "ana@example.com"')
    else:
        listen_on(None if why == "no address" else "0.0.0.0")
    before = path.read_bytes()
    arguments = {
        "launch": ("new", settings),
        "inspect": ("outline", settings),
        "forget_inspections": (),
        "save_upload": ([("a.txt", b"a")],),
        "repeat": (path,),
        "resume": (path,),
        "cancel": (path,),
        "rename": (path, "other"),
        "delete": (path,),
        "remark": (path, 0, ([], ""), (["tag"], "")),
        "tag_pairs": (path, [0], "tag", True),
        "try_fixes": (path,),
        "import_run": (io.BytesIO(before),),
    }
    for name, action in vars(actions).items():
        if getattr(action, "__module__", "") == actions.__name__ and not name.startswith("_"):
            with pytest.raises(SetaError, match="You are a viewer"):
                action(*arguments[name])
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_an_editor_reaches_only_the_runs_of_the_workspace(project):
    inside = create(project / ".seta", "inside", Settings())
    outside = create(project, "outside", Settings())
    assert run_path(inside.parent, inside.stem) == inside
    for run in (f"../{outside.stem}", str(outside.with_suffix("")), "*", "", "a\0b"):
        with pytest.raises(SetaError, match="There is no run"):
            run_path(inside.parent, run)
    twin = outside.rename(project / inside.name)
    with pytest.raises(SetaError, match="not in the workspace"):
        actions.rename(twin, "changed")
    assert read_header(twin).name == "outside"


@pytest.mark.parametrize("pipeline", ["mine.py", "os", "seta_samples.rail:build", None])
def test_a_run_file_cannot_name_code_that_the_operator_did_not(pipeline, project):
    (project / "mine.py").write_text("")
    settings = Settings(pipeline=str(project / pipeline) if pipeline == "mine.py" else pipeline)
    path = create(project / ".seta", "dropped in", settings)
    for attempt in (
        lambda: actions.resume(path),
        lambda: actions.try_fixes(path),
        lambda: actions.launch("again", settings),
    ):
        with pytest.raises(SetaError, match=r"does not offer|Python objects"):
            attempt()


def test_data_is_confined_to_the_data_folders_and_the_workspace(project):
    config = load_config()
    (project / "data" / "link").symlink_to(project.parent)
    for data in ("seta.toml", "data/../seta.toml", "data/link", "data-2", "data/\0"):
        with pytest.raises(SetaError, match="outside the folders"):
            confined(Settings(pipeline=RAIL, data=f"{project}/{data}"), config)
        with pytest.raises(SetaError, match="outside the folders"):
            confined(Settings(pipeline=RAIL, recorded=(f"night={project}/{data}",)), config)
    widened = Settings(pipeline=RAIL, data=str(project / "data"), data_within=(str(project),))
    assert confined(widened, config).data_within == (str(project / "data"), str(project / ".seta"))


def test_the_wheel_carries_the_checkouts_safe_settings():
    app = ROOT / "seta_dash" / "app"
    text = (ROOT / ".streamlit" / "config.toml").read_text()
    assert (app / ".streamlit" / "config.toml").read_text() == text
    settings = tomllib.loads(text)
    assert settings["server"]["address"] == "127.0.0.1"
    assert settings["browser"]["gatherUsageStats"] is False
    assert not (app / "pages").exists()
