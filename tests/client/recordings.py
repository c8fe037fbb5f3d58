"""Closes a gap with what real recorders saw: python recordings.py PATH_TO_CALLWEAVE."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from sandbox import PATIENCE_SECONDS, expect, open_sandbox

TURNSTILE = Path(__file__).resolve().parent / "turnstile"


def record_spans(export: str, project: Path, recording: Path) -> None:
    with recording.open("w") as output:
        command, environment = [sys.executable, "main.py", "2"], os.environ | {"SPANS": export}
        subprocess.run(command, cwd=project, env=environment, stdout=output, check=True, timeout=PATIENCE_SECONDS)


def record_stacks(project: Path, recording: Path) -> None:
    profiler = [Path(sys.executable).with_name("py-spy"), "record", "--format", "raw", "--output", recording]
    command = [*profiler, "--", sys.executable, "main.py", "100"]
    # With spans on, a decorator's frame stands between the call and its callee.
    environment = os.environ | {"SPANS": "otlp"}
    ran = subprocess.run(
        command, cwd=project, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert recording.exists(), f"py-spy recorded nothing:\n{ran.stderr}"


RECORDERS = {
    "otlp": partial(record_spans, "otlp"),
    "console": partial(record_spans, "console"),
    "py-spy": record_stacks,
}


def main(program: str) -> None:
    with open_sandbox(program) as sandbox:
        for name, record in RECORDERS.items():
            project = Path(shutil.copytree(TURNSTILE, sandbox.folder / name))
            expect(sandbox.run("trace", "Turnstile.handle", "--project", project), "? getattr [gap:", "1 gap")
            recording = sandbox.folder / f"{name}.recording"
            record(project, recording)
            sandbox.run("import", recording, "--project", project)
            trace = sandbox.run("trace", "Turnstile.handle", "--project", project)
            expect(trace, " 0 gaps")
            assert any("Turnstile.on_coin" in line and "seen" in line for line in trace.splitlines()), trace
            assert "? getattr" not in trace and "on_push" not in trace, trace
            print(f"recording: {name}")


if __name__ == "__main__":
    main(sys.argv[1])
