"""Existing code: a language model solves word problems in a loop, with a calculator as its tool.

    seta run agent --data my_problems.csv

This is no graph. `solve` is a plain function, and one added line marks each of its parts.
"""

import copy
import operator
import re
from typing import Any

import seta
from seta import relations
from seta_samples import SAMPLES
from seta_samples.built_in.problems import problems

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_TURNS = 3
NUMBER = r"-?\d+(?:\.\d+)?"
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
EXAMPLES = [
    ("Tom has 48 pens and gives away 13. How many are left?", "48 - 13", 35),
    ("A box holds 26 eggs. How many eggs are in 4 boxes?", "26 * 4", 104),
    ("Ann has 37 hats and finds 12 more. How many has she now?", "37 + 12", 49),
    ("Joe reads 21 pages each night. How many does he read in 15 nights?", "21 * 15", 315),
    ("A farm had 64 goats and sold 9. How many remain?", "64 - 9", 55),
    ("Sue bakes 55 pies on Monday and 8 on Friday. What is the total?", "55 + 8", 63),
]

pipeline = seta.Pipeline(
    "agent",
    source="problem",
    description=SAMPLES["agent"].description,
    samples=problems,
    perturbations=["keyboard_typos", "change_case"],
    severities=[2, 4],
    # The model samples its replies, so it differs from itself: repeats measure by how much.
    repeats=3,
)


def as_chat(turns: list[str]) -> list[dict[str, str]]:
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(turns)]


@pipeline.resource
def llm(device: str) -> Any:
    """A function from the turns so far to the model's reply."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    model.requires_grad_(False).to(device)
    lesson = [{"role": "system", "content": "Solve each problem with the calculator."}]
    for problem, working, result in EXAMPLES:
        lesson += as_chat([problem, f"calc {working}", f"result {result}", f"answer {result}"])
    # Every prompt starts with the lesson, so the model reads that once.
    read = model(**tokenizer.apply_chat_template(lesson, return_tensors="pt").to(device))

    def reply(turns: list[str]) -> str:
        prompt = tokenizer.apply_chat_template(
            lesson + as_chat(turns), add_generation_prompt=True, return_tensors="pt"
        ).to(device)
        tokens = model.generate(
            **prompt,
            cache=copy.deepcopy(read.cache),
            max_new_tokens=16,
            do_sample=True,
            temperature=0.3,
        )[0, prompt.input_ids.shape[1] :]
        return str(tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    return reply


def meaning(reply: str) -> str:
    """So that "calc 3 + 4" and "calc 4+3" count as the same step."""
    if match := re.fullmatch(rf"calc\s*({NUMBER})\s*([-+*/])\s*({NUMBER})", reply):
        a, sign, b = match.groups()
        return "calc " + f" {sign} ".join(sorted([a, b]) if sign in "+*" else [a, b])
    return reply


@pipeline.watch(relations=[relations.equal(of=meaning)], role="llm")
def planner(turns: list[str], llm: Any) -> str:
    return str(llm(turns))


@pipeline.watch(relations=[relations.equal()], role="tool")
def calculator(expression: str) -> str:
    """One operation on two numbers. A model's text is never run as code."""
    match = re.fullmatch(rf"\s*({NUMBER})\s*([-+*/])\s*({NUMBER})\s*", expression)
    if not match or (match[2] == "/" and float(match[3]) == 0):
        return "error: give two numbers and one of + - * /, and do not divide by 0"
    return f"result {OPERATIONS[match[2]](float(match[1]), float(match[3])):.12g}"


@pipeline.fix("planner")
def check_the_tool(turns: list[str], llm: Any) -> str:
    """A guard: given a broken result, the model would make one up."""
    if len(turns) > 1 and not re.fullmatch(r"result -?\d\S*|error: .+", turns[-1]):
        raise ValueError(f"The calculator gave {turns[-1]!r}")
    return str(llm(turns))


@pipeline.main(
    relations=[relations.equal()],
    correct=lambda output, label: output == float(label),
    abstains=lambda answer: answer is None,
)
def solve(problem: str, llm: Any) -> float | None:
    """The answer, or None if the model gives none within its turns."""
    turns = [problem]
    for _ in range(MAX_TURNS):
        reply = planner(turns, llm)
        if not reply.startswith("calc"):
            answer = re.search(NUMBER, reply)
            return float(answer[0]) if answer else None
        turns = [*turns, reply, calculator(reply.removeprefix("calc"))]
    return None
