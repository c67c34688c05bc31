"""From what was asked to a run's conditions, with what they need of the data."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from seta.data import SampleSet, load_samples
from seta.data.twins import Twins
from seta.errors import SetaError
from seta.kinds import RECORD, kind_of, size_of
from seta.perturbations import registry
from seta.perturbations.base import Perturbation, check_severity
from seta.perturbations.columns import Column, OfColumn, holds_category_names, is_category
from seta.perturbations.fit import check_defaults
from seta.perturbations.recordings import Recording, check_twin, recordings_in
from seta.perturbations.steps import check_fields, leaves, paths_of, rebuilt
from seta.pipelines.definition import Pipeline
from seta.severity import SEVERITIES, parse_severities
from seta.store.records import MOST_CONDITIONS, Condition
from seta.store.settings import Settings
from seta.usercode.seeding import seed_globals
from seta.values.fields import field_at

Conditions = tuple[tuple[Perturbation, float], ...]
# A column is measured on so many samples, or on fewer if they hold images to decode.
_COLUMN_SAMPLES, _COLUMN_LARGE_SAMPLES, _LARGE_BYTES = 1000, 100, 50_000


def own_perturbations(pipeline: Pipeline, backend: str = "fast") -> list[Perturbation]:
    return (
        registry.resolve(pipeline.perturbations, backend=backend) if pipeline.perturbations else []
    )


def plan_conditions(
    pipeline: Pipeline,
    settings: Settings,
    data: SampleSet,
    first: Any,
    asked: Any,
    existing: Sequence[Condition],
    has_faults: bool = False,
) -> tuple[Conditions, dict[str, Twins], Settings]:
    """The conditions, their twins, and the settings filled in. `first` is a sample's value."""
    if has_faults and not (asked or settings.perturbations or settings.recorded or existing):
        return (), {}, settings
    backend = settings.backend
    own = own_perturbations(pipeline, backend)
    listed = [registry.resolve_recorded(written) for written in settings.recorded]
    asked = settings.perturbations or None if asked is None else asked
    if asked is not None:
        chosen = registry.resolve(asked, backend=backend, own=[*own, *listed])
    elif listed:
        chosen = []
    else:
        check_defaults(pipeline.name, own, first)
        chosen = own or registry.resolve(
            registry.defaults_for(first, category_fields(data, first)), backend=backend
        )
    known = {one.name: one for one in chosen}
    for name, stored in {one.perturbation: one for one in existing}.items():
        known[name] = _again(stored, known.get(name), backend, [*own, *listed])
    # To list recorded samples is to ask for them, unless a chain or a field does so already.
    used = {recording.name for one in known.values() for recording in recordings_in(one)}
    chosen += registry.resolve(unused) if (unused := _without(listed, used)) else []
    known = {one.name: one for one in chosen} | known
    for perturbation in known.values():
        check_fields(perturbation, first)

    given = SEVERITIES if pipeline.severities is None else pipeline.severities
    severities = parse_severities(settings.severities or given)
    pairs = dict.fromkeys((one.perturbation, one.severity) for one in existing)
    for one in chosen:
        pairs |= dict.fromkeys(
            (one.name, s) for s in ([one.severity] if one.severity else severities)
        )
    for name, severity in pairs:
        check_severity(known[name], severity)
    if len(pairs) > MOST_CONDITIONS:
        raise SetaError(f"A run holds at most {MOST_CONDITIONS:,} conditions. Split it in several.")

    twins = _twins(pipeline, settings, data, first, known.values(), listed)
    specs = [*(settings.perturbations if existing else ()), *(one.spec for one in chosen)]
    at_each = {name for name, one in known.items() if name in specs and not one.severity}
    settings = replace(
        settings,
        perturbations=tuple(dict.fromkeys(specs)),
        severities=tuple(sorted({s for name, s in pairs if name in at_each} or severities)),
        recorded=_with_paths(settings.recorded, known.values(), [*own, *listed]),
    )
    ready = _ready(known, data, first)
    return tuple((ready[name], severity) for name, severity in pairs), twins, settings


def category_fields(data: SampleSet, first: Any) -> tuple[str, ...]:
    """The fields of a record that hold the names of categories. `first` is a sample's value."""
    texts = [path for path, part in RECORD.leaves(first).items() if isinstance(part, str)]
    columns = _columns({""}, data, first)[""] if texts else {}
    return tuple(path for path in texts if path in columns and holds_category_names(columns[path]))


def _again(
    stored: Condition, given: Perturbation | None, backend: str, own: list[Perturbation]
) -> Perturbation:
    """A stored condition's perturbation. A built-in one of the same name is not the user's."""
    with suppress(SetaError):
        found = given or registry.resolve([stored.perturbation], backend=backend, own=own)[0]
        was_own = stored.family == "own" and isinstance(found.apply, OfColumn)
        if not was_own and (stored.built_in or not found.built_in):
            return found
    raise SetaError(
        f"The run has a perturbation of your own, '{stored.perturbation}'. Pass it again in "
        "perturbations=, beside any new ones."
    )


def _without(listed: list[Perturbation], used: set[str]) -> list[Perturbation]:
    return [one for one in listed if recordings_in(one)[0].name not in used]


def _with_paths(
    written: tuple[str, ...], used: Iterable[Perturbation], known: list[Perturbation]
) -> tuple[str, ...]:
    """The `recorded` setting with the paths that were given in Python, for a resume to find."""
    by_name = {recordings_in(registry.resolve_recorded(one))[0].name: one for one in written}
    old = [recording for one in known for recording in recordings_in(one)]
    for recording in (recording for one in used for recording in recordings_in(one)):
        if isinstance(recording.source, str) and recording not in old:
            by_name[recording.name] = f"{recording.name}={recording.source}"
    return tuple(by_name.values())


def _twins(
    pipeline: Pipeline,
    settings: Settings,
    data: SampleSet,
    first: Any,
    used: Iterable[Perturbation],
    listed: list[Perturbation],
) -> dict[str, Twins]:
    confined = [recording for one in listed for recording in recordings_in(one)]
    found: dict[str, Twins] = {}
    sources: dict[str, Any] = {}
    for leaf, field in (part for one in used for part in leaves(one)):
        if not isinstance(recording := leaf.apply, Recording):
            continue
        name, source = recording.name, recording.source
        earlier = sources.setdefault(name, source)
        if not (earlier is source or (isinstance(source, str) and source == earlier)):
            raise SetaError(f"Two sets of recorded samples are called '{name}'. Rename one.")
        if name not in found:
            within = settings.data_within if recording in confined else ()
            samples = _recorded_samples(pipeline, settings, recording, field, within)
            found[name] = Twins(name, samples, data, of_files=bool(field))
        check_twin(leaf, field, found[name].value(min(found[name].places)), first)
    return found


def _recorded_samples(
    pipeline: Pipeline, settings: Settings, recording: Recording, field: str, within: Sequence[str]
) -> SampleSet:
    """A recording's samples, read as the pipeline reads, or for a field as plain files."""
    fields = None if field else pipeline.fields
    try:
        return load_samples(
            recording.source,
            load=pipeline.load if isinstance(recording.source, str) and not field else None,
            within=within or None,
            clips=settings.clips or pipeline.clips,
            fields=fields,
        )
    except SetaError as error:
        hint = f" For twins of one field, say which it replaces: {recording.name}@FIELD."
        raise SetaError(f"{recording.name}: {error}{hint if fields else ''}") from error


def _ready(
    known: Mapping[str, Perturbation], data: SampleSet, first: Any
) -> dict[str, Perturbation]:
    """The perturbations for workers: with their columns measured, and no recorded samples."""
    parts = [part for one in known.values() for part in leaves(one)]
    columns = _columns({f for leaf, f in parts if isinstance(leaf.apply, OfColumn)}, data, first)

    def ready(leaf: Perturbation, field: str) -> Perturbation:
        if isinstance(leaf.apply, OfColumn):
            return replace(leaf, apply=_with_columns(leaf, leaf.apply, columns[field]))
        if isinstance(leaf.apply, Recording):
            return replace(leaf, apply=Recording(leaf.apply.name))
        return leaf

    return {name: rebuilt(one, ready) for name, one in known.items()}


def _with_columns(leaf: Perturbation, apply: OfColumn, columns: dict[str, Column]) -> OfColumn:
    if columns.keys() <= {""}:
        return replace(apply, column=columns.get("", Column.of([])))
    is_suited = is_category if leaf.modality == "category" else _is_numeric
    if not (suited := {path: one for path, one in columns.items() if is_suited(one)}):
        raise SetaError(
            f"The records have no {leaf.modality} column for '{leaf.name}'. "
            f"Name a field, as in {leaf.name}@{next(iter(columns))}."
        )
    return replace(apply, fields=suited)


def _is_numeric(column: Column) -> bool:
    return bool(column.values) and kind_of(column.values[0]).name == "number"


def _columns(fields: set[str], data: SampleSet, first: Any) -> dict[str, dict[str, Column]]:
    """Each field's statistics over the whole data, so that no limit or seed changes them.

    They are under "", or for a record under the path of each of its own fields.
    """
    most = _COLUMN_LARGE_SAMPLES if size_of(first) > _LARGE_BYTES else _COLUMN_SAMPLES
    count = min(most, len(data)) if fields else 0
    values: dict[str, dict[str, list[Any]]] = {field: {} for field in fields}
    for index in np.linspace(0, len(data) - 1, count).round().astype(int).tolist():
        seed_globals(index)
        with suppress(SetaError):
            sample = data[index].value
            for field, columns in values.items():
                with suppress(SetaError):
                    for path in paths_of(sample, field):
                        value = field_at(sample, path) if path else sample
                        for below, part in (RECORD.leaves(value) or {"": value}).items():
                            columns.setdefault(below, []).append(part)
    return {f: {path: Column.of(one) for path, one in values[f].items()} for f in fields}
