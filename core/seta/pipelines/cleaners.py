"""The built-in cleaners: fixes that need no code, each a library's routine at a fixed setting."""

import functools
import re
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.pipelines.stand_ins import Cleaner
from seta.sample import Audio

Pixels = NDArray[np.uint8]
# Shorter words have too many neighbours, and one with a digit or an inner capital is a code.
_WORD = re.compile(r"(?<![\w'’@/.-])[A-Za-z][a-z]{3,}(?![\w'’@/-]|\.\w)")


def denoise(image: Pixels) -> Pixels:
    from skimage.restoration import denoise_tv_chambolle

    return _pixels(denoise_tv_chambolle(image / np.float32(255), weight=0.1, channel_axis=-1))


def sharpen(image: Pixels) -> Pixels:
    from PIL import Image, ImageFilter

    return np.array(Image.fromarray(image).filter(ImageFilter.UnsharpMask()))


def equalise(image: Pixels) -> Pixels:
    from skimage.exposure import equalize_adapthist

    return _pixels(equalize_adapthist(image))


def spelling(text: str) -> str:
    from symspellpy import Verbosity

    def repaired(word: re.Match[str]) -> str:
        # A capital within a sentence begins a name, which no dictionary has.
        is_name = word[0].istitle() and text[: word.start()].rstrip()[-1:] not in ".!?"
        found = _english().lookup(word[0], Verbosity.TOP, transfer_casing=True)
        return str(found[0].term) if found and not is_name else word[0]

    return _WORD.sub(repaired, text)


def reduce_noise(audio: Audio) -> Audio:
    import noisereduce

    # Silence has no noise to measure, and comes back as NaN.
    with np.errstate(invalid="ignore"):
        waveform = noisereduce.reduce_noise(
            audio.waveform, audio.rate, stationary=True, prop_decrease=0.8
        )
    return Audio(np.nan_to_num(waveform).astype(np.float32), audio.rate)


@functools.cache
def _english() -> Any:
    from symspellpy import SymSpell

    dictionary = SymSpell()
    dictionary.load_dictionary(
        str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1
    )
    return dictionary


def _pixels(fractions: Any) -> Pixels:
    return np.asarray(np.rint(255 * np.clip(fractions, 0, 1)), np.uint8)


CLEANERS = {
    one.name: one
    for one in (
        Cleaner("denoise", "image", denoise),
        Cleaner("sharpen", "image", sharpen),
        Cleaner("equalise", "image", equalise),
        Cleaner("spelling", "text", spelling),
        Cleaner("reduce_noise", "audio", reduce_noise),
    )
}
