"""Two calls to a chat API: one finds a customer's problem, the other drafts a reply.

It needs httpx, the `samples` extra, and the variables CHAT_API_URL, CHAT_MODEL and CHAT_API_KEY.
A 429 or a 5xx is retried; any other error, such as a 400, is the component's failure. The
thresholds are a starting point: read some pairs on either side.
"""

import os
from functools import cache

import httpx

import seta
from seta import relations

pipeline = seta.Pipeline(
    "support",
    source="message",
    samples=["My parcel has not arrived after two weeks.", "I was charged twice for my order."],
    perturbations=["keyboard_typos", "synonyms"],
    severities=[2, 4],
)


class Busy(httpx.HTTPStatusError):
    """The service's fault, not the model's. It carries the response, for its Retry-After."""


@pipeline.resource
def api():
    key = os.environ.get("CHAT_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=os.environ["CHAT_API_URL"], headers=headers, timeout=30)


def ask(api, instruction, text):
    messages = [{"role": "system", "content": instruction}, {"role": "user", "content": text}]
    request = {"model": os.environ["CHAT_MODEL"], "messages": messages, "temperature": 0}
    response = api.post("chat/completions", json=request)
    if response.status_code == 429 or response.is_server_error:
        raise Busy(f"HTTP {response.status_code}", request=response.request, response=response)
    return response.raise_for_status().json()["choices"][0]["message"]["content"]


@cache
def minilm():
    import transformers

    name = "sentence-transformers/all-MiniLM-L6-v2"
    return transformers.pipeline("feature-extraction", name, device="cpu")


def embedding(text):
    return minilm()(text, return_tensors=True, truncation=True)[0].mean(0)


# Generated text is seldom the same twice, so compare what it means.
same_meaning = relations.cosine(at_least=0.7, of=embedding, name="similarity of meaning")
NOT_THE_MODEL = (Busy, httpx.TransportError)


@pipeline.component(relations=[same_meaning], retry_on=NOT_THE_MODEL, role="llm")
def problem(message, api):
    return ask(api, "State the customer's problem in one sentence.", message)


@pipeline.component(relations=[same_meaning], retry_on=NOT_THE_MODEL, role="llm")
def reply(problem, api):
    return ask(api, "Draft a short reply to a customer who has this problem.", problem)
