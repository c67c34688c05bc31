"""A found pipeline of two chats on a real small model, held against its server and real swaps.

Start llama.cpp's server first, with SmolLM2-360M-Instruct in GGUF:

    llama-server -m MODEL.gguf --host 127.0.0.1 --port 8713 --threads 1 --metrics --no-cache-prompt
"""

import argparse
import difflib
import functools
import re
import tempfile
from collections.abc import Callable

import httpx
import openai

import seta

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Germany": "Berlin", "Italy": "Rome"}
CAPITALS |= {"Russia": "Moscow", "Egypt": "Cairo", "Spain": "Madrid", "Greece": "Athens"}
CAPITALS |= {"Portugal": "Lisbon", "Ireland": "Dublin", "Austria": "Vienna", "Poland": "Warsaw"}
FORMS = ["I am flying to {} next week.", "My sister moved to {}.", "Is {} warm in May?"]
MESSAGES = [form.format(country) for form in FORMS for country in CAPITALS]
Step = Callable[[str], str]


def steps(client: openai.OpenAI) -> tuple[Step, Step]:
    def chat(system: str, example: tuple[str, str], text: str) -> str:
        turns = zip(("system", "user", "assistant", "user"), (system, *example, text), strict=True)
        messages = [{"role": role, "content": content} for role, content in turns]
        reply = client.chat.completions.create(
            model="smollm2", messages=messages, temperature=0, max_tokens=5, stop=[".", "\n"]
        )
        return (reply.choices[0].message.content or "").strip()

    def country(text: str) -> str:
        example = "We spent the summer in Norway.", "Norway"
        return chat("Name the country in the message. One word.", example, text)

    def capital(name: str) -> str:
        return chat("Name the capital of the country. One word.", ("Norway", "Oslo"), name)

    return country, capital


def nearest_country(text: str) -> str:
    def likeness(name: str) -> float:
        words = text.lower().split() or [""]
        return max(difflib.SequenceMatcher(None, name.lower(), word).ratio() for word in words)

    return max(CAPITALS, key=likeness)


def typos(text: str, severity: int, rng: object = None) -> str:
    """The built-in ones, with a seed that the swaps can repeat."""
    return seta.perturb(text, "keyboard_typos", severity=severity, seed=MESSAGES.index(text))


def counted_by(url: str) -> dict[str, float]:
    lines = re.findall(r"^llamacpp:(\w+) (\S+)$", httpx.get(f"{url}/metrics").text, re.MULTILINE)
    return {name: float(value) for name, value in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8713")
    url = parser.parse_args().url
    country, capital = steps(openai.OpenAI(base_url=f"{url}/v1", api_key="-"))

    def answer(text: str) -> str:
        return capital(country(text))

    before = counted_by(url)
    with tempfile.TemporaryDirectory() as folder:
        pipeline = seta.discover(answer, MESSAGES[0])
        run = seta.run(pipeline, MESSAGES, [typos], [5], workspace=folder)
        after = counted_by(url)
        print(run.advice(), run.failure_rate("output"), run.causes("output").to_string(), sep="\n")
        print(run.usage()[["calls", "replay_calls", "input_tokens", "output_tokens"]])
    print("The server counted:", {n: after[n] - before[n] for n in after if "tokens" in n})

    # Without SETA: each step in turn is swapped for a lookup that forgives typos.
    first, second = functools.cache(country), functools.cache(capital)
    swaps: dict[str, Step] = {
        "nothing": lambda text: second(first(text)),
        "country": lambda text: second(nearest_country(text)),
        "capital": lambda text: CAPITALS[nearest_country(first(text))],
    }
    for name, swapped in swaps.items():
        changed = sum(swapped(typos(text, 5)) != swapped(text) for text in MESSAGES)
        print(f"With {name} swapped, typos change {changed} of {len(MESSAGES)} answers.")


if __name__ == "__main__":
    main()
