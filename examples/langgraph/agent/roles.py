"""The planner and the coder. Each has its own model, tools and conversation."""

from dataclasses import replace

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.runtime import Runtime

from agent import prompts
from agent.plans import Plan
from agent.state import Context, Role, State, Step, go, replan, stop

READING = ["get_repo_map", "search", "get_symbol", "detect_entry_points", "trace_call_tree", "get_impact"]


def tools_of(role: Role, context: Context) -> list[str]:
    """No role has apply_patch, which also undoes."""
    if role == "coder":
        return [*READING, "propose_patch"]
    return [*READING, "get_deep_context", *(["run_checks"] if context.with_tests else [])]


async def planner(state: State, runtime: Runtime[Context]) -> Step:
    if len(state.setbacks) >= runtime.context.max_rounds:
        return stop(state, f"The limit on rounds, {runtime.context.max_rounds}, was reached.")
    return await speak("planner", prompts.for_planner(state.kind), state, runtime.context)


async def coder(state: State, runtime: Runtime[Context]) -> Step:
    return await speak("coder", prompts.for_coder(state.plans[-1].kind), state, runtime.context)


async def speak(role: Role, instructions: str, state: State, context: Context) -> Step:
    if state.turns >= context.max_turns:
        return stop(state, f"The limit on turns, {context.max_turns}, was reached.")
    tools = [context.server.describe(name) for name in tools_of(role, context)]
    model = (
        context.understanding.bind_tools([*tools, Plan]) if role == "planner" else context.generation.bind_tools(tools)
    )
    opening = [SystemMessage(instructions), HumanMessage(f"Task: {state.task}")]
    reply: AIMessage = await model.ainvoke([*opening, *state.conversations.get(role, [])])
    state = replace(state.told(role, reply), speaker=role, turns=state.turns + 1)
    if reply.tool_calls or reply.invalid_tool_calls:
        return go("router", state)
    if role == "coder":
        return replan(state, f"The coder wrote no patch. Its words, unchecked: {reply.text}")
    return stop(state, f"The planner made no plan. Its words, unchecked: {reply.text}")
