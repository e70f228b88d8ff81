"""Runs the scheduler with made-up results, finishing steps in a seeded order."""

import copy
import random
from dataclasses import replace
from itertools import accumulate

from msgspec import structs

from pleach.engine import events as e
from pleach.engine.expansion import outermost
from pleach.engine.fold import apply
from pleach.engine.scheduler import decide
from pleach.engine.staleness import after_changing, after_following_up
from pleach.engine.state import RunState
from pleach.graph.compiler.compile import compile_graph
from pleach.graph.diagnostics import InvalidGraph, Source
from pleach.graph.schema.nodes import TaskNode
from pleach.graph.schema.workflow import Graph
from pleach.graph.topology import Topology, Vertex
from tests.rig.user import task


class Simulation:
    """`results` maps a step to "fail", "object", "check fails", or the targets it does not take."""

    def __init__(self, graph, results=None, *, jobs=4, seed=0, crashes=0.0, slow=None):
        self.compiled = compile_graph(Source(graph))
        self.results = dict(results or {})
        self.random, self.crashes, self.slow = random.Random(seed), crashes, slow
        policy = e.Policy(jobs=jobs, isolated=True, publish="files")
        self.events = [e.RunCreated("", policy, None, e.Proposal("", self.compiled.topology, True))]
        self.state = RunState(self.events[0])
        self.widest = 0
        self.cancelled = set()

    def run(self):
        while self.state.status == "running":
            assert len(self.events) < 20_000, "the run does not end"
            if self.random.random() < self.crashes:
                self.log(e.RunResumed("", self.state.policy))
            elif command := decide(self.state):
                self.log(command)
            else:
                running = sorted(self.state.running - {self.slow}) or [self.slow]
                self.log(self.result(self.state.steps[self.random.choice(running)]))
        return self

    def advance(self, moves):
        for _ in range(moves):
            if command := decide(self.state):
                self.log(command)
            elif self.state.running:
                step = self.random.choice(sorted(self.state.running))
                self.log(self.result(self.state.steps[step]))

    def meddle(self):
        """Pauses, retries or follows up some node, as the owner of a run does for a person."""
        state = self.state
        node = state.nodes[self.random.choice(state.topology.nodes).id]
        if not node.settled:
            stopped, events = [node.next_step], [e.PauseRequested(node.id)]
        elif node.status == "finished" and self.random.random() < 0.5:
            events = [after_following_up(state, node.id)]
        else:
            events = [after_changing(state, [node.id])]
        if node.settled:
            stopped = [*events[0].stale, *(id for id in state.running if id.startswith("@"))]
        for id in sorted(state.running.intersection(stopped)):
            self.log(e.StepYielded(state.steps[id].node, id))
        self.log(events[0])

    def cancel(self):
        """Cancels some node that is at work, if one is."""
        state = self.state
        at_work = (state.steps[id] for id in sorted(state.running))
        steps = [s for s in at_work if s.node in state.topology.vertex and not s.expansion]
        for step in self.random.sample(steps, min(len(steps), 1)):
            self.log(e.StepYielded(step.node, step.id))
            self.log(e.StepFailed(step.node, step.id, e.CANCELLED, cancelled=True))
            self.cancelled.add(step.node)

    def retry(self, id):
        """As for a person who names one stuck node, or one failed child, of a stopped run."""
        self.cancelled.discard(id)
        self.log(e.NodeRetried(outermost(id), child=id if self.state.nodes[id].lost else None))
        self.log(e.RunResumed("", self.state.policy, in_part=True))
        return self.run()

    def resume(self):
        self.log(e.RunResumed("", self.state.policy))
        return self.run()

    def log(self, event):
        if isinstance(event, e.StepStarted) and event.step in self.state.steps:
            assert not self.state.steps[event.step].done, "a finished step ran again"
        if isinstance(event, e.StepStarted):
            assert event.node not in self.cancelled, "a cancelled node came back"
        self.events.append(event)
        apply(self.state, event)
        vertex = self.state.topology.vertex
        at_work = [vertex.get(self.state.steps[id].node) for id in self.state.running]
        assert sum(bool(each and each.resources) for each in at_work) <= 1
        self.widest = max(self.widest, len(self.state.running))

    def result(self, step):
        graph, node = self.definition(step.node)
        prefix, name = step.node[: step.node.rfind(".") + 1], step.node.rpartition(".")[2]
        routes = [
            replace(route, target=prefix + route.target if route.target != "abort" else "abort")
            for route in graph.routes_from.get(name, ())
        ]
        result, kind = self.results.get(step.id.removeprefix(prefix)), node and node.type
        if result == "object" and not getattr(node, "feedback", None):
            result = None  # It was drawn for an outer node of the same name.
        if kind in ("map", "subworkflow") and not step.expansion:
            return self.expansion(step, node)
        if kind == "agent" and (grown := self.growth(step, node)):
            return grown
        lost = kind == "merge" and self.state.frontier.losses(step.node)
        if (lost and len(self.state.frontier.arrivals(step.node)) < 1) or (
            step.expansion and self.state.failed_children(step.expansion) and kind == "subworkflow"
        ):
            result = "fail"
        if result == "fail":
            handlers = tuple(route.target for route in routes if route.on == "error")
            return e.StepFailed(step.node, step.id, e.Problem("made up"), handlers=handlers)
        declined = {prefix + id for id in result} if isinstance(result, set) else set()
        taken = {
            route.target
            for route in routes
            if route.certain or (route.on == "success" and route.target not in declined)
        }
        outcome = {"object": "objected", "check fails": "failed"}.get(str(result))
        not_taken = tuple({route.target for route in routes} - taken)
        return e.StepFinished(step.node, step.id, outcome=outcome, not_taken=not_taken)

    def definition(self, id):
        """The graph that a node is in, and the node."""
        first, *inner = id.split(".")[::2]
        graph, node = self.compiled.graph, self.compiled.graph.node.get(first)
        for name in inner:
            if node.type == "agent":
                return Graph(), TaskNode()
            graph, node = (
                (graph, node.node) if node.type == "map" else (node.graph, node.graph.node[name])
            )
        return graph, node

    def expansion(self, step, node):
        if node.type == "subworkflow":
            inner = compile_graph(Source(node.workflow)).topology
            return e.StepExpanded(step.node, step.id, inner, "")
        each = Topology((Vertex("", 1, entry=True),))
        return e.StepExpanded(step.node, step.id, each, "", len(node.over), node.max_concurrency)

    def growth(self, step, node):
        """An agent expands once for each digit of its prompt, by that many children."""
        had = len(step.expansion.children.nodes) if step.expansion else 0
        size = next((total for total in accumulate(map(int, node.prompt)) if total > had), None)
        if size is None:
            return None
        chance = random.Random(step.id)
        nodes = [
            task(str(n), *(str(before) for before in range(n) if chance.random() < 0.3))
            for n in range(size)
        ]
        shape = compile_graph(Source({"nodes": nodes})).topology
        children = tuple(structs.replace(vertex, tolerated=True) for vertex in shape.nodes)
        return e.StepExpanded(step.node, step.id, Topology(children, shape.links), "")

    def replayed(self):
        other = copy.copy(self)
        other.state = RunState(self.events[0])
        for event in self.events[1:]:
            apply(other.state, event)
        return other

    def started(self):
        starts = (event for event in self.events if isinstance(event, e.StepStarted))
        return [event.step for event in starts if not event.node.startswith("@")]

    def joins(self):
        steps = self.state.steps.values()
        return sorted(step.parents for step in steps if step.node.startswith("@join"))

    def outcome(self):
        state = self.state
        return {
            "status": state.status,
            "nodes": {id: node.status for id, node in state.nodes.items()},
            "steps": {
                id: (s.parents, s.source, s.feedback, s.round, s.chain)
                for id, s in state.steps.items()
            },
            "joins": self.joins(),
            "patch order": [step.id for step in state.history(state.heads)],
        }


def random_graph(chance, failures=True):
    """A valid graph with branches, loops, reviewers and error edges, and results for its steps."""
    ids = [f"n{index}" for index in range(chance.randint(2, 12))]
    nodes = [
        task(id, *chance.sample(ids[:index], min(index, chance.choice([0, 1, 1, 1, 2, 3]))))
        for index, id in enumerate(ids)
    ]
    chance.shuffle(nodes)
    graph = {"nodes": nodes, "edges": []}
    for _ in range(chance.randint(0, 14)):
        changed = copy.deepcopy(graph)
        earlier, later = (ids[index] for index in sorted(chance.sample(range(len(ids)), 2)))
        node = {node["id"]: node for node in changed["nodes"]}
        match chance.choice(["feedback"] * 3 + ["loop", "loop", "branch", "error", "exhausted"]):
            case "feedback":
                node[later]["feedback"] = {"to": earlier, "max_rounds": chance.randint(1, 3)}
            case "loop":
                changed["edges"].append({"from": later, "to": earlier, "when": "true"})
                node[earlier]["max_iterations"] = chance.randint(1, 4)
            case "branch":
                changed["edges"].append({"from": earlier, "to": later, "when": "true"})
            case "error":
                node[earlier]["on_error"] = later
            case "exhausted":
                node[earlier]["on_exhausted"] = later
        try:
            compile_graph(Source(changed))
            graph = changed
        except InvalidGraph:
            pass

    results = {}
    for node in graph["nodes"]:
        for number in range(1, 40):
            step, draw = f"{node['id']}.{number}", chance.random()
            if failures and draw < 0.03:
                results[step] = "fail"
            elif "feedback" in node and draw < 0.5:
                results[step] = "object"
            else:
                results[step] = {id for id in ids if chance.random() < 0.5}
    return graph, results


def random_workflow(chance, failures=True, depth=0):
    """Such a graph with merges, children of each kind and a resource, perhaps in lockstep."""
    graph, results = random_graph(chance, failures)
    for node in graph["nodes"]:
        kinds = [
            {"type": "merge", "success_threshold": 1},
            {"type": "function", "handler": "a:b", "resources": "gpu"},
            {
                "type": "map",
                "over": [0] * chance.randint(0, 3),
                "node": task(""),
                "max_concurrency": 2,
            },
        ]
        if "feedback" in node or chance.random() < 0.5:
            continue
        if depth < 2 and chance.random() < 0.2:
            inner = random_workflow(chance, failures, depth + 1)[0]
            for each in inner["nodes"]:  # Or loops within loops make it very long.
                each |= {"max_iterations": 2} if each.get("max_iterations", 9) > 2 else {}
            kinds = [{"type": "subworkflow", "workflow": inner}]
        del node["task"]
        node |= chance.choice(kinds)
    apart = random.Random(repr(graph))
    for node in graph["nodes"]:
        if "task" in node and "feedback" not in node and apart.random() < 0.2:
            del node["task"]
            rounds = "".join(apart.choices("123", k=apart.randint(1, 3)))
            node |= {"type": "agent", "grow": True, "prompt": rounds}
    steps = [f"{name}.1" for name in (*(node["id"] for node in graph["nodes"]), 0, 1)]
    results |= {step: "fail" for step in steps if failures and chance.random() < 0.1}
    return graph | {"schedule": chance.choice(["eager", "lockstep"])}, results
