"""The only way to the files: show the person a patch, and apply that patch if they agree."""

from dataclasses import replace

from langgraph.runtime import Runtime
from langgraph.types import interrupt

from agent.server import Refusal
from agent.state import Context, State, Step, go, replan, stop


def approval(state: State, runtime: Runtime[Context]) -> Step:
    """LangGraph runs this again when it resumes, so it does nothing but ask."""
    sequel = "The tests will run on it, and it is rolled back if they fail."
    if interrupt(f"{state.proposal}\n\n{sequel if runtime.context.with_tests else 'No tests will run.'}") is True:
        return go("apply", replace(state, was_any_approved=True))
    return stop(state, "You declined the patch.")


async def apply(state: State, runtime: Runtime[Context]) -> Step:
    assert state.proposal
    try:
        outcome = await runtime.context.server.apply(state.proposal.patch, runtime.context.with_tests)
    except Refusal as refusal:
        return stop(state, f"Applying the patch failed: {refusal}")
    if outcome.state != "rolled_back":
        return go("answer", replace(state, applied=outcome))
    failed = [run for run in outcome.runs if not run.passed]
    setback = " ".join(["The patch was applied and rolled back.", *map(str, failed), *outcome.notes])
    return replan(state, setback, "\n".join([*state.proposal.diff, *(run.output for run in failed)]))
