"""Two fixes for the speech sample: `seta fix RUN --pipeline speech_fixes.py`."""

from rapidfuzz import fuzz, process
from scipy.signal import resample_poly

from seta_samples.speech import RATE, parser, pipeline, words

MENU = (
    "Iced, drip or house coffee, mocha, americano, cappuccino, espresso, latte. Light, medium or "
    "dark roast. Single, double or triple shot. Small, large, twelve ounce. Almond, skim, soy or "
    "whole milk, cream, brown sugar, sweetener."
)
KNOWN = words(f"{MENU} Eight sixteen twenty. Have, like, with, some, lots, a little.").split()


@pipeline.fix("parser")
def nearest_words(transcriber):
    """Takes "rose" for "roast"."""

    def nearest(word):
        found = process.extractOne(word, KNOWN, scorer=fuzz.ratio, score_cutoff=65)
        return found[0] if found and len(word) > 3 else word

    return parser(" ".join(map(nearest, words(transcriber).split())))


@pipeline.fix("transcriber")
def menu_prompt(audio, whisper):
    """Shows Whisper the menu first, as the text that came before the order."""
    processor, model = whisper
    heard = resample_poly(audio.waveform, RATE, audio.rate)
    sound = processor(heard, sampling_rate=RATE, return_attention_mask=True, return_tensors="pt")
    menu = processor.get_prompt_ids(MENU, return_tensors="pt").to(model.device)
    tokens = model.generate(
        **sound.to(model.device), language="en", prompt_ids=menu, max_new_tokens=48
    )
    return processor.decode(tokens[0], skip_special_tokens=True).strip()
