"""Runs the calls that a role may make, and ends a run that goes in circles."""

import json
from dataclasses import replace

from langchain_core.messages import AIMessage, HumanMessage, ToolCall, ToolMessage
from langgraph.runtime import Runtime
from pydantic import ValidationError

from agent.plans import Plan
from agent.prompts import as_data
from agent.replies import Proposal
from agent.roles import tools_of
from agent.server import Refusal
from agent.state import Context, State, Step, go, stop

MAX_REPEATS = 3


async def router(state: State, runtime: Runtime[Context]) -> Step:
    role = state.speaker
    request = state.conversations[role][-1]
    assert isinstance(request, AIMessage)
    for broken in request.invalid_tool_calls:
        state = state.told(role, ToolMessage("The arguments are not JSON.", tool_call_id=broken["id"], status="error"))

    work: Plan | Proposal | None = None
    for call in request.tool_calls:
        signature = json.dumps([role, call["name"], call["args"]], sort_keys=True)
        state = replace(state, calls=[*state.calls, signature])
        if state.calls.count(signature) >= MAX_REPEATS:
            return stop(state, f"The {role} made the same call of {call['name']} {MAX_REPEATS} times.")
        try:
            if work:
                raise Refusal("Not run: an earlier call ended your turn.")
            result = await dispatch(call, state, runtime.context)
        except (Refusal, ValidationError) as error:
            state = state.told(role, ToolMessage(as_data(error), tool_call_id=call["id"], status="error"))
            continue
        state = state.told(role, ToolMessage(as_data(result), tool_call_id=call["id"]))
        work = None if isinstance(result, str) else result

    if isinstance(work, Plan):
        return hand_over(work, state)
    return go("reviewer", replace(state, proposal=work)) if work else go(role, state)


async def dispatch(call: ToolCall, state: State, context: Context) -> str | Plan | Proposal:
    name, arguments = call["name"], call["args"]
    if (state.speaker, name) == ("planner", Plan.__name__):
        plan = Plan.model_validate(arguments)
        if state.kind not in (None, plan.kind):
            raise Refusal(f"The kind of this task is {state.kind}.")
        return plan
    if name not in tools_of(state.speaker, context):
        raise Refusal(f"The {state.speaker} has no tool called {name}.")
    if name == "propose_patch":
        return await context.server.propose(arguments)
    return await context.server.read(name, arguments)


def hand_over(plan: Plan, state: State) -> Step:
    if any(plan.repeats(earlier) for earlier in state.plans):
        return stop(state, "The planner repeated a plan that had failed.")
    state = state.told("coder", HumanMessage(f"The plan:\n{plan}"))
    return go("coder", replace(state, kind=plan.kind, plans=[*state.plans, plan]))
