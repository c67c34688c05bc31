"""`topic` needs the exact word; `product` does not."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from tests.discovery.shop import PRODUCTS, TOPICS, find
from tests.discovery.shop import QUESTIONS as QUESTIONS


def product(question: str) -> str:
    """The product that is asked about."""
    return find(question, PRODUCTS, is_weak=False)


def topic(question: str) -> str:
    """What is asked about it."""
    return find(question, TOPICS, is_weak=True)


agent = create_agent(ChatOpenAI(model="rules"), [product, topic], system_prompt="You help.")


def ask(question):
    return agent.invoke({"messages": [("user", question)]})["messages"][-1].content
