"""Turning audio of any format into mono `float32` at one rate."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta import limits
from seta.data.containers import opened
from seta.data.sample_set import Note
from seta.data.storage import File
from seta.errors import SetaError
from seta.sample import Audio

RATE = 16_000
_RATES = range(1_000, 384_001)
# Recorders that stream write a size near 2 or 4 GiB, as they cannot know the real one.
_UNKNOWN_SIZE = 0x7F00_0000
_PADDING_SECONDS = 0.25  # What an encoder adds at the ends, at the lowest rate.
_OPPOSITE = -0.5  # Two channels with a lower correlation mostly cancel each other.


def to_mono(frames: NDArray[Any], note: Note) -> NDArray[Any]:
    """The mean of the channels on the second axis, each with the polarity of the loudest."""
    if frames.shape[1] > 1:
        note("Clips with several channels were averaged to mono.")
        covariance = np.cov(frames, rowvar=False, bias=True)
        spread = np.sqrt(covariance.diagonal())
        if (is_opposite := covariance[spread.argmax()] < _OPPOSITE * spread * spread.max()).any():
            note("Channels of opposite polarity were inverted, so that they do not cancel.")
            frames = np.where(is_opposite, -frames, frames)
    return np.asarray(frames.mean(axis=1))


def read_audio(file: File, note: Note, mix: Callable[..., NDArray[Any]] = to_mono) -> Audio:
    blocks, rate, count = [np.empty(0, np.float32)], RATE, 0
    _check_header(file)
    with opened(file, "audio") as stream:
        if stream.codec_context.codec.name.startswith("g726"):
            raise SetaError("it is G.72x ADPCM, which decoders read differently. Save it as PCM.")
        stated = _stated_seconds(stream)
        for block in _blocks(stream):
            _check_length(count := count + block.samples, rate := block.sample_rate)
            blocks.append(mix(block.to_ndarray().reshape(block.samples, -1), note))
    if count / rate < stated - _PADDING_SECONDS:
        raise SetaError(f"it is truncated after {count / rate:.1f} seconds. Copy it again.")
    return from_waveform(np.concatenate(blocks), rate, note)


def _blocks(stream: Any) -> Iterator[Any]:
    """Floating-point frames of several seconds each, which is enough to tell a polarity by."""
    import av

    form, to_floats = None, av.AudioResampler("flt", frame_size=2**18)
    for packet in stream.container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            if stream.container.format.name != "mp3":
                raise
            continue  # The tags between joined files.
        for frame in frames:
            form = form or (frame.sample_rate, frame.layout.name)
            if form != (frame.sample_rate, frame.layout.name):
                raise SetaError("it joins parts of different rates or channels. Split it.")
            yield from to_floats.resample(frame)
    yield from to_floats.resample(None)


def _stated_seconds(stream: Any) -> float:
    """Nought where FFmpeg only estimates the length."""
    name = stream.container.format.name
    ticks = max(stream.duration or 0, stream.frames if name == "caf" else 0)
    return float(ticks * stream.time_base) if stream.frames or name == "flac" else 0


def _check_header(file: File) -> None:
    """FFmpeg reads what there is of a cut-off WAV or AIFF, and makes noise of a big-endian WAV."""
    with file.open() as stream:
        mark, size = stream.read(4), stream.read(4)
    stated = int.from_bytes(size, "little" if mark == b"RIFF" else "big")
    if mark in (b"RIFF", b"FORM") and file.size() < stated < _UNKNOWN_SIZE:
        raise SetaError(f"it is truncated: {file.size():,} of {stated:,} bytes are there.")
    if mark == b"RIFX":
        raise SetaError("it is a big-endian WAV file. Save it as an ordinary one.")


def from_waveform(waveform: NDArray[Any], rate: int, note: Note) -> Audio:
    """From floating-point frames, with any channels on the second axis."""
    _check_length(len(waveform), rate)
    if not np.isfinite(waveform).all():
        raise SetaError("some of its values are NaN or infinite.")
    waveform = waveform if waveform.ndim == 1 else to_mono(waveform, note)
    peak = np.abs(waveform).max()
    if peak == 0:
        note("Some clips are silent.")
    elif peak > 1:
        note("Clips that went beyond full scale were turned down to fit.")
        waveform = waveform / peak
    if rate != RATE:
        from scipy.signal import resample_poly

        note(f"Clips at {rate:,} Hz were resampled to {RATE:,} Hz.")
        waveform = resample_poly(waveform, RATE, rate).clip(-1, 1)
    return Audio(waveform.astype(np.float32), RATE)


def _check_length(frames: int, rate: int) -> None:
    if rate not in _RATES:
        raise SetaError(f"its rate of {rate:,} Hz is not between 1 and 384 kHz.")
    if not frames:
        raise SetaError("the clip is empty.")
    if frames > limits.CLIP_SECONDS * rate:
        raise SetaError(f"it is over the limit of {limits.CLIP_SECONDS:,} seconds. Split the clip.")
