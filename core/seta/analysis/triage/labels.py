"""Samples' labels as short texts to filter by."""

from collections.abc import Mapping
from typing import Any

from seta.boxes.detection import as_detection
from seta.store.records import SampleInfo


def label_texts(label: Any) -> list[str]:
    """One text for a plain label, and one for each plain part or object class of a larger one."""
    if isinstance(label, str | int | float):
        return [str(label)] if label != "" else []
    if (detection := as_detection(label)) and detection.label is not None:
        return label_texts(detection.label)
    if isinstance(label, Mapping):
        return [f"{key}: {text}" for key, part in label.items() for text in label_texts(part)]
    if isinstance(label, list | tuple):
        # Fractions inside a list are coordinates or scores, not classes.
        parts = (part for part in label if not isinstance(part, float))
        return list(dict.fromkeys(text for part in parts for text in label_texts(part)))
    return []


def samples_by_label(samples: Mapping[int, SampleInfo]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for index, sample in samples.items():
        for text in label_texts(sample.label):
            found.setdefault(text, []).append(index)
    return found
