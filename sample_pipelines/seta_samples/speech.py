"""A voice interface: Whisper transcribes a coffee order, and a parser fills its slots.

seta run speech --data my_recordings/
"""

import re
from typing import Any

import seta
from seta import relations
from seta_samples import SAMPLES
from seta_samples.built_in.orders import orders

RATE = 16_000
AMOUNT = r"(?:(?:a little bit of|a bit of|a lot of|lots of|some) )?"
# The slots of Picovoice's speech-to-intent benchmark.
SLOTS = {
    "coffeeDrink": r"(?:iced |drip |house )?(?:coffee|mocha)|americano|cappuccino|espresso|latte",
    "size": r"(?:eight|twelve|sixteen|twenty) ounce|small|medium(?! roast)|large",
    "roast": r"(?:light|medium|dark) roast",
    "numberOfShots": r"(?:single|double|triple) shot",
    "milkAmount": AMOUNT + r"(?:(?:(?:almond|skim|soy|whole) )?milk|cream)",
    "sugarAmount": AMOUNT + r"(?:(?:brown )?sugar|sweetener)",
}
SPOKEN = {
    "8": "eight",
    "12": "twelve",
    "16": "sixteen",
    "20": "twenty",
    "oz": "ounce",
    "ice": "iced",
}

pipeline = seta.Pipeline(
    "speech",
    source="audio",
    description=SAMPLES["speech"].description,
    samples=orders,
    perturbations=["audio_noise", "speed", "telephone"],
    severities=[2, 4],
)


@pipeline.resource
def whisper(device: str) -> Any:
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    model = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny").to(device)
    # In noise, Whisper can repeat itself for hundreds of tokens.
    model.generation_config.max_length = 64
    return WhisperProcessor.from_pretrained("openai/whisper-tiny"), model


def words(text: str) -> str:
    """What was said, whichever way it was spelt: "A 12-oz latte." is "a twelve ounce latte"."""
    return " ".join(SPOKEN.get(word, word) for word in re.findall(r"\d+|[^\W\d]+", text.lower()))


@pipeline.component(relations=[relations.levenshtein(at_most=3, of=words)])
def transcriber(audio: seta.Audio, whisper: Any) -> str:
    from scipy.signal import resample_poly

    if len(audio.waveform) > 30 * audio.rate:
        raise seta.SetaError("Whisper hears only 30 seconds: cut the recording into single orders.")
    processor, model = whisper
    heard = seta.Audio(resample_poly(audio.waveform, RATE, audio.rate), RATE)
    seta.show("at 16 kHz", heard)
    sound = processor(
        heard.waveform, sampling_rate=RATE, return_attention_mask=True, return_tensors="pt"
    )
    tokens = model.generate(**sound.to(model.device), language="en")
    return str(processor.decode(tokens[0], skip_special_tokens=True)).strip()


def is_the_order(output: dict[str, str], label: Any, meta: Any) -> bool | None:
    """By every slot where the sample has a field `slots`, else by the drink that labels it."""
    if "slots" in meta:
        return output == {slot: words(value) for slot, value in meta["slots"].items()}
    drink = words(str(label))
    return output.get("coffeeDrink") == drink if re.fullmatch(SLOTS["coffeeDrink"], drink) else None


@pipeline.component(relations=[relations.equal()], correct=is_the_order)
def parser(transcriber: str) -> dict[str, str]:
    said = words(transcriber)
    matches = {slot: re.search(rf"\b(?:{pattern})\b", said) for slot, pattern in SLOTS.items()}
    return {slot: match[0] for slot, match in matches.items() if match}
