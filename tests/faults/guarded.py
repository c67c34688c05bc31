"""A pipeline that guesses when its search finds nothing, and a guard for that."""

import seta
from seta import relations


def mistype(question, severity, rng):
    return question.replace("1", "7")


def build():
    pipeline = seta.Pipeline(
        "guarded",
        source="question",
        samples=[f"what is item {number}" for number in range(12)],
        perturbations=[mistype],
        severities=[5],
    )

    @pipeline.component(relations=[relations.equal()])
    def retrieve(question):
        return [f"{question}: the first passage", f"{question}: another"]

    @pipeline.component(abstains=lambda answer: answer is None)
    def answer(retrieve):
        return retrieve[0] if retrieve else "a guess"

    @pipeline.fix("answer")
    def guard(retrieve):
        return retrieve[0] if retrieve else None

    @pipeline.fix("answer")
    def never_answer(retrieve):
        return None

    return pipeline


pipeline = build()
