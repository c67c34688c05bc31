"""How often `relations.same_meaning` holds for a reworded answer, and fails a wrong one.

    python benchmarks/same_meaning.py $SETA_TEST_DATA [--tuning] [--model NAME]

The answers are synthetic: rules make them of XQuAD's questions, answers and paragraphs. The
relation was tuned on the first 24 articles and on `TUNING`'s wordings, and is measured on others.
"""

import argparse
import json
import random
import re
import time
from dataclasses import dataclass
from pathlib import Path

import seta

EACH_KIND = 50
TUNING = {
    "frames": [
        *("The answer is {}.", "It is {}.", "I would say {}.", "Surely that is {}!", "{}"),
        *("That would be {}.", "According to the text, it was {}.", "{}, I believe."),
        *("Answer: {}", "The correct answer to your question is {}."),
        *("Based on the passage, it is {}.", "I think it's {}.", "In short: {}."),
        *("That was {}.", "You are looking for {}.", "{} is the answer."),
    ],
    "denials": ["The answer is not {}.", "It isn't {}."],
    "refusals": ["I don't know.", "The passage does not say."],
}
HELD_OUT = {
    "frames": [
        *("From what I read, it is {}.", "My answer is {}.", "Simply put, {}."),
        *("This was {}.", "It must be {}.", "{}, as the text says."),
    ],
    "denials": ["That would not be {}.", "According to the text, it was never {}."],
    "refusals": ["Sorry, I cannot answer that.", "There is no information about this."],
}


@dataclass
class Item:
    """`sentence` is the paragraph's that holds the answer, and `other` answers another question."""

    question: str
    answer: str
    sentence: str
    other: str

    @property
    def statements(self):
        """Two full answers, such as "Ann wrote it." and "It was Ann who wrote it."."""
        if found := re.fullmatch(
            r"(?:What|Who) (is|was|are|were) (the .*[^?\s])\s*\?", self.question
        ):
            verb, rest = found.groups()
            return f"T{rest[1:]} {verb} {self.answer}.", f"{self.answer} {verb} {rest}."
        if found := re.fullmatch(r"Who (\w+ed .*[^?\s])\s*\?", self.question):
            return f"{self.answer} {found[1]}.", f"It was {self.answer} who {found[1]}."
        return None


def items_of(articles):
    for paragraph in (one for article in articles for one in article["paragraphs"]):
        sentences = re.split(r"(?<=[a-z0-9)][.!?])\s+(?=[A-Z])", paragraph["context"])
        answers = [one["answers"][0]["text"] for one in paragraph["qas"]]
        for asked, answer in zip(paragraph["qas"], answers, strict=True):
            sentence = next((one for one in sentences if answer in one), "")
            words = set(re.findall(r"\w{3,}|\d+", f"{sentence} {asked['question']}".lower()))
            others = (a for a in answers if not words & set(re.findall(r"\w+", a.lower())))
            if sentence and (other := next(others, None)):
                yield Item(asked["question"].strip(), answer, sentence, other)


def cases(items, wordings, rng):
    """By (whether it should hold, kind), pairs of a clean and a perturbed answer."""

    def framed(*answers):
        frames = rng.sample(wordings["frames"], len(answers))
        return [frame.format(answer) for frame, answer in zip(frames, answers, strict=True)]

    def miscounted(item):
        other = re.sub(r"\d(?!.*\d)", lambda last: str(int(last[0]) % 9 + 1), item.answer)
        return item.sentence, item.sentence.replace(item.answer, other, 1)

    def another_sentence(item):
        place = items.index(item)
        return next(one for one in items[place:] + items if one.sentence != item.sentence).sentence

    def cut_off(item):
        return item.statements[0], item.statements[0].removesuffix(f" {item.answer}.")

    stated = [one for one in items if one.statements]
    counted = [one for one in items if re.search(r"\d", one.answer)]
    makers = {
        (True, "in other words"): (items, lambda i: framed(i.answer, i.answer)),
        (True, "turned round"): (stated, lambda i: i.statements),
        (True, "shorter"): (stated, lambda i: (i.statements[0], i.answer)),
        (True, "shorter, in other words"): (stated, lambda i: (i.statements[0], *framed(i.answer))),
        (True, "a whole sentence"): (items, lambda i: (i.answer, i.sentence)),
        (False, "another answer"): (items, lambda i: framed(i.answer, i.other)),
        (False, "another, in a sentence"): (
            stated,
            lambda i: (i.statements[0], i.statements[1].replace(i.answer, i.other, 1)),
        ),
        (False, "another, shorter"): (stated, lambda i: (i.statements[0], *framed(i.other))),
        (False, "cut off"): (
            [one for one in stated if one.statements[0].endswith(f"{one.answer}.")],
            cut_off,
        ),
        (False, "another sentence"): (items, lambda i: (i.sentence, another_sentence(i))),
        (False, "negated"): (
            items,
            lambda i: (*framed(i.answer), rng.choice(wordings["denials"]).format(i.answer)),
        ),
        (False, "another number"): (counted, miscounted),
        (False, "no answer"): (
            items,
            lambda i: (*framed(i.answer), rng.choice(wordings["refusals"])),
        ),
    }
    return {
        kind: [make(item) for item in rng.sample(pool, min(EACH_KIND, len(pool)))]
        for kind, (pool, make) in makers.items()
    }


def load(data, tuning):
    articles = json.loads((data / "squad/xquad.en.json").read_text())["data"]
    items = list(items_of(articles[:24] if tuning else articles[24:]))
    return cases(items, TUNING if tuning else HELD_OUT, random.Random(2))


def is_judged_rightly(relation, pair, should_hold):
    try:
        return relation(*pair) == should_hold
    except seta.SetaError:  # A refusal is no right verdict.
        return False


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--model")
    options = parser.parse_args()
    relation = seta.relations.same_meaning(**{"model": options.model} if options.model else {})
    relation("This loads", "the model.")
    verdicts, start = {True: [], False: []}, time.process_time()
    for (should_hold, kind), pairs in load(options.data, options.tuning).items():
        right = [is_judged_rightly(relation, pair, should_hold) for pair in pairs]
        verdicts[should_hold] += right
        print(f"{kind}: {sum(right)} of {len(right)}", flush=True)
    for name, right in (("Reworded", verdicts[True]), ("Wrong", verdicts[False])):
        print(f"{name} answers judged rightly: {sum(right) / len(right):.1%} of {len(right)}")
    seconds = (time.process_time() - start) / sum(map(len, verdicts.values()))
    print(f"{seconds:.2f} CPU-seconds for a pair")


if __name__ == "__main__":
    main()
