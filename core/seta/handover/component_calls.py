"""One component's failing calls as training examples: its own inputs, and the right output."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from seta.analysis.results import Results
from seta.analysis.triage.detail import AlignedCall, PairDetail
from seta.kinds import RECORD, kind_of
from seta.store.reader import read_run
from seta.store.records import THE_SAMPLE
from seta.values.encoding import Unstored


@dataclass(frozen=True)
class CallExample:
    """`value` is the call's only input, or else a record of them all and of what it showed.

    It is `Unstored` if the run lacks any of that, or the output.
    """

    position: int
    value: Any
    output: Any
    is_model_labelled: bool


def call_examples(
    results: Results, detail: PairDetail, component: str, sample: Any
) -> Iterator[CallExample]:
    """The calls that went wrong and whose right output is known. `sample` is the perturbed one."""
    with read_run(results.header.path) as stored:
        references = [json.loads(call.inputs or "{}") for call in stored.calls(detail.id)]
    upstream = results.table.graph.upstream_of(component)
    is_misled = any(c.differs and c.info.judged and c.info.name in upstream for c in detail.calls)
    calls = {n: call for n, call in enumerate(detail.calls) if call.info.name == component}
    for position, call in calls.items():
        if not (call.differs and call.clean and call.perturbed):
            continue
        has_label = call.info.output and len(calls) == 1 and call.clean.correct is not None
        # On a wrong input from upstream, the clean output is not the right one.
        if (is_misled and call.origin != "own") or (detail.frame and call.info.geometry):
            continue
        if call.perturbed.correct or not (has_label or _may_be_right(call)):
            continue
        read = _frame_of(call, sample)
        own = {name: read for name, one in references[position].items() if one == THE_SAMPLE}
        inputs = own | call.perturbed.inputs
        inputs |= {f"shown_{name}": value for name, value in call.perturbed.shown.items()}
        output = results.samples[detail.sample].label if has_label else call.clean.output
        parts = RECORD.leaves({"inputs": inputs, "output": output}).values()
        value = next(iter(inputs.values())) if len(inputs) == 1 else inputs
        value = next((part for part in parts if isinstance(part, Unstored)), value)
        yield CallExample(position, value, output, not has_label)


def _may_be_right(call: AlignedCall) -> bool:
    return bool(call.clean and not call.clean.error and call.clean.correct is not False)


def _frame_of(call: AlignedCall, sample: Any) -> Any:
    """What the call read of the sample: all of it, or one frame of a video."""
    if not len(frames := kind_of(sample).frames(sample)):
        return sample
    if call.info.per_frame and call.perturbed:
        return frames[call.perturbed.path[0]]
    return Unstored("A video", "the run does not say which of its frames the call read")
