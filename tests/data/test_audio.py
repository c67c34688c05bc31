import numpy as np
import pytest
import soundfile

from seta import limits
from seta.data import UnreadableSample, load_samples


def tone(rate):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate // 2) / rate)


@pytest.mark.parametrize(
    "name, rate, channels, subtype",
    [
        ("a.wav", 16_000, 1, "PCM_16"),
        ("a.WAV", 8_000, 1, "PCM_16"),
        ("a.wav", 44_100, 2, "PCM_24"),
        ("a.flac", 48_000, 2, "PCM_24"),
        ("a.wav", 22_050, 6, "FLOAT"),
        ("a.aiff", 32_000, 1, "PCM_32"),
    ],
)
def test_rates_channels_and_depths_give_the_same_clip(tmp_path, name, rate, channels, subtype):
    soundfile.write(tmp_path / name, np.tile(tone(rate)[:, None], channels), rate, subtype)
    samples = load_samples(tmp_path)
    clip = samples[0].value
    assert (clip.rate, clip.waveform.dtype, clip.waveform.shape) == (16_000, np.float32, (8_000,))
    assert np.abs(clip.waveform - tone(16_000))[50:-50].max() < 0.002
    assert any("resampled" in note for note in samples.notes) == (rate != 16_000)
    assert any("mono" in note for note in samples.notes) == (channels > 1)


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3"])
def test_lossy_formats_keep_their_pitch(tmp_path, name):
    soundfile.write(tmp_path / name, tone(48_000), 48_000)
    waveform = load_samples(tmp_path)[0].value.waveform
    assert np.abs(np.fft.rfft(waveform, 16_000)).argmax() == pytest.approx(440, abs=2)


def test_silence_loads_and_is_reported(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(800), 8_000)
    samples = load_samples(tmp_path)
    assert samples[0].value.waveform.tolist() == [0] * 1600
    assert "Some clips are silent." in samples.notes


def test_a_clip_beyond_full_scale_is_turned_down_not_clipped(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(16_000) * 1000, 16_000, "FLOAT")
    assert np.allclose(load_samples(tmp_path)[0].value.waveform, 2 * tone(16_000), atol=1e-4)


@pytest.mark.parametrize("name", ["cut.wav", "cut.flac", "cut.aiff"])
def test_a_truncated_clip_is_unreadable(tmp_path, name):
    path = tmp_path / name
    soundfile.write(path, tone(48_000), 48_000)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(UnreadableSample, match=rf"{name}.*(truncated|damaged)"):
        load_samples(path)[0]


@pytest.mark.parametrize(
    "values, cause", [([], "empty"), ([0.0, np.nan], "NaN"), ([0.0] * 8001, "over the limit")]
)
def test_unusable_clips_are_unreadable(tmp_path, monkeypatch, values, cause):
    monkeypatch.setattr(limits, "CLIP_SECONDS", 1)
    soundfile.write(tmp_path / "a.wav", np.array(values), 8_000, "FLOAT")
    with pytest.raises(UnreadableSample, match=cause):
        load_samples(tmp_path)[0]
