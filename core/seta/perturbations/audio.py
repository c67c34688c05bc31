"""Perturbations of audio. Each keeps the sample rate, and silence stays silent."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from seta.errors import SetaError
from seta.sample import Audio
from seta.severity import Strength, between

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

SIGNAL_TO_NOISE = Strength((30, 20, 10, 5, 0), "dB", "signal-to-noise ratio", math.inf)
SPEED = Strength((1.05, 1.1, 1.2, 1.3, 1.45), "×{}", "speed, faster or slower", 1, step=0.001)
CLIPPED = Strength((3, 9, 15, 21, 30), "dB", "peak over the clipping level")
TOP_OF_BAND = Strength((3400, 3000, 2500, 2000, 1500), "Hz", "top of the band", math.inf)
_BOTTOM_OF_BAND_HZ = (300, 400, 500, 600, 700)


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
