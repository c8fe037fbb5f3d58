"""How each kind of task is planned, written and judged."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

Kind = Literal["bug_fix", "refactoring", "feature"]


class Plan(BaseModel):
    """Hands the change to the coder, who has not seen what you read."""

    kind: Kind
    steps: list[str] = Field(min_length=1, description="Each names a file or function, and what changes there.")

    def repeats(self, other: "Plan") -> bool:
        return " ".join(self.steps).casefold().split() == " ".join(other.steps).casefold().split()

    def __str__(self) -> str:
        return "\n".join(f"{number}. {step}" for number, step in enumerate(self.steps, 1))


@dataclass(frozen=True)
class Outline:
    study: str
    goal: str
    may_lose_behaviour: bool


OUTLINES: dict[Kind, Outline] = {
    "bug_fix": Outline(
        study="Give the symptom to get_deep_context, and see which tests fail with run_checks. Follow the flow with "
        "trace_call_tree to the line that breaks the rule. Ask get_impact who else relies on that line.",
        goal="The smallest change that removes the cause. Add a test if none shows the bug, and weaken none.",
        may_lose_behaviour=True,
    ),
    "refactoring": Outline(
        study="Read the code and its callers with get_symbol, and find the flows that reach it with get_impact. "
        "Note their guards and effects with trace_call_tree. Plan a step for every caller that must change.",
        goal="The same behaviour in a better shape. Every entry point, guard and effect stays. "
        "A guard may move, but its condition keeps its wording.",
        may_lose_behaviour=False,
    ),
    "feature": Outline(
        study="Get your bearings with get_repo_map. Find the most similar flow with detect_entry_points, and see "
        "with trace_call_tree how it is wired and guarded. Ask get_impact about the code and tables you will share.",
        goal="The new behaviour and its tests, in the project's style, guarded as similar flows are.",
        may_lose_behaviour=True,
    ),
}
