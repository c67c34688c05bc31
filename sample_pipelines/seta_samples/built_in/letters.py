"""Synthetic business letters, drawn from a seed. The people and firms are made up."""

import random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import seta

FIRST_NAMES = ("Alice", "Daniel", "Elena", "Farid", "Grace", "Henrik", "Maya", "Oliver", "Priya")
SURNAMES = ("Baker", "Castillo", "Fischer", "Lindgren", "Morgan", "Novak", "Okafor", "Whitfield")
BRANDS = ("Ashgrove", "Bluewater", "Copperfield", "Harborline", "Northgate", "Silverpine")
TRADES = ("Bank", "Electronics", "Foods", "Insurance", "Logistics", "Motors")
CITIES = ("Boston", "Dublin", "Hamburg", "Lisbon", "Madrid", "Oslo", "Toronto", "Vienna")
GOODS = ("office chairs", "printer paper", "repair work", "spare parts", "winter tyres")


def letters(count: int = 30, seed: int = 0) -> list[seta.Sample]:
    """Each label is the set of facts that the letter states."""
    rng = random.Random(seed)
    return [_letter(f"synthetic-letter-{number}", rng) for number in range(count)]


def _letter(name: str, rng: random.Random) -> seta.Sample:
    people = [f"{first} {rng.choice(SURNAMES)}" for first in rng.sample(FIRST_NAMES, 2)]
    firms = [f"{brand} {rng.choice(TRADES)}" for brand in rng.sample(BRANDS, 2)]
    cities = rng.sample(CITIES, 2)
    date = f"{rng.randint(1, 28):02}/{rng.randint(1, 12):02}/{rng.randint(2020, 2025)}"
    total = f"{rng.uniform(40, 990):.2f}"
    paragraphs = [
        [date],
        [f"To {people[0]},", f"buyer at {firms[0]} in {cities[0]}."],
        [f"Thank you for your order of {rng.choice(GOODS)}.", f"The total due is ${total}."],
        [f"With best wishes from {people[1]},", f"who is at {firms[1]} in {cities[1]}."],
    ]
    facts = [("document", "dated", date), ("document", "totals", total)]
    for person, firm, city in zip(people, firms, cities, strict=True):
        facts += [(person, "works for", firm), (firm, "based in", city)]

    paper = (rng.randint(240, 255), rng.randint(238, 250), rng.randint(225, 245))
    page = Image.new("RGB", (576, 416), paper)
    size, x, y = rng.randint(17, 22), rng.randint(25, 50), rng.randint(25, 45)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(size)
    for paragraph in paragraphs:
        for line in paragraph:
            draw.text((x, y), line, fill=(25, 25, 45), font=font)
            y += round(1.7 * size)
        y += size
    return seta.Sample(np.array(page), id=name, label=sorted(facts))
