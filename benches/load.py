"""Loads one server with many clients at once, over Streamable HTTP, legacy SSE and REST, and checks every answer.

    python3 benches/load.py target/release/callweave path/to/project [--clients 50] [--seconds 60]

It indexes the project in a temporary home. Each client has a token of its own, and calls again as soon as it is
answered. An answer must name what was asked about, and equal every other answer to the same call.
"""

import argparse
import json
import math
import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "client"))

from sandbox import Sandbox, open_sandbox

Json = dict[str, Any]

REVISION = "2025-06-18"
# When some MCP clients give up.
TIMEOUT_SECONDS = 60
ERRORS_SHOWN = 10


class WrongAnswer(Exception):
    pass


FAILURES = (WrongAnswer, HTTPException, OSError, LookupError, ValueError)


@dataclass(eq=False)
class Call:
    tool: str
    arguments: Json
    expected: str
    first_answers: dict[str, str] = field(default_factory=dict)

    def check(self, form: str, answer: str) -> None:
        if self.expected not in answer:
            raise WrongAnswer(f"{self.expected!r} is not in {answer[:200]!r}")
        if self.first_answers.setdefault(form, answer) != answer:
            raise WrongAnswer("the answer differs from an earlier one")


class Client:
    """One user, on a connection that is kept open."""

    name: str
    form: str

    def __init__(self, address: str, token: str) -> None:
        self.connection = HTTPConnection(address, timeout=TIMEOUT_SECONDS)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def post(self, path: str, body: Json, status: int) -> str:
        self.connection.request("POST", path, json.dumps(body).encode(), self.headers)
        response = self.connection.getresponse()
        text = response.read().decode()
        if response.status != status:
            raise WrongAnswer(f"status {response.status}: {text[:200]}")
        return text

    def open(self) -> None:
        self.connection.connect()

    def call(self, call: Call) -> str:
        raise NotImplementedError

    def close(self) -> None:
        self.connection.close()


class Rest(Client):
    name, form = "REST", "json"

    def call(self, call: Call) -> str:
        return self.post(f"/api/tools/{call.tool}", call.arguments, 200)


class Mcp(Client):
    form = "text"
    endpoint: str
    last_id = 0

    def exchange(self, message: Json) -> str:
        raise NotImplementedError

    def request(self, method: str, parameters: Json) -> Json:
        self.last_id += 1
        reply = json.loads(
            self.exchange({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": parameters})
        )
        if reply.get("id") != self.last_id or "result" not in reply or reply["result"].get("isError"):
            raise WrongAnswer(json.dumps(reply)[:200])
        return dict(reply["result"])

    def open(self) -> None:
        client = {"name": "load", "version": "1"}
        self.request("initialize", {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": client})
        self.headers["MCP-Protocol-Version"] = REVISION
        self.post(self.endpoint, {"jsonrpc": "2.0", "method": "notifications/initialized"}, 202)

    def call(self, call: Call) -> str:
        return str(self.request("tools/call", {"name": call.tool, "arguments": call.arguments})["content"][0]["text"])


class Streamable(Mcp):
    name, endpoint = "Streamable HTTP", "/mcp"

    def open(self) -> None:
        self.headers["Accept"] = "application/json, text/event-stream"
        super().open()

    def exchange(self, message: Json) -> str:
        return self.post(self.endpoint, message, 200)


class Sse(Mcp):
    name = "legacy SSE"
    events: HTTPResponse

    def __init__(self, address: str, token: str) -> None:
        super().__init__(address, token)
        self.stream = HTTPConnection(address, timeout=TIMEOUT_SECONDS)

    def open(self) -> None:
        self.stream.request("GET", "/sse", headers=self.headers | {"Accept": "text/event-stream"})
        self.events = self.stream.getresponse()
        if self.events.status != 200:
            raise WrongAnswer(f"status {self.events.status} for the stream")
        self.endpoint = urljoin("/sse", self.next_data())
        super().open()

    def next_data(self) -> str:
        # Keep-alive comments would hold off the socket's own timeout for ever.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline and (line := self.events.readline()):
            if line.startswith(b"data:"):
                return line.removeprefix(b"data:").decode().strip()
        raise WrongAnswer("the stream gave no answer")

    def exchange(self, message: Json) -> str:
        self.post(self.endpoint, message, 202)
        return self.next_data()

    def close(self) -> None:
        self.stream.close()
        super().close()


TRANSPORTS = Streamable, Sse, Rest


@dataclass(frozen=True)
class Sample:
    transport: str
    tool: str
    seconds: float
    error: str | None


def plan(sandbox: Sandbox, project: Path) -> list[list[Call]]:
    """The calls that there are to choose from, in a list for each kind."""

    def export(what: str) -> list[Json]:
        return [json.loads(line) for line in sandbox.run("export", what, "--project", project).split("\n") if line]

    own = [unit for unit in export("units") if not unit["is_test"] and not unit["is_implicit"]]
    functions = [unit for unit in own if unit["kind"] in ("function", "method")]
    if not functions:
        raise SystemExit("The project has no functions outside tests.")
    handlers = [route for route in export("routes") if route["id"]]

    def targeting(tool: str, units: list[Json], **more: str) -> list[Call]:
        return [Call(tool, {"target": unit["id"], **more}, unit["name"]) for unit in units]

    kinds = [
        targeting("trace_call_tree", handlers or functions),
        targeting("trace_call_tree", functions, direction="up"),
        targeting("get_symbol", functions),
        targeting("get_impact", functions),
        targeting("resolve_relationships", functions),
        [Call("get_deep_context", {"targets": [unit["id"]]}, unit["name"]) for unit in functions],
        [Call("search", {"query": unit["name"]}, unit["name"]) for unit in functions],
        [Call("detect_entry_points", {"text": unit["name"]}, unit["name"]) for unit in handlers],
        [Call("get_repo_map", {}, Path(functions[0]["file"]).suffix), Call("get_status", {}, project.name)],
    ]
    return [calls for calls in kinds if calls]


def keep_calling(client: Client, kinds: list[list[Call]], seed: int, deadline: float) -> list[Sample]:
    """Ends early if the connection fails, as what follows on it would say nothing more."""
    choice, samples = random.Random(seed), []
    with closing(client):
        try:
            client.open()
        except FAILURES as failure:
            return [Sample(client.name, "connecting", 0, f"connecting: {failure!r}")]
        while (began := time.perf_counter()) < deadline:
            call, error, is_lost = choice.choice(choice.choice(kinds)), None, False
            try:
                call.check(client.form, client.call(call))
            except FAILURES as failure:
                error = f"{call.tool} {json.dumps(call.arguments)}: {failure!r}"
                is_lost = not isinstance(failure, WrongAnswer)
            samples.append(Sample(client.name, call.tool, time.perf_counter() - began, error))
            if is_lost:
                break
    return samples


def show(title: str, samples: list[Sample]) -> None:
    ordered = sorted(sample.seconds for sample in samples)
    figures = (ordered[math.ceil(len(ordered) * share) - 1] for share in (0.5, 0.95, 0.99, 1))
    errors = sum(sample.error is not None for sample in samples)
    print(f"{title:<24}{len(samples):>8}{errors:>8}" + "".join(f"{figure * 1000:>10.1f}" for figure in figures))


def report(samples: list[Sample], clients: int, seconds: float) -> None:
    by_transport, by_tool = defaultdict(list), defaultdict(list)
    for sample in samples:
        by_transport[sample.transport].append(sample)
        by_tool[sample.tool].append(sample)
    print(f"{clients} clients made {len(samples)} calls in {seconds:.1f} s: {len(samples) / seconds:.0f} a second.")
    print(f"{'milliseconds':<24}{'calls':>8}{'errors':>8}{'median':>10}{'95th':>10}{'99th':>10}{'most':>10}")
    for title, group in [("all", samples), *by_transport.items(), *sorted(by_tool.items())]:
        show(title, group)
    errors = Counter(f"{sample.transport}, {sample.error}" for sample in samples if sample.error)
    for error, count in errors.most_common(ERRORS_SHOWN):
        print(f"{count} of {error}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    if options.clients < 1 or options.seconds <= 0:
        parser.error("--clients and --seconds must be above zero")
    project = options.project.resolve()

    with open_sandbox(options.binary) as sandbox:
        sandbox.run("index", project)
        kinds = plan(sandbox, project)
        tokens = [sandbox.run("token", "create", "--user", f"u{n}", "--read", project) for n in range(options.clients)]
        with sandbox.serve_http("--project", project, "--tokens") as url, ThreadPoolExecutor(len(tokens)) as pool:
            clients = [TRANSPORTS[n % len(TRANSPORTS)](urlsplit(url).netloc, token) for n, token in enumerate(tokens)]
            began = time.perf_counter()
            deadline = began + options.seconds
            runs = [pool.submit(keep_calling, client, kinds, seed, deadline) for seed, client in enumerate(clients)]
            samples = [sample for run in runs for sample in run.result()]
            if not samples:
                raise SystemExit("The time ran out before the first call.")
            report(samples, len(clients), time.perf_counter() - began)
    sys.exit(any(sample.error for sample in samples))


if __name__ == "__main__":
    main()
