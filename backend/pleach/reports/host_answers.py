"""A run's questions about hosts as a person sees them, and where a yes is kept."""

from dataclasses import replace

from pleach.config.options import Options
from pleach.engine.events import HostContacted, HostDecision
from pleach.errors import InputError, listed
from pleach.projects.handle import ProjectHandle
from pleach.reports.schema import HostQuestion
from pleach.settings.config_edits import remember_grants
from pleach.settings.sources import merged
from pleach.store.run import Run


def host_questions(run: Run) -> list[HostQuestion]:
    """The open questions, oldest first. A run that has no more to do has none."""
    if run.state.status in ("finished", "rejected", "cancelled"):
        return []
    return [HostQuestion(each.host, each.port, each.node) for each in run.state.hosts.open.values()]


def unreached_hosts(run: Run) -> list[str]:
    """Each `HOST:PORT` that steps went without, unless the user has refused it or can answer."""
    contacts = (each.event for each in run.records if isinstance(each.event, HostContacted))
    reached = {(each.host, each.port): each.allowed for each in contacts if not each.offline}
    reached |= {(each.host, each.port): False for each in run.state.hosts.open.values()}
    known = {*run.state.hosts.refused, *(each.host for each in host_questions(run))}
    return [
        f"{host}:{port}" for (host, port), ok in reached.items() if not ok and host not in known
    ]


def require_host_question(run: Run, host: str) -> None:
    if host not in (asked := [each.host for each in host_questions(run)]):
        hint = (
            f"it asks about {listed(asked)}" if asked else "it has had its answer, or never asked"
        )
        raise InputError(f"run {run.id} has no open question about `{host}`", hint)


def with_approval(
    handle: ProjectHandle, options: Options, host: str, decision: HostDecision
) -> Options:
    """The options that let this run reach the host. A yes for later runs too is saved."""
    grant = {"approved_hosts": [host]}
    if decision in ("project", "always"):
        remember_grants(handle.root if decision == "project" else None, grant)
    if decision == "refuse":
        return options
    return replace(options, settings=merged(options.settings, {"sandbox": grant}))
