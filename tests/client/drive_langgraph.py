"""Runs a LangGraph agent on the real binary, on every transport: python drive_langgraph.py PATH_TO_CALLWEAVE."""

import asyncio
import sys
from collections.abc import Generator
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import Connection
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import SkipValidation

from sandbox import STILL_INDEXING, Sandbox, expect, open_sandbox

# Yields what the model says, and is sent the last message of the conversation.
Script = Generator[AIMessage, BaseMessage, None]

RULE = "A copy must be on the shelf."


class ScriptedModel(BaseChatModel):
    script: SkipValidation[Script]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, messages: list[BaseMessage], *_: object, **__: object) -> ChatResult:
        last = messages[-1]
        reply = self.script.send(last) if isinstance(last, ToolMessage) else next(self.script)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def call(tool: str, status: str = "success", **arguments: object) -> Generator[AIMessage, BaseMessage, str]:
    while True:
        result = yield AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": uuid4().hex}])
        if not result.text.startswith(STILL_INDEXING):
            assert result.status == status, result
            return result.text


def explain_lending() -> Script:
    expect((yield from call("detect_entry_points")), "POST /loans")
    expect((yield from call("trace_call_tree", status="error", target="LoanService.lent")), "LoanService.lend")
    expect((yield from call("trace_call_tree", target="POST /loans")), "=> DefaultLoanService.lend")
    dossier = yield from call("analyze_chain", target="POST /loans")
    rules = [{"statement": RULE, "evidence": [{"file": "Book.java", "line": 15, "quote": "copiesOnShelf == 0"}]}]
    answer = {"purpose": "Lends a book.", "confidence": 0.9, "business_rules": rules}
    expect((yield from call("submit_analysis", dossier=dossier.split()[1], answer=answer)), "with 1 claim.")
    yield AIMessage((yield from call("get_deep_context", targets=["Book.takeCopy"])))


def agent(model: BaseChatModel, tools: list[BaseTool]) -> CompiledStateGraph:
    offered = model.bind(tools=[convert_to_openai_tool(tool) for tool in tools])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [offered.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile()


async def check(connection: Connection) -> None:
    client = MultiServerMCPClient({"callweave": connection})
    prompt = await client.get_prompt("callweave", "explain_flow", arguments={"target": "POST /loans"})
    graph = agent(ScriptedModel(script=explain_lending()), await client.get_tools())
    state = await graph.ainvoke({"messages": prompt})
    expect(state["messages"][-1].text, "[fresh]", RULE)
    print(f"langgraph: {connection['transport']}")


async def check_stdio(sandbox: Sandbox) -> None:
    arguments = ["serve", "--project", str(sandbox.copy_library("stdio"))]
    await check({"transport": "stdio", "command": sandbox.program, "args": arguments, "env": sandbox.environment})


async def check_network(sandbox: Sandbox, transport: str, path: str) -> None:
    project = sandbox.copy_library(transport)
    token = sandbox.run("token", "create", "--user", "agent", "--write", project)
    with sandbox.serve_http("--project", project, "--tokens") as url:
        await check({"transport": transport, "url": url + path, "headers": {"Authorization": f"Bearer {token}"}})


async def main(program: str) -> None:
    with open_sandbox(program) as sandbox:
        await check_stdio(sandbox)
        await check_network(sandbox, "streamable_http", "/mcp")
        await check_network(sandbox, "sse", "/sse")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
