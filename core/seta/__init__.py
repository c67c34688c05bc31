"""Find which component of a pipeline to fix when its input degrades."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seta.errors import SetaError
from seta.sample import Audio, Sample, Video

if TYPE_CHECKING:
    from seta import perturbations, relations
    from seta.analysis.compare.candidates import compare_fixes
    from seta.analysis.compare.comparison import compare
    from seta.analysis.gating.gate import gate
    from seta.analysis.run import Run, open_run
    from seta.boxes.detection import Detection
    from seta.data import load_samples
    from seta.execution.discovering import discover
    from seta.execution.explaining.explaining import explain_change
    from seta.execution.fixing.trying import try_fixes
    from seta.execution.starting import resume, run
    from seta.faults import fault
    from seta.perturbations.seeded import perturb
    from seta.pipelines.definition import Pipeline
    from seta.tracing.shown_values import show

__all__ = [
    "Audio",
    "Detection",
    "Pipeline",
    "Run",
    "Sample",
    "SetaError",
    "Video",
    "compare",
    "compare_fixes",
    "discover",
    "explain_change",
    "fault",
    "gate",
    "load_samples",
    "open_run",
    "perturb",
    "perturbations",
    "relations",
    "resume",
    "run",
    "show",
    "try_fixes",
]

# Names are imported on first use, so that `seta --help` does not wait for NumPy.
_HOMES = {
    "Detection": "boxes.detection",
    "Pipeline": "pipelines.definition",
    "Run": "analysis.run",
    "compare": "analysis.compare.comparison",
    "compare_fixes": "analysis.compare.candidates",
    "discover": "execution.discovering",
    "explain_change": "execution.explaining.explaining",
    "fault": "faults",
    "gate": "analysis.gating.gate",
    "load_samples": "data",
    "open_run": "analysis.run",
    "perturb": "perturbations.seeded",
    "resume": "execution.starting",
    "run": "execution.starting",
    "show": "tracing.shown_values",
    "try_fixes": "execution.fixing.trying",
}
_DOCUMENTED_MODULES = ("adapters", "data", "faulttree", "handover", "limits")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in (*__all__, *_DOCUMENTED_MODULES):
            raise AttributeError(f"module 'seta' has no attribute '{name}'")
        module = import_module(f"seta.{_HOMES.get(name, name)}")
        globals()[name] = getattr(module, name) if name in _HOMES else module
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
