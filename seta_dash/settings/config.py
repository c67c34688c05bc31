"""Settings from `seta.toml` and the environment."""

import os
import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Json,
    NonNegativeFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from seta import SetaError
from seta.formats.toml_files import parse_toml, toml_text
from seta.formats.validation import Several, TypedTable, first_error
from seta_dash.settings.config_values import (
    Address,
    Baseline,
    ByComponent,
    ByCondition,
    Folder,
    LevelByPerturbation,
    LimitRate,
    LowerCase,
    PipelineName,
    Rate,
    WeightByCondition,
)

FILE_NAME = "seta.toml"
# A no-break space, a comment, a literal string, or a basic string; only the last has escapes.
_TOKEN = re.compile(
    r"""\xa0|#.*|'''[\s\S]*?'''|'[^'\n]*'|\"{3}[\s\S]*?\"{3}|"(?:\\.|[^"\\\n])*\""""
)


class _Table(TypedTable):
    @classmethod
    def field_named(cls, name: str) -> str:
        name = "pipelines" if name == "pipeline" else name
        homes = {Config: "at the top", Hosting: "under [hosting]", Gate: "under [gate]"}
        for table, place in homes.items():
            if table is not cls and name in (known.name for known in fields(table)):
                raise ValueError(f"belongs {place}.")
        return super().field_named(name)


@dataclass(frozen=True)
class Hosting(_Table):
    """Who may do what. Addresses are in lower case; `*@domain` stands for a whole domain."""

    mode: Annotated[Literal["auto", "viewer", "editor"], LowerCase] = "auto"
    login: bool | None = None
    viewers: Several[Address] = ()
    editors: Several[Address] = ()

    def __post_init__(self) -> None:
        # A list of people means nothing without sign-in, so it must not leave the dashboard open.
        if self.login is None:
            object.__setattr__(self, "login", bool(self.viewers or self.editors))


@dataclass(frozen=True)
class Gate(_Table):
    """The limits of `seta gate`, as fractions. `None` is not set."""

    failure: Annotated[Literal["any", "output", "wrong"], LowerCase] | None = None
    max_failure_rate: Rate | None = None
    max_set_aside: Rate | None = None
    max_raised: Rate | None = None
    max_silent: Rate | None = None
    max_clean_changed: Rate | None = None
    min_clean_accuracy: Rate | None = None
    min_perturbed_accuracy: Rate | None = None
    holds_within: Rate | None = None
    baseline: Baseline | None = None
    conditions: ByCondition = field(default_factory=dict)
    components: ByComponent = field(default_factory=dict)
    holds_to: LevelByPerturbation = field(default_factory=dict)


@dataclass(frozen=True)
class Price(_Table):
    """Of a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


@dataclass(frozen=True)
class Config(_Table):
    """Every path is absolute, once loaded. `file` is where the settings came from, if anywhere."""

    __pydantic_config__ = {"validate_default": True}  # noqa: RUF012

    workspace: Folder = Path(".seta")
    data_folders: Several[Folder] = (Path(),)
    pipelines: Several[PipelineName] = ()
    device: Annotated[str, LowerCase] | None = None
    workers: Annotated[PositiveInt, BeforeValidator(str)] | None = None
    find_limits: LimitRate = None
    hosting: Hosting = Hosting()
    gate: Gate = Gate()
    weights: WeightByCondition = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
    file: Path | None = field(default=None, metadata={"derived": True})

    @property
    def price_list(self) -> tuple[tuple[str, float, float], ...]:
        return tuple((model, one.input, one.output) for model, one in self.prices.items())


def load_config(folder: str | os.PathLike[str] | None = None) -> Config:
    """The settings in the file that `SETA_CONFIG` names, or in `seta.toml` in the folder."""
    folder = Path(folder or Path.cwd()).absolute()
    file = _find_file(folder)
    text = _TOKEN.sub(lambda token: _as_meant(token, file), toml_text(file)) if file else ""
    config = parse_toml(text, Config, str(file), context=file.parent if file else folder)
    added = _variable("SETA_PIPELINES", Json[tuple[PipelineName, ...]], folder) or ()
    is_viewer = _variable("SETA_VIEWER", bool, folder)
    return replace(
        config,
        file=file,
        workspace=_variable("SETA_WORKSPACE", Folder, folder) or config.workspace,
        pipelines=tuple(dict.fromkeys(config.pipelines + added)),
        hosting=replace(config.hosting, mode="viewer") if is_viewer else config.hosting,
    )


def _find_file(folder: Path) -> Path | None:
    if named := os.environ.get("SETA_CONFIG"):
        file = folder / Path(named).expanduser()
        if not file.is_file():
            raise SetaError(f"SETA_CONFIG names '{named}', which is not a file.")
        return file
    if os.path.lexists(folder / FILE_NAME):
        return folder / FILE_NAME
    # Passing over one of these would drop its limits and its login without a word.
    for misnamed in ("Seta.toml", "SETA.toml", "SETA.TOML", "seta.toml.txt"):
        if (folder / misnamed).exists():
            raise SetaError(f"Rename {folder / misnamed} to {FILE_NAME}.")
    return None


def _variable(name: str, kind: Any, folder: Path) -> Any:
    text = os.environ.get(name, "").strip()
    try:
        return TypeAdapter(kind).validate_python(text, context=folder) if text else None
    except ValidationError as error:
        raise SetaError(f"The environment variable {name} {first_error(error)[1]}") from error


def _as_meant(token: re.Match[str], file: Path | None) -> str:
    r"""TOML would read "data\new" as "data", a line break and "ew"."""
    text = " " if token[0] == "\xa0" else token[0]
    unpaired = re.sub(r'\\[\\"]|\\u00[a-fA-F][0-9a-fA-F]', "", text)
    if not text.startswith('"') or "\\" not in unpaired:
        return text
    if escape := re.search(r"\\u[0-9a-fA-F]{4}", unpaired):
        line = token.string.count("\n", 0, token.start()) + 1
        cause = f"{escape[0]} could be a folder or a character. Use /, or type the character."
        raise SetaError(f"{file}, line {line}: {cause}")
    return text.replace("\\", "\\\\")
