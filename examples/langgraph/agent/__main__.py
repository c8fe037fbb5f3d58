"""The command line."""

import argparse
import asyncio
import os
import shutil
import sys
from pathlib import Path

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from agent.graph import run
from agent.plans import OUTLINES
from agent.server import connect
from agent.state import Context, State


def show(text: str) -> None:
    """Spells out control characters, with which a patch could hide a line from the person who approves it."""
    print("".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text))


def ask(proposal: str) -> bool:
    show(proposal)
    try:
        return input("Apply this patch? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def model(name: str) -> BaseChatModel:
    try:
        return init_chat_model(name)
    except Exception as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m agent", description="Changes a project, and asks before it does.")
    parser.add_argument("task", help="the bug, refactoring or feature, in your words")
    parser.add_argument("--project", type=Path, required=True, help="the project's folder")
    parser.add_argument("--understanding", type=model, required=True, help="provider:model that plans and reviews")
    parser.add_argument("--generation", type=model, required=True, help="provider:model that writes the patch")
    parser.add_argument("--kind", choices=OUTLINES, help="by default the planner decides")
    parser.add_argument("--rounds", type=int, default=Context.max_rounds, help="plans to try (%(default)s)")
    parser.add_argument("--turns", type=int, default=Context.max_turns, help="of planner and coder (%(default)s)")
    parser.add_argument("--no-tests", action="store_true", help="apply without running the project's checks")
    parser.add_argument("--callweave", default="callweave", help="the server's program")
    options = parser.parse_args()
    if not options.project.is_dir():
        parser.error(f"{options.project} is not a folder")
    if not shutil.which(options.callweave):
        parser.error(f"{options.callweave} was not found; install it, or give its path with --callweave")
    if min(options.rounds, options.turns) < 1:
        parser.error("--rounds and --turns must be at least 1")
    return options


async def main(options: argparse.Namespace) -> int:
    async with connect(options.callweave, options.project.resolve(), os.environ) as server:
        models = options.understanding, options.generation
        context = Context(server, *models, options.rounds, options.turns, with_tests=not options.no_tests)
        state = await run(State(options.task, options.kind), context, ask)
    show(f"\n{state.answer}")
    return 0 if state.applied else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(parse())))
