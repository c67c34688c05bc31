"""`product` needs the exact word; `topic` does not."""

from pydantic_ai import Agent

from tests.discovery.shop import PRODUCTS, TOPICS, find
from tests.discovery.shop import QUESTIONS as QUESTIONS

agent = Agent("openai-chat:rules", system_prompt="You help in a shop.")


@agent.tool_plain
def product(question: str) -> str:
    return find(question, PRODUCTS, is_weak=True)


@agent.tool_plain
def topic(question: str) -> str:
    return find(question, TOPICS, is_weak=False)


async def ask(question):
    return (await agent.run(question)).output
