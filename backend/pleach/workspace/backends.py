"""Gives a step the kind of workspace that its run uses."""

from pleach.workspace.interface import Site
from pleach.workspace.isolated import IsolatedWorkspace
from pleach.workspace.overlay import OverlayWorkspace
from pleach.workspace.worktree import WorktreeWorkspace


def isolated_workspace(site: Site) -> IsolatedWorkspace:
    return (OverlayWorkspace if site.backend == "overlay" else WorktreeWorkspace)(site)
