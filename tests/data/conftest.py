import io
import zipfile

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def picture():
    return np.random.default_rng(0).integers(0, 256, (20, 24, 3), dtype=np.uint8)


@pytest.fixture
def png():
    """`png(7)` is the bytes of a small image whose every value is 7."""

    def encode(level):
        stream = io.BytesIO()
        Image.new("RGB", (4, 4), (level,) * 3).save(stream, "PNG")
        return stream.getvalue()

    return encode


@pytest.fixture
def write(tmp_path, png):
    """Writes files under one folder and returns it. An int stands for `png` of that level."""

    def write_all(files, into="data"):
        for name, content in files.items():
            path = tmp_path / into / name
            path.parent.mkdir(parents=True, exist_ok=True)
            content = png(content) if isinstance(content, int) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / into

    return write_all


@pytest.fixture
def write_zip(tmp_path, png):
    def write_all(files, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(tmp_path / "data.zip", "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, png(content) if isinstance(content, int) else content)
        return tmp_path / "data.zip"

    return write_all


@pytest.fixture
def summary():
    """Each sample as (id, text or the level of its image, label)."""

    def summarise(samples):
        return [
            (s.id, s.value if isinstance(s.value, str) else int(s.value[0, 0, 0]), s.label)
            for s in samples
        ]

    return summarise
