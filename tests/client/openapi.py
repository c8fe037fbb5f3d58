"""Checks that the server describes itself in valid OpenAPI: python openapi.py PATH_TO_CALLWEAVE."""

import sys

import httpx2
from openapi_spec_validator import validate

from sandbox import LIBRARY, PATIENCE_SECONDS, open_sandbox


def main(program: str) -> None:
    with open_sandbox(program) as sandbox, sandbox.serve_http("--project", LIBRARY) as url:
        response = httpx2.get(f"{url}/openapi.json", timeout=PATIENCE_SECONDS, trust_env=False)
    document = response.raise_for_status().json()
    validate(document)
    assert "/api/tools/trace_call_tree" in document["paths"], list(document["paths"])
    print(f"openapi: {len(document['paths'])} paths of valid OpenAPI {document['openapi']}")


if __name__ == "__main__":
    main(sys.argv[1])
