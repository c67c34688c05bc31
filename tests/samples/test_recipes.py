import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import seta
from seta.pipelines.loading import load_pipeline

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
# The mock service's answer to each text: one paraphrase, and one misunderstanding.
ANSWERS = {
    "parcel": "The customer's parcel has not been delivered.",
    "PARCEL": "The customer has not received their parcel.",
    "charged": "The customer was charged twice.",
    "CHARGED": "Somebody forgot a password.",
}


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = request["messages"][-1]["content"]
        status = 429 if self.server.is_busy(len(self.server.statuses), text) else 200
        self.server.statuses.append(status)
        answer = {"choices": [{"message": {"content": ANSWERS.get(text, f"Sorry. {text}")}}]}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer if status == 200 else {}).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def service(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Chat) as server:
        server.statuses, server.is_busy = [], lambda number, text: False
        monkeypatch.setenv("CHAT_API_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("CHAT_MODEL", "mock")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("CHAT_API_KEY", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def pipeline():
    return load_pipeline(str(EXAMPLES / "remote_model.py"))


def shout(text, severity, rng):
    return text.upper()


EXPERIMENT = (["parcel", "charged"], [shout], [1])


def test_a_429_is_retried_and_only_a_change_of_meaning_fails(service, pipeline, tmp_path):
    service.is_busy = lambda number, text: number % 5 == 1
    run = seta.run(pipeline, *EXPERIMENT, workspace=tmp_path)
    assert service.statuses.count(429) >= 2
    assert run.pairs().status.tolist() == ["scored", "scored"]
    assert run.pairs().failed.tolist() == [False, True]
    assert run.causes().share.to_dict() == {"problem": 1, "reply": 0}


def test_a_lasting_429_blames_nobody_and_is_made_up_on_resume(
    service, pipeline, tmp_path, monkeypatch
):
    monkeypatch.setattr("seta.execution.retries._PATIENCE", 1.0)
    service.is_busy = lambda number, text: text == "CHARGED"
    run = seta.run(pipeline, *EXPERIMENT, workspace=tmp_path)
    assert run.pairs().status.tolist() == ["scored", "unscored"]
    assert run.attribution().violations.sum() == 0
    service.is_busy = lambda number, text: False
    assert seta.resume(run, pipeline, *EXPERIMENT).pairs().failed.tolist() == [False, True]


def test_max_calls_bounds_the_requests(service, pipeline, tmp_path):
    run = seta.run(pipeline, *EXPERIMENT, workspace=tmp_path, max_calls=5)
    assert run.status == "stopped"
    assert 0 < len(service.statuses) <= 5
    assert seta.resume(run, pipeline, *EXPERIMENT, max_calls=100).status == "finished"
