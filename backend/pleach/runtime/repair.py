"""Has an agent mend a merged result that fails its checks. The checks then run again."""

from pleach.agents.wording import prompt, sections
from pleach.nodes.briefing import shared_brief
from pleach.nodes.checks import checks_of, failures
from pleach.nodes.coder import agent_for
from pleach.nodes.context import Result, StepContext


async def run(context: StepContext) -> Result:
    failing = failures(checks_of(context.run, context.run.state.check))
    brief = sections(("Failing checks", failing), ("Your task", prompt(__file__, "repair")))
    async with context.workspace() as workspace, agent_for(context, workspace, "node") as agent:
        agent.brief(shared_brief(context), brief)
        text = await agent.work()
        snapshot = await workspace.freeze(context.commit_message("Repair the merged result"))
    return Result({"text": text, "files": context.changed_files(snapshot)}, snapshot)
