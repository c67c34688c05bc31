"""The wheel, installed away from the checkout, where OpenCV cannot be imported."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[2]
HOMES = {
    "core/seta": "seta",
    "sample_pipelines/seta_samples": "seta_samples",
    "seta_dash": "seta_dash",
    "pages": "seta_dash/pages",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for home in HOMES:
        shutil.copytree(ROOT / home, folder / home, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", "dist", "."]
    subprocess.run(command, cwd=source, check=True)
    return next((source / "dist").glob("*.whl"))


def test_the_wheel_has_every_file_and_claims_no_other_name(source, wheel):
    expected = {
        f"{package}/{file.relative_to(source / home).as_posix()}"
        for home, package in HOMES.items()
        for file in (source / home).rglob("*")
        if file.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_it_runs_rail_and_the_dashboard_beside_a_users_own_core_and_pages(
    wheel, tmp_path, start_server, free_port, page, idle
):
    home, project = tmp_path / "environment", tmp_path / "project"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", wheel]
    subprocess.run(install, check=True)
    packages = next(home.glob("lib/python*/site-packages"))
    # This lends the dependencies, but not the editable install, which a .pth file of its own makes.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    for name in ("core", "pages"):
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text("OWNER = 'user'")

    def output(*command):
        return subprocess.check_output(command, cwd=project, text=True)

    where = output(python, "-c", "import core, pages, seta; print(core.OWNER, seta.__file__)")
    assert where.startswith(f"user {packages}")
    run = "run rail -p fog,defocus_blur -s 5 --limit 4 --json"
    assert json.loads(output(home / "bin" / "seta", *run.split()))["failures"] > 0
    port = free_port()
    ui = [home / "bin" / "seta", "ui", "--port", port, "--no-browser"]
    page.goto(start_server(ui, port, cwd=project) + "/attribution")
    idle(page)
    expect(page.locator(".st-key-recommendation")).to_contain_text("detector")
