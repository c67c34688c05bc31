"""From a scanned page to facts: find its lines, read each, name the entities, relate them.

seta run documents --data my_scans/
"""

import re
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

import seta
from seta import relations
from seta_samples import SAMPLES
from seta_samples.built_in.letters import letters

Pixels = NDArray[np.uint8]
Entity = tuple[str, str]
Fact = tuple[str, str, str]

# What it means when one kind of entity directly follows another.
LINKS = {("PER", "ORG"): "works for", ("ORG", "LOC"): "based in"}
FIELDS = {
    "dated": r"\b(\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}|\d{1,2} [a-z]{3,9} \d{4})",
    "totals": r"\btotal\b\D{0,30}(\d[\d,]*\.\d\d)",
}

pipeline = seta.Pipeline(
    "documents",
    source="image",
    description=SAMPLES["documents"].description,
    samples=letters,
    perturbations=["fax", "motion_blur", "gaussian_noise"],
    severities=[1, 3],
)


@pipeline.resource
def ocr(device: str) -> Any:
    import torch
    from rapidocr import RapidOCR

    engine = RapidOCR(
        params={
            "Global.log_level": "warning",
            "Det.limit_type": "max",
            "Det.limit_side_len": 960,
            "EngineConfig.onnxruntime.intra_op_num_threads": torch.get_num_threads(),
            "EngineConfig.onnxruntime.use_cuda": torch.device(device).type == "cuda",
            "EngineConfig.onnxruntime.cuda_ep_cfg.device_id": torch.device(device).index or 0,
        }
    )
    # RapidOCR loads each model on first use, which would count as that call's time.
    engine(letters(1)[0].value, use_cls=False)
    return engine


@pipeline.resource
def bert(device: str) -> Any:
    import transformers

    return transformers.pipeline(
        "ner", "dslim/bert-base-NER", aggregation_strategy="first", stride=64, device=device
    )


# A line is so low that two pixels cost a tenth of its IoU; 0.9 would fail nearly every page.
@pipeline.component(relations=[relations.detections(iou=0.6)])
def detector(image: Pixels, ocr: Any) -> list[seta.Detection]:
    """The lines in reading order. RapidOCR takes BGR, and gives four corners for each line."""
    found = ocr(image[..., ::-1], use_det=True, use_cls=False, use_rec=False)
    if found.boxes is None:
        return []
    return [
        seta.Detection((*corners.min(0).tolist(), *corners.max(0).tolist()), "line", float(score))
        for corners, score in zip(found.boxes, found.scores, strict=True)
    ]


@pipeline.component(for_each="detector", relations=[relations.levenshtein(at_most=2)])
def recogniser(image: Pixels, detector: seta.Detection, ocr: Any) -> str:
    x0, y0, x1, y1 = (max(0, round(side)) for side in detector.box)
    line = image[y0 : y1 + 1, x0 : x1 + 1]
    seta.show("line", line)
    return " ".join(ocr.recognize_txt([line[..., ::-1]]).txts).strip()


@pipeline.component(relations=[relations.same_set()])
def entities(recogniser: list[str], bert: Any) -> list[Entity]:
    """(kind, name) in reading order."""
    # This BERT goes by capitals, and receipts are printed in nothing else.
    text = "\n".join(line.title() if line.isupper() else line for line in recogniser)
    seta.show("text", text)
    return [
        (found["entity_group"], " ".join(text[found["start"] : found["end"]].split()))
        for found in (bert(text) if text.strip() else [])
        if found["entity_group"] != "MISC" and found["score"] > 0.6
    ]


def states_the_facts(output: list[Fact], label: Any) -> bool | None:
    """A folder's name as the label says nothing of the facts."""
    return None if isinstance(label, str | int) else set(output) == set(map(tuple, label))


@pipeline.component(relations=[relations.same_set()], correct=states_the_facts)
def facts(entities: list[Entity], recogniser: list[str]) -> list[Fact]:
    """Relation extraction by rule: (subject, relation, object)."""
    found = {
        (subject, LINKS[kind, next_kind], next_name)
        for (kind, subject), (next_kind, next_name) in pairwise(entities)
        if (kind, next_kind) in LINKS
    }
    for relation, pattern in FIELDS.items():
        if match := re.search(pattern, "\n".join(recogniser), re.IGNORECASE):
            found.add(("document", relation, match[1]))
    return sorted(found)
