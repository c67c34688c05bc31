from my_ocr import SCANS, read

import seta

pipeline = seta.discover(read, SCANS[0], samples=SCANS, perturbations=["gaussian_noise"])
