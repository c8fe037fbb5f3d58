"""Joins the nodes, and runs them to an answer."""

from collections.abc import Callable
from dataclasses import replace

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from agent.answer import answer
from agent.approval import apply, approval
from agent.plans import Plan
from agent.replies import Application, Proposal
from agent.reviewer import reviewer
from agent.roles import coder, planner
from agent.router import router
from agent.state import Context, State


def build() -> CompiledStateGraph[State, Context, State, State]:
    """Each node names the next one itself."""
    graph = StateGraph(State, Context)
    graph.add_node(planner).add_node(coder).add_node(router).add_node(reviewer)
    graph.add_node(approval).add_node(apply).add_node(answer)
    graph.add_edge(START, "planner")
    serializer = JsonPlusSerializer(allowed_msgpack_modules=[State, Plan, Proposal, Application])
    return graph.compile(InMemorySaver(serde=serializer))


async def run(state: State, context: Context, approve: Callable[[str], bool]) -> State:
    graph = build()
    # High enough that the agent's own limits, which give an answer, always come first.
    config: RunnableConfig = {"configurable": {"thread_id": "run"}, "recursion_limit": 5 * context.max_turns + 5}
    try:
        await graph.ainvoke(state, config, context=context)
        while interrupts := graph.get_state(config).interrupts:
            decision = {interrupts[0].id: approve(interrupts[0].value)}
            await graph.ainvoke(Command(resume=decision), config, context=context)
    except Exception as error:
        last = graph.get_state(config)
        state, cause = State(**last.values), f"{type(error).__name__}: {error}"
        if "apply" in last.next:
            return replace(state, answer=f"The patch may or may not be applied: look at the files.\n{cause}")
        return answer(replace(state, stop_reason=cause))
    return State(**graph.get_state(config).values)
