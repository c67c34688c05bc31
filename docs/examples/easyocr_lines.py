"""EasyOCR's detector and recogniser as two components. Untested.

`readtext` would hide both in one. EasyOCR gives a level box as (x0, x1, y0, y1).
"""

import numpy as np
from PIL import Image

import seta
from seta import relations

pipeline = seta.Pipeline("easyocr", source="image", perturbations=["fax", "motion_blur"])


@pipeline.resource
def reader(device):
    import easyocr

    return easyocr.Reader(["en"], gpu=False if device == "cpu" else device)


@pipeline.component(relations=[relations.detections(iou=0.6)])
def detector(image, reader):
    [level], [slanted] = reader.detect(image)
    # Level boxes come as (x0, x1, y0, y1), and slanted ones as four corners.
    boxes = [(x0, y0, x1, y1) for x0, x1, y0, y1 in level]
    boxes += [(*np.min(corners, 0), *np.max(corners, 0)) for corners in slanted]
    return [seta.Detection(tuple(max(0, int(side)) for side in box), "line", 1.0) for box in boxes]


@pipeline.component(for_each="detector", relations=[relations.levenshtein(at_most=2)])
def recogniser(image, detector, reader):
    line = np.array(Image.fromarray(image).crop(detector.box).convert("L"))
    seta.show("line", line)
    return " ".join(reader.recognize(line, detail=0))
