"""Talks to callweave about one project, and hides its waiting and paging."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import TextContent, Tool

from agent.replies import Application, Proposal

Arguments = Mapping[str, object]
# A model's values for these are dropped, so that it cannot reach another project or name a patch.
RESERVED = {"project", "format", "patch"}


class Refusal(Exception):
    """An error that the caller can correct."""


@dataclass(frozen=True)
class Server:
    session: ClientSession
    tools: dict[str, Tool]

    def describe(self, name: str) -> dict[str, Any]:
        tool = self.tools[name]
        parameters = tool.inputSchema | {"properties": unreserved(tool.inputSchema["properties"])}
        return {"name": name, "description": tool.description, "parameters": parameters}

    async def read(self, name: str, arguments: Arguments) -> str:
        if name == "run_checks":
            return json.dumps(await self._json(name, unreserved(arguments)))
        while (text := await self._text(name, unreserved(arguments))).startswith("Indexing is under way"):
            await asyncio.sleep(1)
        return text

    async def propose(self, arguments: Arguments) -> Proposal:
        """Joins all pages: the person must see the whole diff, and the reviewer every loss."""
        arguments = {key: value for key, value in unreserved(arguments).items() if key != "cursor"}
        whole = page = await self._json("propose_patch", arguments)
        while cursor := page.get("next_cursor"):
            page = await self._json("propose_patch", arguments | {"cursor": cursor})
            if (page["patch"], page.get("total_items")) != (whole["patch"], whole["total_items"]):
                raise Refusal("The project changed while the patch was read. Propose it again.")
            for key, items in page.items():
                if isinstance(items, list) and key != "notes":
                    whole[key] += items
        return Proposal.model_validate(whole)

    async def apply(self, patch: str, with_tests: bool) -> Application:
        # All tests, since callweave does not count one that goes through HTTP as affected.
        arguments = {"patch": patch, "test": "all"} if with_tests else {"patch": patch}
        return Application.model_validate(await self._json("apply_patch", arguments))

    async def _json(self, name: str, arguments: Arguments) -> dict[str, Any]:
        while True:
            reply: dict[str, Any] = json.loads(await self._text(name, {**arguments, "format": "json"}))
            if not reply.get("indexing") and reply.get("state") != "running":
                return reply
            await asyncio.sleep(1)

    async def _text(self, name: str, arguments: Arguments) -> str:
        result = await self.session.call_tool(name, dict(arguments))
        text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
        if result.isError:
            raise Refusal(text)
        return text


def unreserved(arguments: Arguments) -> dict[str, object]:
    return {key: value for key, value in arguments.items() if key not in RESERVED}


@asynccontextmanager
async def connect(program: str, project: Path, environment: Mapping[str, str]) -> AsyncIterator[Server]:
    arguments = ["serve", "--allow-edits", "--project", str(project)]
    command = StdioServerParameters(command=program, args=arguments, env=dict(environment))
    async with stdio_client(command) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield Server(session, {tool.name: tool for tool in (await session.list_tools()).tools})
