"""A sample as the file that it came from, which is often far smaller than its pixels or audio.

Stored runs thus depend on the readers: if one comes to decode otherwise, its old way stays here.
"""

import io
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from seta.data.audio import from_waveform, read_audio
from seta.data.images import read_image
from seta.data.media import AUDIO, MEDIA
from seta.data.sample_set import Entry, Note, SampleSet
from seta.data.storage import Embedded, File
from seta.errors import SetaError
from seta.kinds import size_of
from seta.values.digest import digest
from seta.values.encoding import SOURCE_MARK

# Compressing the decoded sample does about as well as a file that is this large beside it.
_WORTHWHILE = 0.7
_JPEG, _START_OF_SCAN, _EXIF, _ORIENTATION = b"\xff\xd8", 0xDA, b"\xff\xe1", 0x0112
# EXIF and XMP, IPTC, and comments: places, names and previews that no model saw.
_ABOUT_THE_PHOTO = (0xE1, 0xED, 0xFE)


def source_of(samples: SampleSet, index: int, value: Any) -> bytes | None:
    """What `read_source` makes exactly `value` of, if the sample has such a file."""
    if (file := _file_in(samples._entries[index])) is None or file.suffix not in MEDIA:
        return None
    try:
        if file.size() > _WORTHWHILE * size_of(value):
            return None
        with file.open() as stream:
            content = stream.read()
        content = _without_metadata(content) if content.startswith(_JPEG) else content
        source = SOURCE_MARK + file.suffix.encode() + b"\0" + content
        expected = digest(value)
        return source if digest(read_source(source, expected.hex())) == expected else None
    except (SetaError, OSError, IndexError):
        return None


def _file_in(reader: Any) -> File | None:
    """A reader has its file as its first argument, or wraps one that has."""
    if isinstance(reader, Entry):
        return _file_in(reader.read)
    if isinstance(reader, partial) and reader.args:
        return _file_in(reader.args[0])
    return reader if isinstance(reader, File) else None


def read_source(source: bytes, expected: str) -> Any:
    """The reading that has the `expected` digest, in hexadecimal, or else the first."""
    suffix, _, content = source.removeprefix(SOURCE_MARK).partition(b"\0")
    file = File(Embedded(content), PurePath(f"sample{suffix.decode('latin-1')}"))
    # Runs of format 2 averaged channels as they were, and read most audio with libsndfile.
    of_audio = read_audio, _read_with_libsndfile, partial(read_audio, mix=lambda x, _: x.mean(1))
    readings, faults = [], []
    for read in of_audio if file.suffix in AUDIO else (read_image,):
        try:
            readings.append(read(file, lambda note: None))
        except Exception as error:  # Decoders raise anything at all.
            faults.append(error)
        if readings and digest(readings[-1]).hex() == expected:
            return readings[-1]
    if not readings:
        raise SetaError(f"A stored sample cannot be read ({faults[0]}). Run again.")
    return readings[0]


def _read_with_libsndfile(file: File, note: Note) -> Any:
    import soundfile

    with file.open() as stream, soundfile.SoundFile(stream) as audio:
        blocks = []  # An MP3's values depend on their size.
        while len(block := audio.read(2**20 // audio.channels, "float32", always_2d=True)):
            blocks.append(block.mean(axis=1))
        return from_waveform(np.concatenate(blocks), audio.samplerate, note)


def _without_metadata(jpeg: bytes) -> bytes:
    from PIL import Image

    upright = Image.Exif()
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
        upright[_ORIENTATION] = image.getexif().get(_ORIENTATION, 1)
    exif = upright.tobytes()
    kept, at = [_JPEG, _EXIF, (len(exif) + 2).to_bytes(2), exif], len(_JPEG)
    while (marker := jpeg[at + 1]) != _START_OF_SCAN:
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4])
        if marker not in _ABOUT_THE_PHOTO and not jpeg.startswith(b"MPF\0", at + 4):
            kept.append(jpeg[at:end])
        at = end
    # Phones append further images, and even video, after the end of the first.
    scans, end_mark, _ = jpeg[at:].partition(b"\xff\xd9")
    return b"".join([*kept, scans, end_mark])
