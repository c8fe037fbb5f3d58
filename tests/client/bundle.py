"""Installs and starts the bundle as a desktop host would: python bundle.py PATH_TO_CALLWEAVE NODE_MODULES."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from sandbox import PATIENCE_SECONDS, Sandbox, expect, open_sandbox
from scenario import call

PACKER = Path(__file__).resolve().parents[2] / "packaging" / "mcpb.py"
# The official library fills in the manifest's variables.
CONFIGURE = """
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
console.log(JSON.stringify(await getMcpConfigForManifest(JSON.parse(process.argv[1]))));
"""


def install(sandbox: Sandbox, node_modules: Path) -> Path:
    bundle, installed = sandbox.folder / "callweave.mcpb", sandbox.folder / "Claude Extensions"
    mcpb = node_modules / ".bin" / "mcpb"
    subprocess.check_output([sys.executable, PACKER, sandbox.program, sys.platform, bundle, "--store"])
    subprocess.run([mcpb, "unpack", bundle, installed], check=True)
    subprocess.run([mcpb, "validate", installed / "manifest.json"], check=True)
    return installed


def configure(installed: Path, projects: list[Path], node_modules: Path) -> dict[str, object]:
    options = {
        "manifest": json.loads((installed / "manifest.json").read_text()),
        "extensionPath": str(installed),
        "userConfig": {"projects": [str(project) for project in projects]},
        "systemDirs": {},
        "pathSeparator": "/",
    }
    command = ["node", "--input-type=module", "--eval", CONFIGURE, json.dumps(options)]
    return json.loads(subprocess.check_output(command, cwd=node_modules.parent))


async def main(program: str, node_modules: Path) -> None:
    with open_sandbox(program) as sandbox:
        installed = install(sandbox, node_modules)
        projects = [sandbox.copy_library("town library"), sandbox.copy_library("school library")]
        settings = configure(installed, projects, node_modules)
        server = StdioServerParameters(**settings, env=sandbox.environment, cwd="/")
        async with Client(server, mode="legacy", read_timeout_seconds=PATIENCE_SECONDS) as client:
            assert client.server_info.version == json.loads((installed / "manifest.json").read_text())["version"]
            for project in projects:
                trace = await call(client, "trace_call_tree", target="POST /loans", project=project.name)
                expect(trace, "=> DefaultLoanService.lend")
    print("bundle: valid, and its server traces both of the chosen folders")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Path(sys.argv[2]).resolve()))
