"""The parts of callweave's JSON replies that the agent acts on."""

from typing import Literal

from pydantic import BaseModel


class Fault(BaseModel):
    file: str
    line: int
    message: str
    is_sure: bool

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Guard(BaseModel):
    text: str


class EntryPoint(BaseModel):
    title: str
    presence: Literal["kept", "moved", "added", "removed"]
    guards_lost: list[Guard]
    guards_gained: list[Guard]
    guards_altered: list[Guard]
    effects_lost: list[str]
    effects_gained: list[str]

    def losses(self) -> list[str]:
        lost = [f"guard {guard.text}" for guard in self.guards_lost] + [f"effect {text}" for text in self.effects_lost]
        removal = [f"{self.title} is {self.presence}"] if self.presence in ("removed", "moved") else []
        altered = [f"{self.title} alters the guard {guard.text}" for guard in self.guards_altered]
        return removal + altered + [f"{self.title} loses the {what}" for what in lost]

    def gains(self) -> list[str]:
        gained = [f"guard {guard.text}" for guard in self.guards_gained]
        gained += [f"effect {text}" for text in self.effects_gained]
        addition = [f"{self.title} is added"] if self.presence == "added" else []
        return addition + [f"{self.title} gains the {what}" for what in gained]


class Rule(BaseModel):
    flow: str
    statement: str
    how: str


class Proposal(BaseModel):
    patch: str
    files: list[str]
    diff: list[str]
    faults: list[Fault]
    entry_points: list[EntryPoint]
    rules: list[Rule]
    notes: list[str]

    def losses(self) -> list[str]:
        return [loss for entry_point in self.entry_points for loss in entry_point.losses()]

    def __str__(self) -> str:
        sections = {
            "Entry points reached": [entry_point.title for entry_point in self.entry_points],
            "Lost": self.losses(),
            "Gained": [gain for entry_point in self.entry_points for gain in entry_point.gains()],
            "Stored rules touched": [f"{rule.flow}: {rule.statement} ({rule.how})" for rule in self.rules],
            "Possible faults": [str(fault) for fault in self.faults],
            "Notes": self.notes,
        }
        lines = [*self.diff, ""]
        for title, items in sections.items():
            lines += [f"{title}:", *(f"  {item}" for item in items)] if items else [f"{title}: none"]
        return "\n".join(lines)


class Run(BaseModel):
    name: str
    passed: bool
    ending: str
    output: str
    remark: str | None = None

    def __str__(self) -> str:
        outcome = "passed" if self.passed else f"failed ({self.ending})"
        return f"The check `{self.name}` {outcome}. {self.remark or ''}".strip()


class Application(BaseModel):
    state: Literal["applied", "applied_already", "rolled_back"]
    files: list[str]
    runs: list[Run]
    notes: list[str]
