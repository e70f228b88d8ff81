"""Says what has been restored, from a bundle or from a mirror."""

from dataclasses import asdict

from pleach.cli.terminal import print_json, say
from pleach.integrations.bundles.restore import Restored
from pleach.projects.handle import ProjectHandle


def print_restored(handle: ProjectHandle, restored: Restored, as_json: bool) -> None:
    run = handle.run(restored.id)
    if as_json:
        print_json({**asdict(restored), "status": run.status()}, indent=2)
        return
    say((f"Restored run {run.id}", "bold"), f" ({run.status()}).")
    for note in (*restored.notes, *(f"If resumed, it {line}." for line in restored.reach)):
        say(note)
    say(f"`pleach show {run.id}` says where it stands.")
