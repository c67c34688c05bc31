import io
import struct
from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest

import seta
from seta import limits
from seta.data import UnreadableSample
from seta.kinds import kind_of
from seta.values.digest import digest
from seta.values.encoding import decode, encode

FORMS = {
    "mp4": ("mp4", "libx264"),
    "mov": ("mov", "libx264"),
    "mkv": ("matroska", "libx264"),
    "webm": ("webm", "libvpx-vp9"),
    "avi": ("avi", "mpeg4"),
    "h264.avi": ("avi", "libx264"),
}


def numbered(count, height=32, width=48):
    """Frame n is at level 4n, but for a white top left corner and a noisy bottom."""
    frames = np.empty((count, height, width, 3), np.uint8)
    frames[:] = 4 * np.arange(count)[:, None, None, None]
    frames[:, :8, :8] = 255
    frames[:, -6:] = np.random.default_rng(0).integers(0, 256, (count, 6, width, 1))
    return frames


def numbers(video):
    return np.rint(video.frames[:, 12:18, 16:24].mean(axis=(1, 2, 3)) / 4).astype(int).tolist()


def filmed(frames, suffix="mp4", rate=10, times=None, audio=0, turn=0, pixels="yuv420p", **options):
    form, codec = FORMS[suffix]
    with av.open(buffer := io.BytesIO(), "w", form, options=options) as file:
        stream = file.add_stream(
            codec,
            rate,
            {"g": "12", "crf": "10", "qmin": "1", "qmax": "2" if codec == "mpeg4" else "10"},
        )
        stream.height, stream.width, stream.pix_fmt = *frames.shape[1:3], pixels
        if turn:
            stream.set_display_rotation(turn)
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        sound = file.add_stream("aac", 8000, layout="mono") if audio else None
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            if times:
                frame.pts, frame.time_base = times[index], Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * audio), "f4"), "fltp", "mono")
            silence.rate = 8000
            file.mux([*sound.encode(silence), *sound.encode()])
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", FORMS)
def test_each_container_gives_every_frame_whole_and_in_clips(write, suffix):
    folder = write({f"a.{suffix}": filmed(numbered(50), suffix)})
    [whole] = seta.load_samples(folder)
    assert (numbers(whole.value), whole.value.rate) == (list(range(50)), 10)
    clips = seta.load_samples(folder, clips="2s")
    assert [len(clip.value.frames) for clip in clips] == [20, 20, 10]
    assert np.array_equal(np.concatenate([c.value.frames for c in clips]), whole.value.frames)


def test_clips_are_thinned_reduced_and_say_that_they_share_a_file(write):
    samples = seta.load_samples(write({"cars/a.MP4": filmed(numbered(44))}), clips="2 s, 6fps 24px")
    assert samples.ids == ["cars/a.MP4#1", "cars/a.MP4#2"]
    second = samples[1]
    assert (second.value.frames.shape, second.value.rate) == ((10, 16, 24, 3), 5)
    assert np.rint(second.value.frames[:, 7, 12, 0] / 4).tolist() == list(range(20, 40, 2))
    assert second.meta == {"video_file": "cars/a.MP4", "start": 2.0}
    assert "2 clips come from 1 file. Clips of one file are not independent" in str(samples.notes)


@pytest.mark.parametrize("typed", ["4", "0s", "4s,5s", "4 minutes", "-1fps", "1,5s"])
def test_a_wrong_clips_option_is_refused(typed):
    with pytest.raises(seta.SetaError, match="4s,5fps,640px"):
        seta.load_samples(["text"], clips=typed)


def test_a_late_clip_decodes_little_of_what_precedes_it(write, monkeypatch):
    from seta.data import video

    samples = seta.load_samples(write({"a.mp4": filmed(numbered(60))}), clips="1s")
    decoded, shown_at = [], video._shown_at

    def counting(wanted, frames, *rest):
        return shown_at(wanted, (decoded.append(1) or frame for frame in frames), *rest)

    monkeypatch.setattr(video, "_shown_at", counting)
    assert numbers(samples[4].value) == list(range(40, 50))
    assert len(decoded) <= 10 + 12 + 1


def muxed(folder, frames, form, codec, settings=None, tags=None, rate=10, **options):
    """The path of a video of these `av.VideoFrame`s. `tags` are attributes of the encoder."""
    with av.open(folder / "a.mp4", "w", form, options=options) as file:
        stream = file.add_stream(codec, rate, settings or {})
        for name, tag in {
            "width": frames[0].width,
            "height": frames[0].height,
            **(tags or {}),
        }.items():
            setattr(stream.codec_context, name, tag)
        for frame in [*frames, None]:
            file.mux(stream.encode(frame))
    return folder / "a.mp4"


def as_frames(images):
    return [av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24") for image in images]


X265 = "log-level=none:pools=none:scenecut=0:crf=4"
X264 = "keyint=14:scenecut=0:crf=4"
GOPS = {
    "hevc": ("libx265", {"x265-params": f"{X265}:keyint=12"}),
    "open h264": ("libx264", {"x264-params": f"{X264}:open-gop=1:b-adapt=0"}),
    "intra refresh": ("libx264", {"x264-params": f"{X264}:intra-refresh=1"}),
    "mpeg4": ("mpeg4", {"g": "12", "bf": "2", "qmax": "2"}),
}
LAYOUTS = {
    "mp4": ("mp4", {}),
    "fragments": ("mp4", {"movflags": "frag_keyframe+empty_moov"}),
    "indexed fragments": ("mp4", {"movflags": "dash+global_sidx", "frag_duration": "2100000"}),
    "live": ("matroska", {"live": "1"}),
    "avi": ("avi", {}),
}


@pytest.mark.parametrize(
    ("gop", "layout"), [pair for pair in product(GOPS, LAYOUTS) if pair != ("hevc", "avi")]
)
def test_clips_equal_the_whole_whatever_their_frames_refer_to(tmp_path, gop, layout):
    form, options = LAYOUTS[layout]
    path = muxed(tmp_path, as_frames(numbered(60, 48, 64)), form, *GOPS[gop], **options)
    [whole] = seta.load_samples(path)
    assert (numbers(whole.value), whole.value.rate) == (list(range(60)), pytest.approx(10))
    clips = [clip.value.frames for clip in seta.load_samples(path, clips="0.2s")]
    assert np.array_equal(np.concatenate(clips), whole.value.frames)


@pytest.mark.parametrize("form", ["webm", "avi"])
def test_the_timestamps_outweigh_the_rate_in_the_header(tmp_path, form):
    frames = as_frames(numbered(12))
    for number, frame in enumerate(frames):
        frame.pts, frame.time_base = 50 * number, Fraction(1, 1000)
    path = muxed(tmp_path, frames, form, "libvpx-vp9", {"lossless": "1"}, rate=1000)
    [sample] = seta.load_samples(path)
    assert (numbers(sample.value), sample.value.rate) == (list(range(12)), pytest.approx(20))


def flat(codes, form, width=64, height=64):
    frame, kind = av.VideoFrame(width, height, form), np.dtype("<u2" if "10" in form else "u1")
    for plane, code in zip(frame.planes, codes, strict=True):
        plane.update(np.full(plane.buffer_size // kind.itemsize, round(code), kind))
    return frame


@pytest.mark.parametrize(
    ("transfer", "signal", "shown"),
    [
        # BT.2408's levels of a grey card and of a white page, and the peak.
        (18, [0.38] * 3, [101] * 3),
        (16, [0.38] * 3, [101] * 3),
        (18, [0.75] * 3, [224] * 3),
        (16, [0.58] * 3, [224] * 3),
        (18, [1] * 3, [249] * 3),
        # BT.709's red at 100 cd/m², which in BT.2020 is 62.7, 6.9 and 1.6.
        (16, [0.462, 0.272, 0.177], [185, 0, 0]),
    ],
)
def test_hdr_is_tone_mapped(tmp_path, transfer, signal, shown):
    luma = np.dot(signal, [0.2627, 0.678, 0.0593])
    blue, red = (signal[2] - luma) / 1.8814, (signal[0] - luma) / 1.4746
    frame = flat([64 + 876 * luma, 512 + 896 * blue, 512 + 896 * red], "yuv420p10le")
    tags = {"pix_fmt": "yuv420p10le", "colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    samples = seta.load_samples(muxed(tmp_path, 3 * [frame], "mov", *GOPS["hevc"], tags))
    light = (samples[0].value.frames[0, 32, 32] / 255) ** 2.2
    assert light == pytest.approx((np.array(shown) / 255) ** 2.2, rel=0.05, abs=0.003)
    assert "tone-mapped" in str(samples.notes)


BT601_RED, BT709_RED = (81, 90, 240), (63, 102, 240)


@pytest.mark.parametrize(
    ("size", "codes", "tags"),
    [
        ((1280, 720), BT709_RED, {}),
        ((720, 1280), BT709_RED, {}),
        ((480, 640), BT601_RED, {}),
        ((1280, 720), BT601_RED, {"colorspace": 6}),
        ((64, 48), BT709_RED, {"colorspace": 1}),
        ((64, 48), (76, 85, 255), {"color_range": 2}),
    ],
)
def test_colours_follow_the_tags_or_else_the_size(tmp_path, size, codes, tags):
    frame = flat(codes, "yuv420p", *size)
    for name, tag in tags.items():
        setattr(frame, name, tag)
    path = muxed(tmp_path, [frame], "mp4", "libx264", {"qp": "0", "preset": "ultrafast"}, tags)
    [sample] = seta.load_samples(path, clips="32px")
    assert sample.value.frames[0, 8, 8] == pytest.approx([255, 0, 0], abs=3)


@pytest.mark.parametrize("form", ["mp4", "matroska", "avi"])
def test_wide_pixels_become_square(tmp_path, form):
    tags = {"sample_aspect_ratio": Fraction(4, 3)}
    path = muxed(tmp_path, as_frames(numbered(2)), form, "libx264", tags=tags)
    assert seta.load_samples(path)[0].value.frames.shape == (2, 32, 64, 3)


@pytest.mark.parametrize("is_interlaced", [True, False])
def test_interlaced_frames_show_no_comb(tmp_path, is_interlaced):
    images = np.full((4, 64, 64, 3), 40, np.uint8)
    images[:, ::2] = 200
    settings = {"crf": "4"} | ({"flags": "+ildct"} if is_interlaced else {})
    path = muxed(tmp_path, as_frames(images), "mp4", "libx264", settings)
    [sample] = seta.load_samples(path)
    expected = np.full_like(images, 200) if is_interlaced else images
    assert np.abs(sample.value.frames.astype(int) - expected).max() < 5


@pytest.mark.parametrize(
    ("a", "b", "c", "d", "corner"),
    [
        (-1, 0, 0, 1, (1, -2)),
        (1, 0, 0, -1, (-2, 1)),
        (0, 1, 1, 0, (1, 1)),
        (0, -1, -1, 0, (-2, -2)),
    ],
)
def test_a_mirroring_matrix_is_applied(write, a, b, c, d, corner):
    content = bytearray(filmed(numbered(2)))
    matrix = struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)
    at = content.rindex(b"tkhd") + 44
    content[at : at + len(matrix)] = matrix
    [sample] = seta.load_samples(write({"a.mp4": bytes(content)}))
    assert sample.value.frames.shape[1:3] == ((32, 48) if a else (48, 32))
    assert sample.value.frames[0][corner].min() > 240


@pytest.mark.parametrize(("turn", "corner"), [(90, (-2, 1)), (-90, (1, -2)), (180, (-2, -2))])
def test_a_rotation_is_applied(write, turn, corner):
    [sample] = seta.load_samples(write({"a.mov": filmed(numbered(3), "mov", turn=turn)}))
    assert sample.value.frames.shape[1:3] == ((32, 48) if turn == 180 else (48, 32))
    assert sample.value.frames[0][corner].min() > 240


def test_a_varying_rate_is_sampled_evenly_in_time(write):
    times = [*range(0, 1000, 51), *range(1003, 3000, 200)]
    samples = seta.load_samples(write({"a.mp4": filmed(numbered(30), times=times)}))
    video = samples[0].value
    ticks = 1000 * (np.arange(len(video.frames)) + 0.5) / video.rate
    assert numbers(video) == (np.searchsorted(times, ticks) - 1).tolist()
    assert "varying frame rate" in str(samples.notes)


@pytest.mark.parametrize(
    "odd",
    [
        {"audio": 4},
        {"suffix": "mkv", "audio": 4},
        {"suffix": "webm", "live": "1"},
        {"movflags": "frag_keyframe+empty_moov"},
        {"pixels": "yuv444p"},
    ],
    ids=str,
)
def test_longer_audio_a_missing_length_and_odd_sizes_change_nothing(write, odd):
    frames = numbered(20, 33, 47) if "pixels" in odd else numbered(20)
    [sample] = seta.load_samples(write({"a." + odd.get("suffix", "mp4"): filmed(frames, **odd)}))
    assert (numbers(sample.value), sample.value.frames.shape) == (list(range(20)), frames.shape)


@pytest.mark.parametrize("clips", [None, "1s"])
@pytest.mark.parametrize(
    "form", [*({"suffix": suffix} for suffix in FORMS), {"movflags": "frag_keyframe"}], ids=str
)
def test_a_cut_off_file_is_set_aside_by_name(write, form, clips):
    data, suffix = filmed(numbered(50), **form), form.get("suffix", "mp4")
    folder = write({f"cut.{suffix}": data[: len(data) * 3 // 4], f"whole.{suffix}": data})
    samples = seta.load_samples(folder, clips=clips)
    with pytest.raises(UnreadableSample, match=f"'cut.{suffix}': it is cut off"):
        samples[0]
    assert numbers(samples[1].value)[:3] == [0, 1, 2]


def test_the_limit_is_held_before_any_frame_is_decoded(write, monkeypatch):
    monkeypatch.setattr(limits, "VIDEO_BYTES", 50_000)
    folder = write({"a.mp4": filmed(numbered(20))})
    assert len(seta.load_samples(folder, clips="1s")[0].value.frames) == 10
    monkeypatch.setattr("seta.data.video._shown_at", None)
    with pytest.raises(UnreadableSample, match=r"20 frames of 48×32 .* over the limit .* --clips"):
        seta.load_samples(folder)[0]


def test_a_playlist_named_as_a_video_is_not_followed(write):
    folder = write({"a.mp4": "ffconcat version 1.0\nfile b.mp4\n", "b.mp4": filmed(numbered(3))})
    with pytest.raises(UnreadableSample, match="no supported video format"):
        seta.load_samples(folder)[0]


def test_videos_beside_other_samples_are_passed_over(write):
    videos = {f"{n}.mp4": filmed(numbered(2)) for n in range(3)}
    samples = seta.load_samples(write(videos | {"0.png": 7}, "images"))
    assert samples.ids == ["0.png"]
    assert "**/*.mp4" in str(samples.notes)
    texts = seta.load_samples(write(videos | {"t.csv": "text\na\nb\nc\nd\n"}, "texts"))
    assert [sample.value for sample in texts] == list("abcd")


def test_a_manifest_labels_videos_also_in_a_zip(write_zip):
    files = {"v/a.mkv": filmed(numbered(20), "mkv"), "list.csv": "video,label\nv/a.mkv,busy\n"}
    samples = seta.load_samples(write_zip(files), clips="1s")
    assert [(one.label, numbers(one.value)[0]) for one in samples] == [("busy", 0), ("busy", 10)]


def test_real_footage_has_its_stated_length(real_data):
    samples = seta.load_samples(real_data("videos"), clips="32px")
    found = {s.id: round(len(s.value.frames) / s.value.rate, 1) for s in samples[1:]}
    assert found == {"car-detection.mp4": 30.2, "thanks.mkv": 1.7}


def test_a_video_is_stored_and_exported_without_loss(write):
    video = seta.Video(list(np.random.default_rng(0).integers(0, 256, (5, 9, 11, 3), "u1")), 12.5)
    assert digest(decode(encode(video))) == digest(video)
    [sample] = seta.load_samples(write({"a.mp4": kind_of(video).to_bytes(video)}))
    assert digest(sample.value) == digest(video)


@pytest.mark.parametrize(
    ("frames", "rate", "cause"),
    [
        (numbered(2) / 255, 5, "float64"),
        (numbered(2)[0], 5, "shape"),
        ([numbered(1)[0], numbered(1, 40)[0]], 5, "one size"),
        (numbered(2), 0, "rate"),
    ],
)
def test_what_is_no_video_is_refused(frames, rate, cause):
    with pytest.raises(seta.SetaError, match=cause):
        seta.Video(frames, rate)
