import io

import av
import numpy as np
import pytest
import soundfile

from seta import Audio, limits
from seta.data import UnreadableSample, load_samples
from seta.data.audio import from_waveform
from seta.data.sources import read_source
from seta.values.digest import digest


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


@pytest.mark.parametrize("name", ["cut.wav", "cut.flac", "cut.aiff", "cut.caf"])
def test_a_truncated_clip_is_unreadable(tmp_path, name):
    path = tmp_path / name
    soundfile.write(path, np.tile(tone(48_000), 4), 48_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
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


def encoded(waveform, container, codec, rate=16_000, **options):
    stream = io.BytesIO()
    with av.open(stream, "w", container, options=options) as output:
        audio = output.add_stream(codec, rate, layout="mono", bit_rate=32_000)
        frame = av.AudioFrame.from_ndarray(waveform[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = rate
        output.mux([*audio.encode(frame), *audio.encode(None)])
    return stream.getvalue()


def mp3(waveform, rate=16_000):
    stream = io.BytesIO()
    soundfile.write(stream, waveform, rate, format="MP3")
    return stream.getvalue()


@pytest.mark.parametrize(
    "name, container, codec",
    [
        ("a.m4a", "ipod", "aac"),
        ("a.m4a", "ipod", "alac"),
        ("a.aac", "adts", "aac"),
        ("a.wma", "asf", "wmav2"),
    ],
)
def test_formats_of_phones_keep_their_pitch_and_length(write, name, container, codec):
    folder = write({name: encoded(np.tile(tone(44_100), 2), container, codec, 44_100)})
    waveform = load_samples(folder)[0].value.waveform
    assert len(waveform) == pytest.approx(16_000, rel=0.06)
    assert np.abs(np.fft.rfft(waveform, 16_000)).argmax() == pytest.approx(440, abs=2)


@pytest.mark.parametrize("index_first", [True, False])
def test_a_truncated_m4a_is_unreadable(tmp_path, index_first):
    path = tmp_path / "cut.m4a"
    options = {"movflags": "faststart"} if index_first else {}
    with av.open(path, "w", options=options) as output:
        source = av.open(io.BytesIO(encoded(np.tile(tone(16_000), 6), "ipod", "aac")))
        audio = output.add_stream_from_template(source.streams.audio[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = audio
            output.mux(packet)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(UnreadableSample, match=r"truncated|damaged"):
        load_samples(path)[0]


def test_an_mp3_is_read_to_its_end_whatever_its_header_says(write):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 8_000)
    varied = mp3(np.concatenate([noise, np.tile(tone(16_000), 11) / 50]))
    tagged = encoded(np.tile(tone(16_000), 6), "mp3", "libmp3lame")
    files = {
        "no header.mp3": varied[varied.index(varied[:2], varied.index(b"LAME")) :],
        "joined.mp3": 2 * mp3(np.tile(tone(16_000), 6)),
        "joined with tags.mp3": 2 * tagged,
    }
    for sample in load_samples(write(files)):
        assert len(sample.value.waveform) / 16_000 == pytest.approx(6, abs=0.3), sample.id
        files.pop(sample.id)
    assert not files


@pytest.mark.parametrize("polarity", [1, -1])
def test_an_mp3_in_a_run_of_format_2_keeps_the_values_that_it_had(polarity):
    content = mp3(np.c_[tone(44_100), polarity * tone(44_100) / 2], 44_100)
    with soundfile.SoundFile(io.BytesIO(content)) as audio:
        expected = digest(from_waveform(audio.read(2**19, "float32").mean(1), 44_100, print))
    assert digest(read_source(b"file .mp3\0" + content, expected.hex())) == expected


def test_opposite_channels_of_an_m4a_in_a_run_of_format_2_still_cancel():
    left, right = (16_000 * np.c_[tone(16_000), -tone(16_000) / 2]).astype(np.int16).T
    with av.open(stream := io.BytesIO(), "w", "ipod") as output:
        audio = output.add_stream("alac", 16_000, layout="stereo", format="s16p")
        frame = av.AudioFrame.from_ndarray(np.array([left, right]), "s16p", "stereo")
        frame.sample_rate = 16_000
        output.mux([*audio.encode(frame), *audio.encode(None)])
    expected = digest(Audio(((left + right) / 2**16).astype(np.float32), 16_000))
    assert digest(read_source(b"file .m4a\0" + stream.getvalue(), expected.hex())) == expected


def voice(container="webm", codec="libopus", **options):
    return encoded(np.tile(tone(48_000), 2), container, codec, 48_000, **options)


def flac_of_unstated_length():
    content = bytearray(voice("flac", "flac"))
    content[22:26] = bytes(4)  # The number of samples, in STREAMINFO.
    return bytes(content)


def streamed_wav():
    content = bytearray(voice("wav", "pcm_s16le"))
    at = content.index(b"data")
    content[4:8] = content[at + 4 : at + 8] = b"\xff" * 4
    return bytes(content)


RECORDINGS = {
    "chrome.webm": lambda: voice(live="1"),
    "safari.mp4": lambda: voice("mp4", "aac", movflags="frag_keyframe+empty_moov"),
    "webm named as.wav": lambda: voice(live="1"),
    "wav named as.mp4": lambda: voice("wav", "pcm_s16le"),
    "blob": voice,
    "piped.flac": flac_of_unstated_length,
    "piped.wav": streamed_wav,
}


@pytest.mark.parametrize("clips", [None, "0.2s"])
@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_is_known_by_its_content(write, name, clips):
    [sample] = load_samples(write({name: RECORDINGS[name]()}) / name, clips=clips)
    assert len(sample.value.waveform) == pytest.approx(16_000, rel=0.05)
    assert np.abs(np.fft.rfft(sample.value.waveform, 16_000)).argmax() == pytest.approx(440, abs=2)


def test_voice_recordings_count_as_audio_in_a_folder(write):
    files = {"no/a.webm": voice(), "no/b.wav": streamed_wav(), "yes/c.webm": voice(), "logo.png": 1}
    found = [(one.id, one.label, one.value.rate) for one in load_samples(write(files))]
    assert found == [(name, name.split("/")[0], 16_000) for name in list(files)[:3]]


@pytest.mark.parametrize(
    "gains, level", [([1, -1], 1), ([-0.5, 1], 0.75), ([1, 1, -1, -1], 1), ([1, 0], 0.5)]
)
def test_channels_of_opposite_polarity_add_up(tmp_path, gains, level):
    soundfile.write(tmp_path / "a.wav", np.outer(tone(16_000), gains), 16_000, "FLOAT")
    samples = load_samples(tmp_path)
    assert np.allclose(samples[0].value.waveform, level * tone(16_000), atol=1e-6)
    assert ("polarity" in str(samples.notes)) == (min(gains) < 0)


def test_an_unknown_codec_is_named(write):
    content = bytearray(voice("wav", "pcm_s16le"))
    content[20:22] = b"\x77\x77"
    with pytest.raises(UnreadableSample, match="unknown codec"):
        load_samples(write({"a.wav": bytes(content)}))[0]


def test_a_big_endian_wav_is_not_read_as_noise(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(8_000), 8_000, endian="BIG")
    with pytest.raises(UnreadableSample, match="big-endian"):
        load_samples(tmp_path)[0]


def test_g721_is_not_read_as_noise(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(8_000), 8_000, subtype="G721_32")
    with pytest.raises(UnreadableSample, match="ADPCM"):
        load_samples(tmp_path)[0]
