"""The retriever needs the product's exact name."""

import os

from llama_index.core import get_response_synthesizer
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai_like import OpenAILike

from tests.discovery.shop import QUESTIONS as QUESTIONS
from tests.discovery.shop import passage


class Catalogue(BaseRetriever):
    def _retrieve(self, query_bundle):
        text = passage(query_bundle.query_str)
        return [NodeWithScore(node=TextNode(text=text, id_=text), score=1.0)]


llm = OpenAILike(model="rules", api_base=os.environ["OPENAI_BASE_URL"], is_chat_model=True)
engine = RetrieverQueryEngine(Catalogue(), get_response_synthesizer(llm))


def ask(question):
    return str(engine.query(question))
