from rapidocr import RapidOCR

from tests.discovery.shop import printed

SCANS = [printed(f"TOTAL {number}") for number in (1250, 384, 7719, 406)]
engine = RapidOCR(params={"Det.limit_side_len": 64, "Global.log_level": "error"})


def read(image):
    return getattr(engine(image[..., ::-1].copy()), "txts", None)
