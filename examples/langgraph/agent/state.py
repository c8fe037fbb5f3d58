"""What a run is given, and what its nodes pass on."""

from dataclasses import dataclass, field, replace
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.types import Command

from agent.plans import Kind, Plan
from agent.prompts import as_data
from agent.replies import Application, Proposal
from agent.server import Server

Node = Literal["planner", "coder", "router", "reviewer", "approval", "apply", "answer"]
Role = Literal["planner", "coder"]
Step = Command[Node]


@dataclass(frozen=True)
class Context:
    server: Server
    understanding: BaseChatModel
    generation: BaseChatModel
    max_rounds: int = 3
    max_turns: int = 60
    with_tests: bool = True


@dataclass(frozen=True)
class State:
    task: str
    # The user's choice, or else the first plan's. A later plan cannot change it to escape a check.
    kind: Kind | None = None
    speaker: Role = "planner"
    conversations: dict[Role, list[AnyMessage]] = field(default_factory=dict)
    turns: int = 0
    calls: list[str] = field(default_factory=list)
    plans: list[Plan] = field(default_factory=list)
    proposal: Proposal | None = None
    setbacks: list[str] = field(default_factory=list)
    was_any_approved: bool = False
    applied: Application | None = None
    stop_reason: str = ""
    answer: str = ""

    def told(self, role: Role, *messages: AnyMessage) -> "State":
        conversation = [*self.conversations.get(role, []), *messages]
        return replace(self, conversations=self.conversations | {role: conversation})


def go(node: Node, state: State) -> Step:
    return Command(goto=node, update=state)


def stop(state: State, reason: str) -> Step:
    return go("answer", replace(state, stop_reason=reason))


def replan(state: State, setback: str, details: str = "") -> Step:
    """Ends a round that left the files as they were, and tells both models why."""
    news = HumanMessage("That round failed:\n" + as_data(f"{setback}\n{details}"))
    state = state.told("planner", news).told("coder", news)
    return go("planner", replace(state, proposal=None, setbacks=[*state.setbacks, setback]))
