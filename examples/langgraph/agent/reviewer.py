"""Judges a patch before the person sees it: first by callweave's findings, which no model can overrule."""

from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.runtime import Runtime
from pydantic import BaseModel, ValidationError

from agent import prompts
from agent.plans import OUTLINES
from agent.state import Context, State, Step, go, replan


class Verdict(BaseModel):
    """Says whether the patch should go to the user."""

    reason: str
    accept: bool


async def reviewer(state: State, runtime: Runtime[Context]) -> Step:
    proposal, plan = state.proposal, state.plans[-1]
    assert proposal
    if faults := [str(fault) for fault in proposal.faults if fault.is_sure]:
        return replan(state, f"The patch had faults: {'; '.join(faults)}", str(proposal))
    if proposal.losses() and not OUTLINES[plan.kind].may_lose_behaviour:
        return replan(state, f"The patch changed behaviour: {'; '.join(proposal.losses())}", str(proposal))

    question = f"Task: {state.task}\n\nPlan:\n{prompts.as_data(plan)}\n\nPatch:\n{prompts.as_data(proposal)}"
    model = runtime.context.understanding.bind_tools([Verdict])
    reply = await model.ainvoke([SystemMessage(prompts.for_reviewer(plan.kind)), HumanMessage(question)])
    try:
        verdict = Verdict.model_validate(reply.tool_calls[0]["args"])
    except (IndexError, ValidationError):
        return replan(state, f"The reviewer gave no verdict. Its words: {reply.text}", str(proposal))
    if not verdict.accept:
        return replan(state, f"The reviewer rejected the patch: {verdict.reason}", str(proposal))
    return go("approval", state)
