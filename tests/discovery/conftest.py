import pytest

from tests.discovery.service import serving


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "true")  # Or DSPy fetches a price list.
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


@pytest.fixture
def service(monkeypatch):
    with serving() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
            monkeypatch.setenv(name, "unused")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
