"""Perturbations of audio. Each keeps the sample rate, and silence stays silent."""

from __future__ import annotations

import io
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from seta.errors import SetaError
from seta.sample import Audio
from seta.severity import Strength, between

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

    from seta.perturbations.columns import Column

SIGNAL_TO_NOISE = Strength((30, 20, 10, 5, 0), "dB", "signal-to-noise ratio", math.inf)
SPEED = Strength((1.05, 1.1, 1.2, 1.3, 1.45), "×{}", "speed, faster or slower", 1, step=0.001)
CLIPPED = Strength((3, 9, 15, 21, 30), "dB", "peak over the clipping level")
TOP_OF_BAND = Strength((3400, 3000, 2500, 2000, 1500), "Hz", "top of the band", math.inf)
_BOTTOM_OF_BAND_HZ = (300, 400, 500, 600, 700)
REVERBERATION = Strength((0.2, 0.35, 0.6, 1.0, 1.6), "s", "reverberation time (RT60)")
_SECONDS_AS_LOUD_AS_DIRECT, _FIRST_REFLECTION_SECONDS = 0.4, 0.005
BABBLE = Strength((20, 15, 10, 5, 0), "dB", "signal-to-babble ratio", math.inf)
_TALKERS = 6
BIT_RATE = Strength((16, 12, 9, 7, 5), "kbit/s", "Opus bit rate", 64)
_OPUS_RATE = 48_000


def _waveform(audio: Audio) -> NDArray[np.float64]:
    waveform = np.asarray(audio.waveform)
    if waveform.ndim != 1 or waveform.dtype.kind != "f" or not np.isfinite(waveform).all():
        raise SetaError(
            "seta.Audio holds one channel of finite floats from -1 to 1, but this is a "
            f"{waveform.dtype} array of shape {waveform.shape}. seta.load_samples converts files."
        )
    return waveform.astype(np.float64)


def _clipped(waveform: NDArray[Any], rate: int) -> Audio:
    return Audio(np.clip(waveform, -1, 1).astype(np.float32), rate)


def audio_noise(audio: Audio, severity: float, rng: Generator) -> Audio:
    signal = _waveform(audio)
    if signal.any():
        noise = rng.standard_normal(signal.size)
        scale = np.sqrt(np.square(signal).sum() / np.square(noise).sum())
        signal += noise * scale / 10 ** (SIGNAL_TO_NOISE.at(severity) / 20)
    return _clipped(signal, audio.rate)


def speed(audio: Audio, severity: float, rng: Generator) -> Audio:
    from scipy.signal import resample_poly

    signal, per_mille = _waveform(audio), round(1000 * SPEED.at(severity))
    up, down = (1000, per_mille) if rng.random() < 0.5 else (per_mille, 1000)
    return _clipped(resample_poly(signal, up, down) if signal.size else signal, audio.rate)


def gain(audio: Audio, severity: float, rng: Generator) -> Audio:
    signal = _waveform(audio)
    if signal.any():
        # Measured from the peak, so that a quiet recording clips as much as a loud one.
        peak = np.abs(signal).max()
        signal *= 10 ** (CLIPPED.at(severity) / 20) / peak
        if severity < 1:  # Towards the recording's own loudness.
            signal = signal.clip(-1, 1) * peak ** (1 - severity)
    return _clipped(signal, audio.rate)


def telephone(audio: Audio, severity: float, rng: Generator) -> Audio:
    from scipy.signal import butter, sosfilt

    signal = _waveform(audio)
    low, high = between(_BOTTOM_OF_BAND_HZ, severity), TOP_OF_BAND.at(severity)
    if audio.rate <= 2 * low:
        raise SetaError(f"'telephone' needs a sample rate above {2 * low:g} Hz, not {audio.rate}.")
    band = ((low, high), "bandpass") if 2 * high < audio.rate else (low, "highpass")
    sections = butter(6, *band, fs=audio.rate, output="sos")
    return _clipped(sosfilt(sections, signal) if signal.size else signal, audio.rate)


def reverb(audio: Audio, severity: float, rng: Generator) -> Audio:
    """The direct sound and a tail of decaying noise. Timing, length and loudness are kept."""
    from scipy.signal import oaconvolve

    signal, seconds = _waveform(audio), REVERBERATION.at(severity)
    if not signal.any():
        return _clipped(signal, audio.rate)
    count = math.ceil(seconds * audio.rate)
    tail = rng.standard_normal(count) * np.cumprod(np.full(count, 1000 ** (-1 / count)))
    # In one room and at one distance, the reflections' energy grows with the time that they last.
    tail *= math.sqrt(seconds / _SECONDS_AS_LOUD_AS_DIRECT / np.square(tail).sum())
    response = np.concatenate([[1], np.zeros(round(_FIRST_REFLECTION_SECONDS * audio.rate)), tail])
    heard = oaconvolve(signal, response)[: signal.size]
    return _clipped(heard * _loudness(signal) / _loudness(heard), audio.rate)


def babble(audio: Audio, severity: float, rng: Generator, column: Column) -> Audio:
    """Other samples, each as loud as the next and looped from a random place."""
    signal = _waveform(audio)
    if not signal.any():
        return _clipped(signal, audio.rate)
    others = [
        voice
        for voice in column.voices
        if not np.array_equal(voice.waveform, audio.waveform[: len(voice.waveform)])
    ]
    if not others:
        raise SetaError("'babble' mixes in other samples, and the data has none. Add some.")
    crowd = np.zeros(signal.size)
    for index in np.resize(rng.permutation(len(others)), _TALKERS):
        voice = _resampled(_waveform(others[index]), others[index].rate, audio.rate)
        looped = np.resize(np.roll(voice, rng.integers(voice.size)), signal.size)
        crowd += looped / _loudness(voice)
    if crowd.any():
        signal += crowd * _loudness(signal) / _loudness(crowd) / 10 ** (BABBLE.at(severity) / 20)
    return _clipped(signal, audio.rate)


def opus_compression(audio: Audio, severity: float, rng: Generator) -> Audio:
    """Through an Ogg file, whose header tells the decoder how much delay to drop."""
    import av

    signal = _waveform(audio)
    if not signal.any():
        return _clipped(signal, audio.rate)
    sent = _resampled(signal, audio.rate, _OPUS_RATE).clip(-1, 1).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(sent[None], "flt", "mono")
    frame.sample_rate, frame.pts, encoded = _OPUS_RATE, 0, io.BytesIO()
    with av.open(encoded, "w", "ogg") as file:
        stream = file.add_stream("libopus", _OPUS_RATE, {"application": "voip"}, layout="mono")
        stream.format, stream.bit_rate = "flt", round(1000 * BIT_RATE.at(severity))
        file.mux([*stream.encode(frame), *stream.encode(None)])
    with av.open(io.BytesIO(encoded.getvalue()), "r", "ogg") as file:
        received = np.concatenate([block.to_ndarray()[0] for block in file.decode(audio=0)])
    return _clipped(_resampled(received, _OPUS_RATE, audio.rate)[: signal.size], audio.rate)


def _loudness(signal: NDArray[Any]) -> float:
    return math.sqrt(np.square(signal).mean())


def _resampled(signal: NDArray[Any], rate: int, new_rate: int) -> NDArray[Any]:
    from scipy.signal import resample_poly

    return np.asarray(resample_poly(signal, new_rate, rate))
