"""Works out what must be done again when a person changes a node, or follows one up."""

from collections.abc import Iterable

from pleach.engine.events import NodesReopened
from pleach.engine.expansion import outermost
from pleach.engine.state import RunState
from pleach.engine.steps import Stage, Step


def after_changing(state: RunState, changed: Iterable[str]) -> NodesReopened:
    """The nodes' steps go stale, with every step descended from them, through feedback too."""
    nodes, steps = _spread(state, set(map(outermost, changed)), kept=set())
    return NodesReopened(_declared(state, nodes), state.in_order(steps))


def after_following_up(state: RunState, id: str, last: Step | None = None) -> NodesReopened:
    """The node goes on from its last step, or from `last`. What came after that goes stale."""
    own = state.nodes[id].steps
    last = last or own[-1]
    kept = {step.id for step in state.history([last.id])}
    dropped = {step.id for step in own[last.number :] if not step.stale}
    nodes, steps = _spread(state, state.topology.downstream(id) - {id}, kept | dropped)
    steps |= dropped
    # A loop, a map and a subworkflow are done again only as a whole.
    if id in nodes or state.topology.vertex[id].loops or outermost(id) != id:
        return after_changing(state, [id])
    if dropped:  # These descend from what is dropped, with no node between.
        steps |= {step.id for step in state.amendments if step.id not in kept}
    return NodesReopened(_declared(state, nodes), state.in_order(steps), node=id)


def _spread(state: RunState, nodes: set[str], kept: set[str]) -> tuple[set[str], set[str]]:
    topology = state.topology
    live = [step for step in state.steps.values() if not step.stale and step.id not in kept]
    while True:
        steps: set[str] = set()
        for step in live:  # In the order that they started, so parents come first.
            descends = not steps.isdisjoint(step.parents)
            if outermost(step.node) in nodes or (
                descends
                and (step.node in topology.vertex or step.node == Stage.REPAIR or step.amends)
            ):
                steps.add(step.id)
        reached = {outermost(state.steps[id].node) for id in steps} & topology.vertex.keys()
        reached |= {v.id for v in topology.nodes if state.nodes[v.id].carried & steps}
        loops = {head for id in nodes for head in topology.vertex[id].loops}
        reached |= {id for head in loops for id in topology.loop_bodies[head]}
        wider = topology.downstream(*nodes, *reached)
        if wider == nodes:
            return nodes, steps
        nodes = wider


def _declared(state: RunState, nodes: set[str]) -> tuple[str, ...]:
    return tuple(vertex.id for vertex in state.topology.nodes if vertex.id in nodes)
