"""From what a person calls a pipeline to a reference that the engine can load."""

from importlib.util import find_spec
from pathlib import Path

from seta import SetaError
from seta.errors import suggest
from seta_samples import SAMPLES

INSTALL_SAMPLES = 'pip install -e ".[samples]"'


def missing_modules(sample: str) -> list[str]:
    return [module for module in SAMPLES[sample].needs if find_spec(module) is None]


def pipeline_reference(given: str) -> str:
    """`given` is a sample's name, or file.py[:name]."""
    from seta.pipelines import split_reference

    if (sample := given.strip().lower()) in SAMPLES:
        if missing := missing_modules(sample):
            raise SetaError(
                f"The sample '{sample}' needs {', '.join(missing)}. "
                f"In the project's folder, run: {INSTALL_SAMPLES}"
            )
        return f"seta_samples.{sample}"
    file, name = split_reference(given)
    if not file.lower().endswith(".py"):
        hint = suggest(given, [*SAMPLES, *([f"{file}.py"] if Path(f"{file}.py").is_file() else [])])
        raise SetaError(f"'{given}' is neither a sample pipeline nor a .py file. {hint}")
    path = Path(file).expanduser().absolute()
    if not path.is_file():
        raise SetaError(f"There is no pipeline file at {path}. Check the path, or try: seta init")
    return f"{path}:{name}" if name else str(path)
