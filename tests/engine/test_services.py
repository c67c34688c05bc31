"""A service's refusal is no failure of its model, in whatever form it arrives."""

import asyncio
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import openai
import pytest
import requests
import tenacity
from urllib3 import Retry

import seta
from seta import relations

EQUAL = [relations.equal()]


@pytest.fixture(scope="module")
def busy():
    """The address of a service that refuses everything."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(429)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def waits(monkeypatch):
    """Each wait between tries. They pass at once, on a clock that they alone move."""
    found = []
    clock = SimpleNamespace(sleep=found.append, monotonic=lambda: sum(found), time=time.time)
    monkeypatch.setattr("seta.execution.retries.time", clock)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return found


def fail(error):
    raise error


def with_httpx(url):
    httpx.get(url).raise_for_status()


def with_requests_retries(url):
    session, retry = requests.Session(), Retry(total=0, status_forcelist=[429])
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
    session.get(url)


def aws(code, status, headers=None):
    """In the form of botocore's ClientError."""
    about = {"HTTPStatusCode": status, "HTTPHeaders": headers or {}}
    response = {"Error": {"Code": code}, "ResponseMetadata": about}
    return type("ClientError", (Exception,), {"response": response})()


def sdk_error(**attributes):
    return type("ApiError", (Exception,), attributes)()


def in_a_task_group(refuse):
    async def ask():
        refuse()

    async def ask_all():
        async with asyncio.TaskGroup() as group:
            group.create_task(ask())

    asyncio.run(ask_all())


def raised_again(refuse):
    try:
        refuse()
    except Exception:
        raise LookupError("no answer")  # noqa: B904


def under_tenacity(refuse):
    tenacity.retry(stop=tenacity.stop_after_attempt(2))(refuse)()


def refusing_once(pipeline, form, refuse, **options):
    seen = set()

    def model(x):
        if x % 1 and x not in seen:
            seen.add(x)
            refuse()
        return int(x)

    if form == "graph":
        return pipeline.component(relations=EQUAL, **options)(model)
    part = pipeline.watch(relations=EQUAL, **options)(model)
    pipeline.main(name="main")(lambda x: part(x))


def outcomes(result):
    return set(result.pairs().status), int(result.pairs().failed.sum())


CLIENTS = {
    "httpx": with_httpx,
    "requests": lambda url: requests.get(url).raise_for_status(),
    "requests with retries": with_requests_retries,
    "urllib": urllib.request.urlopen,
    "openai": lambda url: openai.OpenAI(base_url=url, api_key="x", max_retries=0).models.list(),
    "bedrock": lambda _: fail(aws("ModelNotReadyException", 429)),
    "sagemaker": lambda _: fail(aws("ThrottlingException", 400)),
    "a code and no response": lambda _: fail(sdk_error(code=429, response=None)),
    "grpc": lambda _: fail(sdk_error(code=lambda _: SimpleNamespace(name="RESOURCE_EXHAUSTED"))),
    "a class of its own": lambda _: fail(type("RateLimitError", (Exception,), {})()),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_each_clients_rate_limit_is_retried(client, busy, waits, pipeline, run):
    refusing_once(pipeline, "graph", lambda: CLIENTS[client](busy))
    assert outcomes(run(pipeline)) == ({"scored"}, 0) and waits


@pytest.mark.parametrize("form", ["graph", "plain"])
@pytest.mark.parametrize("wrap", [in_a_task_group, raised_again, under_tenacity])
@pytest.mark.parametrize("error", [sdk_error(status_code=429), ConnectionError(), MemoryError()])
def test_it_is_found_in_groups_causes_and_contexts(form, wrap, error, waits, pipeline, run):
    refusing_once(pipeline, form, lambda: wrap(lambda: fail(error)), retry_on=ConnectionError)
    assert outcomes(run(pipeline)) == ({"scored"}, 0) and waits


@pytest.mark.parametrize(
    "error", [ValueError("order 429 is throttled"), aws("ValidationException", 400)]
)
def test_another_error_is_the_models_even_while_a_429_is_handled(error, waits, pipeline, run):
    refusing_once(pipeline, "graph", lambda: fail(error))
    try:
        fail(sdk_error(status_code=429))
    except Exception:
        assert outcomes(run(pipeline))[1] > 0 and not waits


def test_the_wait_that_aws_asks_for_is_kept(waits, pipeline, run):
    refusing_once(pipeline, "graph", lambda: fail(aws("Throttling", 429, {"retry-after": "7"})))
    run(pipeline)
    assert set(waits) == {7}


@pytest.mark.parametrize("form", ["graph", "plain"])
@pytest.mark.parametrize("seconds", [8, 60])
def test_a_rate_limit_of_up_to_a_minute_is_waited_out(form, seconds, waits, pipeline, run):
    def model(x):
        return fail(sdk_error(status_code=429)) if sum(waits) < seconds else int(x)

    if form == "graph":
        pipeline.component(relations=EQUAL)(model)
    else:
        part = pipeline.watch(relations=EQUAL)(model)
        pipeline.main(name="main")(lambda x: part(x))
    assert outcomes(run(pipeline)) == ({"scored"}, 0) and sum(waits) < seconds + 8


def test_a_spent_quota_is_waited_for_once(waits, pipeline, run):
    pipeline.component(name="model")(lambda x: fail(sdk_error(status_code=429)))
    assert run(pipeline, list(range(40))).status == "stopped"
    assert 70 < sum(waits) < 140


@pytest.mark.cluster
def test_a_lost_scheduler_is_explained_and_what_was_done_is_kept(pipeline, run, tmp_path):
    import dask
    from distributed import LocalCluster

    reached = tmp_path / "reached"

    @pipeline.component(relations=EQUAL)
    def model(x):
        with reached.open("a") as file:
            file.write(".")
        time.sleep(0.3)
        return int(x)

    def close_the_scheduler():
        while not reached.exists() or reached.stat().st_size < 8:
            time.sleep(0.05)
        cluster.sync(cluster.scheduler.close)

    local = {"host": "127.0.0.1", "protocol": "tcp://", "local_directory": str(tmp_path)}
    local |= {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    soon = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
    with soon, LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        threading.Thread(target=close_the_scheduler, daemon=True).start()
        with pytest.raises(seta.SetaError, match="Dask scheduler was lost"):
            run(pipeline, list(range(40)), scheduler=cluster.scheduler_address)
    [path] = tmp_path.rglob("*.seta")
    assert len(seta.open_run(path).pairs()) > 0
