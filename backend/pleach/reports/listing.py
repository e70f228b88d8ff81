"""Lists a project's runs. It is quick to import, since `pleach runs` needs nothing else."""

from dataclasses import replace

from pleach.engine.events import Usage
from pleach.projects.handle import ProjectHandle
from pleach.reports.counts import tally
from pleach.reports.headlines import Headline, Spent
from pleach.store.run import Run, iso_time

_LONGEST_GOAL = 500


def headlines(handle: ProjectHandle, most: int, query: str = "") -> list[Headline]:
    """Newest first. With a query: the runs of each conversation whose goals or replies have it."""
    runs = handle.runs(most)
    if words := query.casefold().split():
        texts = ((run, _searchable(run).casefold()) for run in runs)
        found = {run.conversation for run, text in texts if all(word in text for word in words)}
        runs = [run for run in runs if run.conversation in found]
    return [replace(each, goal=_cut(each.goal)) for each in map(headline, runs)]


def headline(run: Run) -> Headline:
    counts = tally(run)
    return Headline(
        id=run.id,
        conversation=run.conversation,
        status=run.status(),
        goal=run.request.title,
        started=iso_time(run.records[0].time),
        seconds=round(run.seconds, 3),
        usage=spent(run.state.usage),
        step_count=counts.steps.total(),
        retries=counts.retries.total(),
        interventions=counts.interventions.total(),
        undone=run.state.undone,
        fork_of=run.request.fork_of,
        replaces=run.request.replaces,
    )


def spent(usage: Usage) -> Spent:
    return Spent(usage.tokens, **{name: getattr(usage, name) for name in usage.__struct_fields__})


def _cut(goal: str) -> str:
    return goal if len(goal) <= _LONGEST_GOAL else f"{goal[: _LONGEST_GOAL - 1]}…"


def _searchable(run: Run) -> str:
    replies = (str(run.output(step).get("text", "")) for step in run.state.steps.values())
    return "\n".join([run.id, run.request.title, *run.state.topology.vertex, *replies])
