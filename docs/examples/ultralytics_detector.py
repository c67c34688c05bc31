"""An Ultralytics detector as a component. Untested with trained weights.

It is given a Pillow image, since it reads an array as BGR.
"""

from PIL import Image

import seta
from seta import relations

pipeline = seta.Pipeline("yolo", source="image", perturbations=["fog", "motion_blur"])


@pipeline.resource
def yolo(device):
    from ultralytics import YOLO

    return YOLO("yolo11n.pt").to(device)


@pipeline.component(relations=[relations.detections(iou=0.75)])
def detector(image, yolo):
    # Ultralytics would read an array as BGR; a Pillow image keeps its colours.
    [result] = yolo(Image.fromarray(image), conf=0.5, verbose=False)
    return [
        seta.Detection((x0, y0, x1, y1), result.names[int(label)], score)
        for x0, y0, x1, y1, score, label in result.boxes.data.tolist()
    ]
