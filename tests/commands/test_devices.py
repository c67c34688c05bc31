"""No model is blamed for its device. CUDA is imitated: these tests need no GPU."""

import errno
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from distributed import Client

import seta
from seta import relations
from seta.execution import devices
from seta.usercode.tracebacks import with_causes

# As under CUDA, once `asserts` has met sample 3, every later call in that process fails.
ASSERTS = """
note_death = lambda: None

def on_gpu(kills=False):
    if kills:
        os.environ["CONTEXT_IS_DEAD"] = "yes"
        note_death()
    if "CONTEXT_IS_DEAD" in os.environ:
        raise RuntimeError("CUDA error: device-side assert triggered")
    return 0

@pipeline.{declare}(relations=EQUAL)
def healthy(x):
    return on_gpu()

@pipeline.{declare}(relations=EQUAL{options})
def asserts(x):
    return [on_gpu(3 < one < 4) for one in x] if isinstance(x, list) else on_gpu(3 < x < 4)
"""
GRAPH = ASSERTS.format(declare="component", options="")
PLAIN = (
    ASSERTS.format(declare="watch", options=", stateful=True")
    + "\npipeline.main(name='main', relations=EQUAL)(lambda x: healthy(x) + asserts(x))"
)


def raised(result):
    calls = seta.open_run(result["path"]).calls().query("status == 'raised'")
    return list(zip(calls["sample"], calls.component, strict=True))


@pytest.mark.parametrize("body", [GRAPH, ASSERTS.format(declare="component", options=", batch=4")])
def test_a_worker_whose_device_is_lost_is_replaced(body, project):
    result = project.json("run", project.write(body), "-s", 3)
    assert (result["pairs"], raised(result)) == (20, [("3", "asserts")])
    assert result["components"]["healthy"]["violations"] == 0


def test_in_plain_code_the_part_that_lost_the_device_is_blamed(project):
    result = project.json("run", project.write(PLAIN), "-s", 3)
    assert (result["pairs"], result["failures"]) == (20, 1)
    assert ("3", "asserts") in raised(result)
    assert result["components"]["asserts"]["share"] == 1


@pytest.mark.cluster
@pytest.mark.parametrize("cluster", ["--nanny", "--no-nanny"], indirect=True)
def test_a_cluster_replaces_such_a_worker_and_frees_its_models_in_the_end(project, cluster):
    models = f"""
class Model:
    def __init__(self):
        self.mark = Path({str(project.folder)!r}) / f"{{os.getpid()}}.loaded"
        self.mark.touch()

    def __del__(self):
        self.mark.unlink()

pipeline.resource(name="model")(lambda: Model())
pipeline.component(name="first", relations=EQUAL)(lambda x, model: 0)
"""
    deaths = f"""
note_death = lambda: (Path({str(project.folder)!r}) / f"{{os.getpid()}}.died").touch()
"""
    file = project.write(models + GRAPH + deaths)
    result = project.json("run", file, "-s", 3, "--scheduler", cluster)
    assert (result["pairs"], raised(result)) == (20, [("3", "asserts")])
    assert len(list(project.folder.glob("*.died"))) == 1
    with Client(cluster) as client:
        living = client.run(os.getpid).values()
        assert not any(client.run(os.getenv, "CONTEXT_IS_DEAD").values())
    assert living
    project.wait_for(lambda: not any((project.folder / f"{n}.loaded").exists() for n in living))


def one_call(tmp_path, perturbed_call):
    pipeline = seta.Pipeline("p", source="text")

    @pipeline.component(relations=[relations.equal()])
    def model(text):
        if text != "hello there":
            perturbed_call()

    return seta.run(pipeline, ["hello there"], ["keyboard_typos"], [5], workspace=tmp_path)


@pytest.fixture
def queue(monkeypatch):
    """Work that a call has left to the GPU: it is done when somebody waits for it."""
    queued = []

    def synchronize(index):
        while queued:
            queued.pop()()

    cuda = SimpleNamespace(is_initialized=lambda: True, device_count=lambda: 1)
    cuda.synchronize = synchronize
    monkeypatch.setattr(
        devices, "sys", SimpleNamespace(modules={"torch": SimpleNamespace(cuda=cuda)})
    )
    return queued


def test_a_call_is_timed_until_its_device_is_done(queue, tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    run = one_call(tmp_path, lambda: queue.append(lambda: clock.insert(0, clock[0] + 7)))
    assert run.calls().seconds.tolist() == [7]


def test_a_late_error_in_the_calling_process_stops_the_run(queue, tmp_path):
    def fail():
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    with pytest.raises(seta.SetaError, match=r"no longer use its GPU.*'model'.*workers=2"):
        one_call(tmp_path, lambda: queue.append(fail))


def caused(error, cause):
    error.__cause__ = cause
    return error


def from_windows(code):
    error = OSError("The paging file is too small for this operation to complete")
    error.winerror = code
    return error


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        RuntimeError("std::bad_alloc"),
        RuntimeError("bad allocation"),
        RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes."),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        from_windows(1455),
        caused(ValueError("The model failed"), MemoryError()),
    ],
)
def test_lack_of_memory_is_told_from_a_models_error(error):
    assert any(map(devices.is_out_of_memory, with_causes(error)))
    assert not devices.is_out_of_memory(RuntimeError("mat1 and mat2 shapes cannot be multiplied"))
    assert not devices.is_out_of_memory(ValueError(f"Cannot parse the answer '{error}'"))


def test_torch_that_a_resource_imports_is_seeded(tmp_path):
    code = """
import sys, seta
pipeline, weights = seta.Pipeline("p", source="text"), []

@pipeline.resource
def network():
    import torch
    weights.append(float(torch.rand(1)))

pipeline.component(name="model", relations=[seta.relations.equal()])(lambda text, network: 0)
assert "torch" not in sys.modules
for _ in range(2):
    seta.run(pipeline, ["hello"], ["keyboard_typos"], [1], workspace=".")
assert len(weights) == 2 and weights[0] == weights[1], weights
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
