"""The hosts that a run is asking about, and those that its steps went without."""

from pleach.engine.events import HostContacted
from pleach.reports.schema import HostQuestion
from pleach.store.run import Run


def host_questions(run: Run) -> list[HostQuestion]:
    """The open questions, oldest first. A run that has no more to do has none."""
    if run.state.status in ("finished", "rejected", "cancelled"):
        return []
    return [HostQuestion(each.host, each.port, each.node) for each in run.state.hosts.open.values()]


def unreached_hosts(run: Run) -> list[str]:
    """Each `HOST:PORT` that steps went without, unless the user has refused it or can answer."""
    contacts = run.events(HostContacted)
    reached = {(each.host, each.port): each.allowed for each in contacts if not each.offline}
    reached |= {(each.host, each.port): False for each in run.state.hosts.open.values()}
    known = {*run.state.hosts.refused, *(each.host for each in host_questions(run))}
    return [
        f"{host}:{port}" for (host, port), ok in reached.items() if not ok and host not in known
    ]
