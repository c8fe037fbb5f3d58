"""Reports from the record of the run. No model writes this, so none can claim what did not happen."""

from dataclasses import replace

from agent.state import State


def answer(state: State) -> State:
    if state.applied and state.proposal:
        lines = [f"Applied a patch to {', '.join(state.applied.files)}."]
        lines += [str(run) for run in state.applied.runs] or ["No tests ran."]
        lines += [*state.proposal.losses(), *state.applied.notes, "Nothing was committed."]
        lines += ["", f"The plan ({state.kind}), in the planner's words:", str(state.plans[-1])]
    else:
        # After an approval only callweave knows the state of the files, and its words are in the reasons.
        lines = ["Not done." if state.was_any_approved else "Not done. No patch was applied.", state.stop_reason]
    if state.setbacks:
        lines += ["", *(f"Round {number}: {setback}" for number, setback in enumerate(state.setbacks, 1))]
    return replace(state, answer="\n".join(lines))
