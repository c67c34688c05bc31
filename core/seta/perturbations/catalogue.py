"""The built-in perturbations, and the presets that name several at once."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from seta.errors import SetaError, suggest
from seta.perturbations import audio, columns, documents, geometric, light, numeric, text, video
from seta.perturbations.base import Perturbation
from seta.perturbations.corruptions import BACKENDS, CORRUPTIONS, corrupt
from seta.perturbations.corruptions.strengths import STRENGTHS
from seta.severity import Strength

_OTHERS: dict[tuple[str, str], dict[Callable[..., Any], str]] = {
    ("geometric", "image"): {
        geometric.flip: "A mirror image, left to right; the same at every severity.",
        geometric.rotate: "A turn of 1° to 5°, either way.",
        geometric.shift: "A move by 1% to 5% of the width and height.",
        geometric.perspective: "Seen at a slant of 6° to 30°, from a side, above or below.",
    },
    ("light", "image"): {
        light.low_light: "2 to 6 stops darker, with a sensor's noise.",
        light.shadow: "A soft-edged shadow across the image, 30% to 88% darker.",
    },
    ("documents", "image"): {
        documents.fax: "Coarse black and white, with specks and dropped lines.",
    },
    ("text", "text"): {
        text.keyboard_typos: "Letters replaced by a neighbouring key.",
        text.drop_characters: "Letters left out.",
        text.swap_characters: "Neighbouring letters exchanged.",
        text.ocr_confusions: "Characters replaced by look-alikes, such as rn for m and 0 for O.",
        text.change_case: "Words in the wrong case.",
        text.synonyms: "English words replaced by others of like meaning.",
    },
    ("wording", "text"): {
        text.disfluency: "Fillers, repeated words and false starts, as in dictated text.",
    },
    ("audio", "audio"): {
        audio.audio_noise: "White noise at a signal-to-noise ratio of 30 dB down to 0 dB.",
        audio.speed: "Played faster or slower, which also moves the pitch.",
        audio.gain: "Amplified until the peaks clip.",
        audio.telephone: "Only the frequencies that a telephone line carries.",
    },
    ("everyday", "audio"): {
        audio.reverb: "A room whose echo lasts 0.2 to 1.6 seconds.",
        audio.opus_compression: "Encoded by Opus, as in a call, at 16 down to 5 kbit/s.",
    },
    ("video", "video"): {
        video.frozen_frames: "The stream stalls once, for 8% to 50% of the clip.",
        video.dropped_frames: "10% to 70% of the frames are lost, and the one before stays.",
        video.h264_compression: "Encoded by x264 at a rate factor of 31 to 51.",
        video.flicker: "Brightness that swings by 8% to 50% from frame to frame.",
        video.camera_shake: "Each frame moved by up to 0.5% to 5% of its shorter side.",
    },
}
_NUMERIC = {
    numeric.number_noise: "Gaussian noise of 5% to 100% of the column's standard deviation.",
    numeric.rounding: "Rounded to a step of about 0.1 to 2 standard deviations of the column.",
    numeric.missing_value: "NaN, or None in a column that has None.",
}
_FROM_OTHER_SAMPLES = (
    (columns.distractor, "wording", "text", "1 to 5 unrelated sentences from other samples."),
    (audio.babble, "everyday", "audio", "Six other samples at once, 20 down to 0 dB below it."),
    (
        columns.other_category,
        "numbers",
        "category",
        "Another of the column's values, in 10% to 100%.",
    ),
)
# Those that are not listed have no strength, and so refuse fractions.
_STRENGTHS: dict[Callable[..., Any], Strength] = {
    geometric.rotate: geometric.TURN,
    geometric.shift: geometric.MOVE,
    geometric.perspective: geometric.TILT,
    light.low_light: light.STOPS,
    light.shadow: light.DARKNESS,
    documents.fax: documents.RESOLUTION,
    **dict.fromkeys([*_OTHERS["text", "text"], text.disfluency], text.SHARE_OF_WORDS),
    text.synonyms: text.SHARE_OF_SYNONYMS,
    audio.audio_noise: audio.SIGNAL_TO_NOISE,
    audio.speed: audio.SPEED,
    audio.gain: audio.CLIPPED,
    audio.telephone: audio.TOP_OF_BAND,
    audio.reverb: audio.REVERBERATION,
    audio.babble: audio.BABBLE,
    audio.opus_compression: audio.BIT_RATE,
    video.frozen_frames: video.STALLED,
    video.dropped_frames: video.DROPPED,
    video.h264_compression: video.RATE_FACTOR,
    video.flicker: video.FLICKER,
    video.camera_shake: video.SHAKE,
    numeric.number_noise: numeric.NOISE,
    numeric.rounding: numeric.STEP,
    columns.distractor: columns.SENTENCES,
    columns.other_category: columns.SHARE_OF_CATEGORIES,
}


def _family(family: str) -> tuple[str, ...]:
    return tuple(name for name, info in CORRUPTIONS.items() if info.family == family)


PRESETS: dict[str, tuple[str, ...]] = {
    "quick": ("gaussian_noise", "motion_blur", "fog", "jpeg_compression"),
    "standard": tuple(name for name, info in CORRUPTIONS.items() if info.standard),
    "all_corruptions": tuple(CORRUPTIONS),
    **{family: _family(family) for family in ("noise", "blur", "weather", "digital")},
    "text": tuple(function.__name__ for function in _OTHERS["text", "text"]),
    "audio": tuple(function.__name__ for function in _OTHERS["audio", "audio"]),
    "video": tuple(function.__name__ for function in _OTHERS["video", "video"]),
    "numbers": tuple(function.__name__ for function in _NUMERIC),
    "table": (*(function.__name__ for function in _NUMERIC), "other_category"),
    "documents": ("fax", "gaussian_noise", "defocus_blur", "contrast", "jpeg_compression"),
}


def _corruption(name: str, backend: str, image: Any, severity: float, rng: Any) -> Any:
    return corrupt(image, name, severity, rng, backend=backend)


def _of(function: Callable[..., Any], family: str, modality: str, description: str) -> Perturbation:
    return Perturbation(
        function.__name__,
        function,
        family,
        modality,
        description,
        built_in=True,
        thread_safe=True,
        severity=1 if function is numeric.missing_value else None,
        strength=_STRENGTHS.get(function),
        fractions=function in _STRENGTHS,
    )


def _of_column(function: Callable[..., Any], *listing: str) -> Perturbation:
    """It depends on the whole data set, so a stored run cannot make its samples again."""
    return replace(_of(function, *listing), apply=columns.OfColumn(function), built_in=False)


@cache
def _table(backend: str) -> tuple[Perturbation, ...]:
    corruptions = (
        Perturbation(
            name,
            partial(_corruption, name, backend),
            info.family,
            "image",
            info.description,
            built_in=True,
            thread_safe=backend == "fast",
            strength=STRENGTHS[name],
            fractions=backend == "fast",
        )
        for name, info in CORRUPTIONS.items()
    )
    others = (
        _of(f, family, modality, description)
        for (family, modality), functions in _OTHERS.items()
        for f, description in functions.items()
    )
    numbers = (
        _of_column(f, "numbers", "number", description) for f, description in _NUMERIC.items()
    )
    borrowing = (_of_column(*entry) for entry in _FROM_OTHER_SAMPLES)
    return (*corruptions, *others, *numbers, *borrowing)


def built_in(backend: str = "fast") -> dict[str, Perturbation]:
    """`backend` makes the corruptions. With "+qwerty" after it, typos are those of format 1."""
    backend, is_qwerty, _ = backend.partition("+qwerty")
    if backend not in BACKENDS:
        raise SetaError(f"There is no backend '{backend}'. {suggest(str(backend), BACKENDS)}")
    table = {perturbation.name: perturbation for perturbation in _table(backend)}
    if is_qwerty:
        table["keyboard_typos"] = replace(table["keyboard_typos"], apply=text.qwerty_typos)
    return table
