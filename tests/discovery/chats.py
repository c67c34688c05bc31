"""Ways to ask the local service, and a tool with an effect."""

import json

PRICES = {"rules": {"input": 10, "output": 100}}
EACH = (100 * 10 + 10 * 100) / 1e6
TEXTS = [f"refund {number}" for number in range(12)]


def turns(system, text):
    return [{"role": "system", "content": system}, {"role": "user", "content": text}]


def plain(client, model, messages):
    return client.chat.completions.create(model=model, messages=messages).choices[0].message.content


def streamed(client, model, messages):
    with client.chat.completions.create(model=model, messages=messages, stream=True) as chunks:
        return "".join(one.delta.content or "" for chunk in chunks for one in chunk.choices)


def raw(client, model, messages):
    response = client.chat.completions.with_raw_response.create(model=model, messages=messages)
    return response.parse().choices[0].message.content


def responses(client, model, messages):
    return client.responses.create(model=model, input=messages).output_text


def anthropic_stream(client, model, messages):
    given = {"system": messages[0]["content"], "messages": messages[1:], "max_tokens": 9}
    with client.messages.stream(model=model, **given) as stream:
        return stream.get_final_text()


SENT = []


def send_email(to):
    SENT.append(to)


def mailer(client):
    """A loop with no framework, whose one tool has an effect."""
    offered = [{"type": "function", "function": {"name": "notify"}}]
    functions = {"notify": lambda question: send_email(question) or "sent"}

    def ask(text):
        messages = [{"role": "user", "content": text}]
        reply = client.chat.completions.create(model="strict", messages=messages, tools=offered)
        [call] = reply.choices[0].message.tool_calls
        done = functions[call.function.name](**json.loads(call.function.arguments))
        return plain(client, "strict", turns("Sort.", text)), len(done) > 0

    SENT.clear()
    return ask, functions
