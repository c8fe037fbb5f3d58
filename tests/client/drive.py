"""Drives the real binary with the official MCP client: python drive.py PATH_TO_CALLWEAVE."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters

LIBRARY = Path(__file__).resolve().parent.parent / "apps" / "library"


async def call(client: Client, tool: str, **arguments: object) -> str:
    while True:
        result = await client.call_tool(tool, arguments)
        text = result.content[0].text
        assert not result.is_error, text
        if not text.startswith("Indexing is under way"):
            return text


def expect(text: str, *parts: str) -> None:
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def rule(statement: str, quote: str) -> dict[str, object]:
    return {"statement": statement, "evidence": [{"file": "Book.java", "line": 15, "quote": quote}]}


async def analyse(server: StdioServerParameters) -> None:
    async with Client(server) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"detect_entry_points", "trace_call_tree", "analyze_chain", "submit_analysis"} <= names, names
        expect(await call(client, "detect_entry_points"), "POST /loans", "DELETE /loans/{id}", "scheduled_job")
        expect(await call(client, "trace_call_tree", target="POST /loans"), "=> DefaultLoanService.lend")
        assert (await client.call_tool("trace_call_tree", {"target": "nothing"})).is_error

        expect(await call(client, "get_impact", target="loans"), "## Created by", "POST /loans")
        prompt = await client.get_prompt("explain_flow", {"target": "POST /loans"})
        expect(prompt.messages[0].content.text, "POST /loans", "analyze_chain")

        dossier = await call(client, "analyze_chain", target="POST /loans")
        expect(dossier, "if (copiesOnShelf == 0)")
        rules = [rule("A copy must be on the shelf.", "copiesOnShelf == 0"), rule("Rare books stay.", "book.isRare()")]
        answer = {"purpose": "Lends a book.", "confidence": 0.9, "business_rules": rules}
        receipt = await call(client, "submit_analysis", dossier=dossier.split()[1], answer=answer)
        expect(receipt, "with 1 claim.", "`book.isRare()` is not in the dossier's source")


async def recall(server: StdioServerParameters) -> None:
    """A new process, and the older handshake."""
    async with Client(server, mode="legacy") as client:
        context = await call(client, "get_deep_context", targets=["Book.takeCopy"])
        expect(context, "[fresh]", "A copy must be on the shelf.")
        assert "Rare books" not in context, context


def main(program: str) -> None:
    with tempfile.TemporaryDirectory(prefix="callweave-client-") as home:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CALLWEAVE_")}
        environment = inherited | {"CALLWEAVE_HOME": home, "CALLWEAVE_EMBEDDINGS": "off"}
        server = StdioServerParameters(command=program, args=["serve", "--project", str(LIBRARY)], env=environment)
        try:
            asyncio.run(analyse(server))
            asyncio.run(recall(server))
        finally:
            subprocess.run([program, "db", "stop"], env=environment, check=True, stdout=subprocess.DEVNULL)
    print("The MCP client got all that it expected.")


if __name__ == "__main__":
    main(sys.argv[1])
