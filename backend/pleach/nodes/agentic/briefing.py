"""What every agent in a run is told. It is the same for all, so that they share a cached prefix."""

from base64 import b64decode

from pydantic_ai.messages import BinaryContent, UserContent

from pleach.agents.prompt_text import sections
from pleach.engine.steps import Stage, stage_of
from pleach.graph.schema.nodes import TaskNode
from pleach.graph.schema.workflow import Graph
from pleach.nodes.agentic.instructions import project_instructions
from pleach.steps.context import StepContext
from pleach.store.request import Exchange


def shared_brief(context: StepContext, window: int | None) -> list[UserContent]:
    graph, request = context.graph, context.request
    # A serial run's one task is its goal, and saying so three times would only confuse.
    alone = [node.summary for node in graph.nodes] == [request.goal]
    aims = sections(
        ("Goal", None if alone else request.goal),
        ("Input", None if context.frame.text == request.goal else context.frame.text),
        ("Plan", None if alone else _outline(graph)),
    )
    return [*background(context, window), aims]


def background(context: StepContext, window: int | None) -> list[UserContent]:
    """The instructions, history and attachments, which are known before there is a plan."""
    request = context.request
    parts: list[UserContent] = [
        sections(
            ("The project's AGENTS.md", project_instructions(context, window)),
            ("Earlier in this conversation", request.earlier or _in_words(request.history)),
        ),
        memories(context),
    ]
    for attachment in request.attachments:
        content, title = context.run.blobs.get(attachment.blob), f"Attached: {attachment.name}"
        if attachment.media_type:
            parts += [
                f"# {title}",
                BinaryContent(b64decode(content), media_type=attachment.media_type),
            ]
        else:
            parts.append(sections((title, context.redact(content))))
    return parts


def memories(context: StepContext) -> str:
    """Similar earlier runs, but not for an agent that judges: it goes by the work alone."""
    match context.node:
        case None:
            works = stage_of(context.step.node) != Stage.REVIEW
        case TaskNode(feedback=feedback):
            works = not feedback
        case node:
            works = node.type == "agent"
    return sections(("Similar earlier runs", context.request.memories)) if works else ""


def _in_words(history: tuple[Exchange, ...]) -> str:
    return "\n\n".join(
        f"## The user said\n{each.asked}\n\n## The answer was\n{each.answered}" for each in history
    )


def _outline(graph: Graph) -> str:
    parents: dict[str, list[str]] = {}
    for route in graph.routes():
        parents.setdefault(route.target, []).append(route.source)
    lines = []
    for node in graph.nodes:
        notes = [f"after {', '.join(parents[node.id])}"] if node.id in parents else []
        if isinstance(node, TaskNode) and node.files:
            notes.append(f"writes {', '.join(node.files)}")
        label = f"{node.id} ({'; '.join(notes)})" if notes else node.id
        lines.append(f"- {label}: {node.summary.strip()}".replace("\n", "\n  "))
    return "\n".join(lines)
