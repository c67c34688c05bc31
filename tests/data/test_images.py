import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile

from seta.data import UnreadableSample, load_samples


def load_one(path):
    samples = load_samples(path)
    value = samples[0].value
    assert value.dtype == np.uint8 and value.flags.c_contiguous and value.flags.writeable
    return value, " ".join(samples.notes)


def raw_png(width, height, depth, rows):
    def chunk(kind, data):
        body = kind + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    "name, kind",
    [("a.JPEG", "PNG"), ("a.webp", "WEBP"), ("a.tif", "TIFF"), ("a.bmp", "BMP"), ("a.ppm", "PPM")],
)
def test_lossless_formats_give_the_same_pixels_whatever_their_name(tmp_path, picture, name, kind):
    Image.fromarray(picture).save(tmp_path / name, kind, lossless=True)
    value, notes = load_one(tmp_path / name)
    assert np.array_equal(value, picture)
    assert not notes


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize("orientation, turns", [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, picture, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.rot90(picture, turns)).save(path, exif=exif, lossless=True)
    assert np.array_equal(load_one(path)[0], picture)


def test_a_rotated_jpeg_stands_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = np.zeros((16, 32, 3), np.uint8)
    stored[:, :16] = 255
    Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif)
    value, _ = load_one(tmp_path / "a.jpg")
    assert value.shape == (32, 16, 3) and value[:14].min() > 240 and value[18:].max() < 15


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK"])
def test_colour_modes_become_rgb(tmp_path, picture, mode):
    image = Image.fromarray(picture).convert(mode)
    image.save(tmp_path / "a.tif")
    assert np.array_equal(load_one(tmp_path / "a.tif")[0], image.convert("RGB"))


def test_transparency_goes_on_white(tmp_path):
    pixels = np.array([[[0, 0, 0, 0], [0, 0, 0, 128], [9, 8, 7, 255]]], np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    value, notes = load_one(tmp_path / "a.png")
    assert value.tolist() == [[[255] * 3, [127] * 3, [9, 8, 7]]]
    assert "white" in notes


@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_a_transparent_colour_goes_on_white(tmp_path, mode):
    Image.new(mode, (2, 2), 0).save(tmp_path / "a.png", transparency=0)
    assert load_one(tmp_path / "a.png")[0].min() == 255


@pytest.mark.parametrize("name", ["grey.png", "grey.tif", "grey.pgm", "rgb.png", "rgb.tif"])
def test_sixteen_bits_are_scaled_and_reported(tmp_path, picture, name):
    if name.startswith("grey"):
        picture = np.repeat(picture[..., :1], 3, axis=2)
    deep, path = picture.astype(np.uint16) * 257, tmp_path / name
    if name == "rgb.png":
        path.write_bytes(raw_png(24, 20, 16, [row.astype(">u2").tobytes() for row in deep]))
    elif name == "rgb.tif":
        tifffile.imwrite(path, deep, photometric="rgb")
    else:
        Image.fromarray(deep[..., 0]).save(path)
    value, notes = load_one(path)
    assert np.array_equal(value, picture)
    assert "scaled to 8 bits" in notes


def test_a_dark_sixteen_bit_image_stays_dark(tmp_path):
    Image.fromarray(np.full((4, 4), 250, np.uint16)).save(tmp_path / "a.png")
    value, notes = load_one(tmp_path / "a.png")
    assert value.max() == 1
    assert "nearly black" in notes


def test_a_plain_bitmap_in_text_form_is_read(write):
    value, _ = load_one(write({"a.pbm": "P1\n2 1\n0 1\n"}))
    assert value[0, :, 0].tolist() == [255, 0]


def test_further_frames_are_reported(tmp_path, picture):
    first = Image.fromarray(picture)
    first.save(tmp_path / "a.tif", save_all=True, append_images=[first.rotate(180)])
    value, notes = load_one(tmp_path / "a.tif")
    assert np.array_equal(value, picture)
    assert "first frame" in notes


def test_a_large_photo_and_a_small_crop_keep_their_sizes(tmp_path):
    Image.new("RGB", (6000, 4000)).save(tmp_path / "a.jpg")
    Image.new("RGB", (20, 20)).save(tmp_path / "b.jpg")
    assert [s.value.shape for s in load_samples(tmp_path)] == [(4000, 6000, 3), (20, 20, 3)]


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_truncated_file_is_unreadable_even_if_pillow_was_told_to_pad(
    tmp_path, picture, suffix, monkeypatch
):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(picture).save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(UnreadableSample, match=rf"cut\.{suffix}.*truncated"):
        load_samples(path)[0]
    assert ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(write, side, recwarn):
    samples = load_samples(write({"huge.png": raw_png(side, side, 8, [b""])}))
    with pytest.raises(UnreadableSample, match=r"huge\.png.*limit of 80,000,000 pixels"):
        samples[0]
    assert not recwarn


def test_postscript_is_not_run_whatever_its_name(write):
    folder = write({"a.png": "%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n"})
    with pytest.raises(UnreadableSample, match="no supported image format"):
        load_samples(folder)[0]


def test_each_page_of_a_pdf_is_a_sample(tmp_path):
    red, blue = (Image.new("RGB", (72, 144), colour) for colour in ("red", "blue"))
    red.save(tmp_path / "a.pdf", save_all=True, append_images=[blue], resolution=72)
    (tmp_path / "b.pdf").write_bytes(b"%PDF-1.4 and no more")
    samples = load_samples(tmp_path)
    assert samples.ids == ["a.pdf#1", "a.pdf#2", "b.pdf"]
    assert samples[0].value.shape == pytest.approx((300, 150, 3), abs=1)
    assert samples[0].value[99, 99] == pytest.approx([255, 0, 0], abs=3)
    assert samples[1].value[99, 99] == pytest.approx([0, 0, 255], abs=3)
    assert samples[1].meta == {"page": 2}
    with pytest.raises(UnreadableSample, match=r"b\.pdf.*damaged"):
        samples[2]


def test_a_huge_pdf_page_is_refused_before_it_is_drawn(tmp_path):
    Image.new("RGB", (100, 100)).save(tmp_path / "a.pdf", resolution=1)
    with pytest.raises(UnreadableSample, match="over the limit"):
        load_samples(tmp_path)[0]
