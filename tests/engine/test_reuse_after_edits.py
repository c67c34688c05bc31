"""An edit to anything that a component can read ends its reuse, and leaves that of the others."""

import itertools
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import seta
from seta.pipelines.code_digest import code_digest
from seta.pipelines.loading import load_pipeline
from seta.store.header import read_header

SAMPLES = [float(number) for number in range(40)]
HEAD = """
import collections, dataclasses, enum, functools, json, os, pathlib, sqlite3, subprocess, sys
import numpy, pydantic, seta
pipeline = seta.Pipeline("edited", source="x")
HERE = pathlib.Path(__file__).parent
"""
TAIL = """
@pipeline.component
def other(x): return x // 2

@pipeline.component(relations=[seta.relations.equal()])
def flag(x, other): return x > 39 and special()
"""
# Each reads VALUE in another way. Only one sample in 40 shows it, so five calls would miss it.
WAYS = {
    "dict": "RULES = {'a': [VALUE]}\ndef special(): return RULES['a'][0]",
    "set": "WORDS = {'a', 'b', 'VALUE'}\ndef special(): return '1' in WORDS",
    "class constant": "class A: N = VALUE\nclass B(A): pass\ndef special(): return B.N",
    "property": "class A:\n @property\n def n(self): return VALUE\ndef special(): return A().n",
    "cached property": "class A:\n @functools.cached_property\n def n(self): return VALUE\n"
    "def special(): return A().n",
    "instance": "class A: pass\na = A(); a.n = VALUE\ndef special(): return a.n",
    "decorator": "def plus(f): return functools.wraps(f)(lambda: f() + VALUE)\n"
    "@plus\ndef special(): return 0",
    "cache": "@functools.cache\ndef special(): return VALUE",
    "library decorator": "import torch\n@torch.no_grad()\ndef special(): return VALUE",
    "partial": "special = functools.partial(int, 'VALUE')",
    "default": "def special(*, n=VALUE): return n",
    "dataclass": "@dataclasses.dataclass\nclass A:\n n: int = VALUE\ndef special(): return A().n",
    "pydantic": "class A(pydantic.BaseModel):\n n: int = VALUE\ndef special(): return A().n",
    "enum": "class A(enum.Enum):\n N = VALUE\ndef special(): return A.N.value",
    "array": "W = numpy.full(9, VALUE)\ndef special(): return int(W[8])",
    "model": "import torch\nnet = torch.nn.Linear(1, 1, bias=False).requires_grad_(False)\n"
    "net.weight.fill_(VALUE)\ndef special(): return net(torch.ones(1)).item()",
    "by name": "N = VALUE\ndef special(): return globals()['N']",
}


def nudge(sample, severity, rng):
    return sample + 0.5


@pytest.fixture
def go(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(source, tail=TAIL, resume=None, **options):
        sys.modules.pop("edited_helper", None)
        (tmp_path / "edited.py").write_text(HEAD + source + tail)
        pipeline = load_pipeline(str(tmp_path / "edited.py"))
        if resume:
            return seta.resume(resume, pipeline, SAMPLES, [nudge], [2])
        return seta.run(pipeline, SAMPLES, [nudge], [1], workspace=tmp_path, **options)

    return run


def notes(run):
    return " ".join(read_header(run.path).meta["notes"])


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_ends_reuse_and_a_comment_does_not(go, way):
    before, after = (WAYS[way].replace("VALUE", value) for value in "01")
    first = go(before)
    assert set(go(f"# Moved down.\n\n{before}", reuse=first).reused) == {"flag", "other"}
    edited = go(after, reuse=first)
    assert set(edited.reused) == {"other"}
    assert (first.pairs().failed.sum(), edited.pairs().failed.sum()) == (0, 1)


def test_the_note_names_what_changed_and_nothing_else(go):
    source = "N = 0\ndef inner(): return numpy.int8(N)\ndef special(): return inner()"
    edited = source.replace("return inner()", "return numpy.abs(inner())")
    assert notes(go(edited, reuse=go(source))) == "'flag' was not reused: `special()` changed."


def test_the_digests_are_the_same_in_another_process(tmp_path):
    files = [tmp_path / f"way{number}.py" for number in range(len(WAYS))]
    for file, source in zip(files, WAYS.values(), strict=True):
        file.write_text(HEAD + source.replace("VALUE", "1") + TAIL)
    code = (
        "import sys; from seta.pipelines import code_digest as c, loading\n"
        "for file in sys.argv[1:]:\n"
        " found = c.code_digest([loading.load_pipeline(file)._declarations['flag'].function])\n"
        " print(found.total, found.opaque)"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", code, *files], text=True).splitlines()
        for _ in range(2)
    )
    assert first == second and all(line.endswith("[]") for line in first)


@pytest.mark.parametrize(
    "source",
    [
        "import edited_helper\ndef special(): return edited_helper.N",
        "def special():\n from edited_helper import N\n return N",
    ],
)
def test_an_edit_to_another_module_of_ones_own_ends_reuse(go, tmp_path, source):
    (tmp_path / "edited_helper.py").write_text("N = 0")
    first = go(source)
    assert "flag" in go(source, reuse=first).reused
    (tmp_path / "edited_helper.py").write_text("N = 1")
    assert set(go(source, reuse=first).reused) == {"other"}


RESOURCE = """
@pipeline.component
def other(x): return x // 2

@pipeline.resource
def weights(): return special()

@pipeline.component(relations=[seta.relations.equal()])
def flag(x, other, weights): return x > 39 and weights
"""
PLAIN = """
pipeline.resource(name="weights")(lambda: [special()])
other = pipeline.watch(name="other")(lambda x: x // 2)
flag = pipeline.watch(name="flag")(lambda x, weights: x > 39 and weights[0])
pipeline.main(name="main")(lambda x, weights: [other(x) > 99, flag(x, weights)])
"""
NEWEST = "def special(): return int(max(HERE.glob('w*.txt')).read_text())"


@pytest.mark.parametrize(
    ("tail", "name"),
    [(TAIL, "w1.txt"), *itertools.product((RESOURCE, PLAIN), ("w1.txt", "w2.txt"))],
    ids=["call", "resource", "resource, newer file", "plain", "plain, newer file"],
)
def test_other_weights_in_a_file_end_reuse_and_refuse_a_resume(go, tmp_path, tail, name):
    (tmp_path / "w1.txt").write_text("0")
    first = go(NEWEST, tail)
    again = go(NEWEST, tail, reuse=first)
    assert set(again.reused) == {"flag", "other"}
    (tmp_path / name).write_text("1")
    for earlier in (first, again):
        edited = go(NEWEST, tail, reuse=earlier)
        assert set(edited.reused) == {"other"} and edited.pairs().failed.sum() == 1
    with pytest.raises(seta.SetaError, match=rf"changed \({name}\)"):
        go(NEWEST, tail, resume=first)


def test_a_file_that_compiled_code_opens_counts_if_it_is_named_or_looked_for(go, tmp_path):
    import numpy as np
    from PIL import Image
    from safetensors.numpy import save_file

    named = "import cv2\ndef special(): return int(cv2.imread(str(HERE / 'w.png')).max())"
    looked_for = (
        "import safetensors.numpy\ndef special():\n"
        " [file] = filter(os.path.isfile, HERE.glob('*tensors'))\n"
        " return int(safetensors.numpy.load_file(file)['w'][0])"
    )
    for source in (named, looked_for):
        runs = []
        for value in (0, 0, 1):
            Image.new("L", (1, 1), value).save(tmp_path / "w.png")
            save_file({"w": np.full(1, value)}, tmp_path / "w.safetensors")
            runs.append(go(source, RESOURCE, reuse=runs[0] if runs else None))
        assert ["flag" in run.reused for run in runs] == [False, True, False]


def test_a_log_and_a_scratch_file_of_the_components_own_are_no_change(go, tmp_path):
    source = (
        "def special():\n"
        " with open(HERE / 'calls.log', 'a') as log: log.write('called')\n"
        " (HERE / 'scratch.txt').write_text(str(os.times()))\n"
        " return not (HERE / 'scratch.txt').read_text()"
    )
    (tmp_path / "calls.log").touch()
    first = go(source)
    assert "flag" in go(source, reuse=first).reused
    assert go(source, resume=first).status == "finished"


def test_a_cache_that_the_run_filled_is_no_change_but_an_edit_to_it_is(tmp_path):
    pipeline, cache = seta.Pipeline("cached", source="x"), {}
    pipeline.component(name="model")(lambda x: cache.setdefault(x, x > 99))
    first = seta.run(pipeline, SAMPLES, [nudge], [1], workspace=tmp_path)
    assert seta.run(pipeline, SAMPLES, [nudge], [1], workspace=tmp_path, reuse=first).reused
    seta.resume(first, pipeline, SAMPLES, [nudge], [2])
    cache[39.5] = True
    with pytest.raises(seta.SetaError, match=r"'model' changed \(`cache`\)"):
        seta.resume(first, pipeline, SAMPLES, [nudge], [3])


@pytest.fixture
def service():
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("version", [None, "june"])
def test_a_service_is_reused_only_with_a_version(tmp_path, service, version):
    import httpx

    pipeline = seta.Pipeline("remote", source="x")
    pipeline.resource(name="client")(lambda: httpx.Client(trust_env=False))
    pipeline.component(name="local")(lambda x: x // 2)
    for name in ("connects", "keeps_alive"):
        pipeline.component(name=name, version=version)(
            lambda local, client: client.get(service).status_code
        )
    run = lambda **more: seta.run(pipeline, SAMPLES[:8], [nudge], [1], workspace=tmp_path, **more)  # noqa: E731
    again = run(reuse=run())
    assert set(again.reused) == {"local", *(("connects", "keeps_alive") if version else ())}
    assert bool(version) != ("'keeps_alive' was not reused: it calls a service" in notes(again))


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("db = sqlite3.connect(':memory:')\ndef special(): return not db", "reads `db`, which"),
        ("def special(): return subprocess.call([sys.executable, '-Sc', ''])", "another program"),
    ],
)
def test_what_cannot_be_digested_needs_a_version(go, source, why):
    again = go(source, reuse=go(source))
    assert set(again.reused) == {"other"} and why in notes(again) and "version=" in notes(again)
    versioned = TAIL.replace("(relations=", "(version=1, relations=")
    assert "flag" in go(source, versioned, reuse=go(source, versioned)).reused


def test_the_object_that_a_method_is_called_on_counts_by_value(go):
    tail = """
class Rules:
    def __init__(self, n): self.n = n
    @pipeline.watch
    def flag(self, x): return x > 39 and self.n
rules = Rules(N)
pipeline.main(name="main")(lambda x: rules.flag(x))
"""
    first = go("N = 0", tail)
    assert go("N = 0", tail, reuse=first).reused["flag"]
    assert go("N = 1", tail, reuse=first).pairs().failed.sum() == 1


def test_a_digest_follows_the_users_code_through_our_wrappers():
    def through(of):
        return code_digest([seta.relations.equal(of=of).measure]).total

    assert through(lambda x: x[0]) == through(lambda x: x[0]) != through(lambda x: x[1])
