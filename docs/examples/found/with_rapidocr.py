from my_ocr import SCANS, read

import seta

same = {"text_cls": seta.relations.equal(of=lambda found: [turn for turn, _ in found.cls_res])}
pipeline = seta.discover(read, SCANS[0], same, samples=SCANS, perturbations=["gaussian_noise"])
