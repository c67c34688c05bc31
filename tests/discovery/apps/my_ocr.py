from rapidocr import RapidOCR

from tests.discovery.shop import printed

SCANS = [printed(f"TOTAL {number}") for number in range(384, 9000, 719)]
engine = RapidOCR(params={"Det.limit_side_len": 64, "Global.log_level": "error"})


def read(image):
    return getattr(engine(image[..., ::-1].copy()), "txts", None)
