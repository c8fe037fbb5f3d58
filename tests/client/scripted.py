"""Models that say what they were given to say: one in this process, and one behind OpenAI's protocol."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool


def call(tool: str, **arguments: object) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": uuid4().hex}])


@dataclass(frozen=True)
class Request:
    tools: set[str]
    messages: list[BaseMessage]

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)


class ScriptedModel(BaseChatModel):
    replies: list[AIMessage]
    requests: list[Request] = []

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **_: object) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(offered={convert_to_openai_tool(tool)["function"]["name"] for tool in tools})

    def _generate(self, messages: list[BaseMessage], *_: object, offered: set[str], **__: object) -> ChatResult:
        # Providers refuse a conversation in which a call has no result.
        asked = [message for message in messages if isinstance(message, AIMessage)]
        calls = {each["id"] for message in asked for each in [*message.tool_calls, *message.invalid_tool_calls]}
        assert calls == {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
        self.requests.append(Request(offered, messages))
        if not self.replies:
            raise ConnectionError("The script is over.")
        return ChatResult(generations=[ChatGeneration(message=self.replies.pop(0))])


@contextmanager
def serve_provider(scripts: dict[str, list[AIMessage]]) -> Iterator[str]:
    """Gives the address of a provider on loopback, with a script for each of its models."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            model = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
            (wanted,) = scripts[model].pop(0).tool_calls
            function = {"name": wanted["name"], "arguments": json.dumps(wanted["args"])}
            calls = [{"id": wanted["id"], "type": "function", "function": function}]
            choice = {"index": 0, "message": {"role": "assistant", "tool_calls": calls}, "finish_reason": "tool_calls"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": uuid4().hex, "model": model, "choices": [choice]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
