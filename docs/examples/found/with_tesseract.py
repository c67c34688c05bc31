from my_tesseract import SCANS, total

import seta

pipeline = seta.discover(total, SCANS[0], samples=SCANS, perturbations=["gaussian_noise"])
