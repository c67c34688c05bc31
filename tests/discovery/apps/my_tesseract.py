import re

import pytesseract

from tests.discovery.shop import printed

SCANS = [printed(f"TOTAL {number}") for number in (1250, 384, 7719, 406)]


def total(image):
    return re.findall(r"\d+", pytesseract.image_to_string(image, config="--psm 7"))
