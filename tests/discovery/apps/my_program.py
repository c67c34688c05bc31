"""The first predictor's model needs the product's exact name; the second one's does not."""

import os

import dspy

from tests.discovery.shop import QUESTIONS as QUESTIONS


def model(name):
    return dspy.LM(f"openai/{name}", api_base=os.environ["OPENAI_BASE_URL"], cache=False)


class Program(dspy.Module):
    def __init__(self):
        self.look_up, self.reply = dspy.Predict("question -> fact"), dspy.Predict("fact -> answer")
        self.look_up.lm, self.reply.lm = model("catalogue"), model("rules")

    def forward(self, question):
        return self.reply(fact=self.look_up(question=question).fact)


dspy.configure(adapter=dspy.ChatAdapter())
program = Program()


def ask(question):
    return program(question=question).answer
