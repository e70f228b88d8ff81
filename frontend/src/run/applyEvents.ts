import type { NodeStatus, Run, RunEvent } from "../api/types";
import { isStage, reportOf } from "./standing";

/**
 * Brings nodes' statuses up to date without waiting for the server's next report. The run's own
 * status is left for that report, which also says what can be done about it.
 */
export function applyEvents(run: Run, events: RunEvent[]): Run {
  const fresh = events.filter((event) => event.seq > run.seq);
  if (!fresh.length) return run;
  const next = { ...run, nodes: { ...run.nodes }, stages: { ...run.stages } };
  for (const event of fresh) {
    next.seq = event.seq;
    const { node = "" } = event;
    const [report, status] = [reportOf(next, node), statusAfter(event)];
    if (report && status) (isStage(node) ? next.stages : next.nodes)[node] = { ...report, status };
  }
  return next;
}

function statusAfter(event: RunEvent): NodeStatus | undefined {
  switch (event.type) {
    case "step.started":
      return "running";
    case "step.finished":
      return event.outcome === "objected" ? "objecting" : "finished";
    case "step.failed":
      return "failed";
    case "step.suspended":
      return event.status === "waiting" ? "waiting" : "paused";
  }
}
