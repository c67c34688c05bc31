"""Runs of every built-in perturbation on every kind of sample, and one that holds fake API keys.

`python media.py FOLDER` stores them, from a neutral place and with the release of that format.
All samples are synthetic. A run keeps most of these files as they are, and decodes them again.
"""

import dataclasses
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import soundfile
from PIL import Image

import seta
from seta import relations

TEXTS = [
    "The quick brown fox can't buy 10 big houses, or a small car, before I help him.",
    "Где находится большая станция Metro номер 5?",
]
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": TEXTS[0]}]
EVERY_SEVERITY = [1, 2, 3, 4, 5]


def scene(shift=0):
    rows, columns = np.mgrid[:40, :48]
    image = np.dstack([rows // 8 * 50, columns // 8 * 40, np.full_like(rows, 90)]).astype(np.uint8)
    image[10:24, 6 + shift : 20 + shift] = 230
    return image


def tone(rate, hertz=440):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate // 4) / rate)


def write_images(folder):
    image, turned = Image.fromarray(scene()), Image.Exif()
    turned[0x0112] = 6
    image.save(folder / "turned.jpg", exif=turned)
    image.convert("CMYK").save(folder / "cmyk.jpg")
    image.convert("P").save(folder / "palette.png")
    Image.fromarray(np.dstack([scene(), scene()[..., 0]])).save(folder / "transparent.png")
    Image.fromarray(scene()[..., 1].astype(np.uint16) * 9 + 7000).save(folder / "narrow.png")
    for number, suffix in enumerate(("webp", "avif", "gif"), 1):
        Image.fromarray(scene(number)).save(folder / f"plain.{suffix}")


def write_recordings(folder):
    soundfile.write(folder / "mono.wav", tone(16_000), 16_000)
    soundfile.write(folder / "phone.wav", tone(8_000), 8_000, "ULAW")
    soundfile.write(folder / "stereo.flac", np.c_[tone(44_100), tone(44_100, 700)], 44_100)
    soundfile.write(folder / "opposite.flac", np.c_[tone(16_000), -0.9 * tone(16_000)], 16_000)
    soundfile.write(folder / "vorbis.ogg", tone(22_050), 22_050)
    soundfile.write(folder / "voice.opus", tone(48_000), 48_000, "OPUS", format="OGG")
    soundfile.write(folder / "music.mp3", tone(44_100), 44_100)
    with av.open(folder / "memo.m4a", "w") as container:
        stream = container.add_stream("aac", 24_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(24_000)[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = 24_000
        container.mux([*stream.encode(frame), *stream.encode()])


def write_video(folder):
    with av.open(folder / "square.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=48, height=40, options={"qp": "0"})
        for shift in range(8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene(3 * shift), "rgb24")))
        container.mux(stream.encode())


def folder_of(write):
    folder = Path(write.__name__.removeprefix("write_"))
    folder.mkdir()
    write(folder)
    return folder


def size(sample):
    content = getattr(sample, "waveform", getattr(sample, "frames", sample))
    return round(float(np.abs(content).mean()), 2) if hasattr(content, "shape") else len(content)


def graph():
    made = seta.Pipeline("graph", source="sample")
    made.component(relations=[relations.equal()])(size)
    return made


def plain_code():
    made = seta.Pipeline("plain code", source="sample")
    watched = made.watch(relations=[relations.equal()])(size)
    made.main(name="main")(lambda sample: watched(sample) > 0.2)
    return made


@dataclasses.dataclass
class Account:
    user: str = "fox"
    token: str = dataclasses.field(default="FAKE-field-0123456789", repr=False)


def with_keys():
    made = seta.Pipeline("keys", source="text")

    @made.watch
    def ask(text, account, headers, api_key="FAKE-default-0123456789", max_tokens=256):
        print("Authorization: Bearer FAKE-log-0123456789")
        seta.show("request", {"url": "http://127.0.0.1/v1?api_key=FAKE-shown-0123456789"})
        if text != TEXTS[0]:
            raise ValueError("400 for url: http://127.0.0.1/v1?key=FAKE-error-0123456789&q=1")
        return {"answer": "yes", "access_token": "FAKE-output-0123456789"}

    headers = {"Authorization": "Bearer FAKE-header-0123456789", "Accept": "text/plain"}
    made.main(name="main")(lambda text: ask(text, Account(), headers))
    return made


def store(target, pipeline, samples, perturbations, severities, **options):
    options = {"example_megabytes": 0} | options
    run = seta.run(pipeline, samples, perturbations, severities, **options)
    assert set(run.pairs().status) == {"scored"}, target
    with closing(sqlite3.connect(run.path)) as connection:
        connection.executescript(
            f"PRAGMA journal_mode=DELETE; PRAGMA page_size=512; VACUUM INTO '{target}'"
        )


def main(folder):
    of_images = ["all_corruptions", "flip", "rotate", "shift", "fax", "fog+jpeg_compression"]
    of_video = ["video", "gaussian_noise", "fog", "snow", "motion_blur", "rotate"]
    records = [{"question": TEXTS[0], "photo": scene(), "price": 3.5}]
    store(folder / "image.seta", graph(), [scene()], of_images, EVERY_SEVERITY)
    store(folder / "image-files.seta", plain_code(), folder_of(write_images), ["shot_noise"], [3])
    store(folder / "library.seta", graph(), [scene()], ["quick"], [3], corruptions="library")
    store(folder / "text.seta", plain_code(), TEXTS, ["text"], EVERY_SEVERITY)
    store(folder / "chat.seta", plain_code(), [CHAT], ["text"], [3])
    store(folder / "record.seta", graph(), records, ["keyboard_typos@question", "fog@photo"], [3])
    sound = seta.Audio(tone(8_000).astype(np.float32), 8_000)
    store(folder / "audio.seta", plain_code(), [sound], ["audio"], EVERY_SEVERITY)
    store(folder / "audio-files.seta", graph(), folder_of(write_recordings), ["audio_noise"], [3])
    store(folder / "video.seta", graph(), folder_of(write_video), of_video, EVERY_SEVERITY)
    store(folder / "keys.seta", with_keys(), TEXTS[:1], ["drop_characters"], [1, 5])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
