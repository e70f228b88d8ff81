"""Has an agent mend a merged result that fails its checks. The checks then run again."""

from pleach.agents.prompt_text import prompt, sections
from pleach.checking.bisect import culprits_of
from pleach.errors import listed
from pleach.graph.escaping import encodable
from pleach.nodes.agentic.briefing import shared_brief
from pleach.nodes.agentic.coding_agent import agent_for
from pleach.steps.checks import checks_of, failures
from pleach.steps.context import Result, StepContext
from pleach.workspace.git.diffstat import diffstat


async def run(context: StepContext) -> Result:
    failing = failures(checks_of(context.run, context.run.state.check))
    brief = sections(
        ("Failing checks", failing),
        ("What checking partial merges found", _culprits(context)),
        ("Your task", prompt(__file__, "repair")),
    )
    async with context.workspace() as workspace, agent_for(context, workspace, "node") as agent:
        agent.brief(shared_brief(context, agent.window), brief)
        text = await agent.work()
        snapshot = await workspace.freeze(context.commit_message("Repair the merged result"))
    return Result({"text": text, "files": context.changed_files(snapshot)}, snapshot)


def _culprits(context: StepContext) -> str | None:
    if not (found := culprits_of(context.run)) or not found.nodes:
        return None
    state, lines = context.run.state, [f"$ {found.command}", found.text]
    for id in (*found.on_top_of, *found.nodes):
        spans = state.changes_by(state.finished(id))
        files = (file.path for file in diffstat(context.project.objects, spans))
        lines.append(f"- {id} changed {listed(files, most=30)}")
    return encodable("\n".join(lines))
