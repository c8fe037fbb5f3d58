"""What an agent does with the library application, whatever carries its calls."""

from mcp import Client

from sandbox import STILL_INDEXING, expect


async def call(client: Client, tool: str, **arguments: object) -> str:
    while True:
        result = await client.call_tool(tool, arguments)
        text = result.content[0].text
        assert not result.is_error, text
        if not text.startswith(STILL_INDEXING):
            return text


def rule(statement: str, quote: str) -> dict[str, object]:
    return {"statement": statement, "evidence": [{"file": "Book.java", "line": 15, "quote": quote}]}


async def explore(client: Client) -> None:
    names = {tool.name for tool in (await client.list_tools()).tools}
    assert {"detect_entry_points", "trace_call_tree", "analyze_chain", "submit_analysis"} <= names, names
    expect(await call(client, "detect_entry_points"), "POST /loans", "DELETE /loans/{id}", "scheduled_job")
    expect(await call(client, "trace_call_tree", target="POST /loans"), "=> DefaultLoanService.lend")
    assert (await client.call_tool("trace_call_tree", {"target": "nothing"})).is_error
    expect(await call(client, "get_impact", target="loans"), "## Created by", "POST /loans")
    prompt = await client.get_prompt("explain_flow", {"target": "POST /loans"})
    expect(prompt.messages[0].content.text, "POST /loans", "analyze_chain")


async def analyse(client: Client) -> None:
    """Submits one true claim and one invented one."""
    dossier = await call(client, "analyze_chain", target="POST /loans")
    expect(dossier, "if (copiesOnShelf == 0)")
    rules = [rule("A copy must be on the shelf.", "copiesOnShelf == 0"), rule("Rare books stay.", "book.isRare()")]
    answer = {"purpose": "Lends a book.", "confidence": 0.9, "business_rules": rules}
    receipt = await call(client, "submit_analysis", dossier=dossier.split()[1], answer=answer)
    expect(receipt, "with 1 claim.", "`book.isRare()` is not in the dossier's source")


async def recall(client: Client) -> None:
    context = await call(client, "get_deep_context", targets=["Book.takeCopy"])
    expect(context, "[fresh]", "A copy must be on the shelf.")
    assert "Rare books" not in context, context
