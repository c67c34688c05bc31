"""Synthetic questions to a shop, and lookups that typos do or do not break."""

import difflib
import json
import re
from types import SimpleNamespace

import numpy as np
import openai
from PIL import Image, ImageDraw

import seta
from seta import relations

PRODUCTS = ["kettle", "blanket", "monitor", "umbrella", "backpack", "scissors"]
TOPICS = ["warranty", "delivery", "discount", "assembly"]
QUESTIONS = [f"{product} {topic}" for product in PRODUCTS for topic in TOPICS]
SAME_FACTS = relations.equal(of=lambda text: str(text).partition(": ")[2])


def passage(question):
    if (product := find(question, PRODUCTS, is_weak=True)) == "unknown":
        return "Nothing is known."
    return f"It lasts {PRODUCTS.index(product) + 2} years."


def printed(text):
    page = Image.new("RGB", (224, 64), "white")
    ImageDraw.Draw(page).text((12, 14), text, "black", font_size=30)
    return np.array(page)


def find(question, known, is_weak):
    words = re.findall(r"\w+", question)
    if is_weak:
        return next((one for one in known if one in words), "unknown")
    return max(
        known, key=lambda one: max(difflib.SequenceMatcher(None, one, w).ratio() for w in words)
    )


def agent(weak):
    """Three model calls, and two tools."""
    client = openai.OpenAI()
    tools = SimpleNamespace(
        product=lambda question: find(question, PRODUCTS, weak == "product"),
        topic=lambda question: find(question, TOPICS, weak == "topic"),
    )
    offered = [{"type": "function", "function": {"name": name}} for name in vars(tools)]

    def ask(question):
        messages = [{"role": "user", "content": question}]
        while True:
            reply = client.chat.completions.create(model="rules", messages=messages, tools=offered)
            if not (message := reply.choices[0].message).tool_calls:
                return message.content
            [call] = message.tool_calls
            result = getattr(tools, call.function.name)(**json.loads(call.function.arguments))
            messages += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]

    return seta.discover(ask, QUESTIONS[0], SAME_FACTS)
