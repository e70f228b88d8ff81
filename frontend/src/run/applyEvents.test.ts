import { expect, test } from "vitest";
import type { Run } from "../api/types";
import { applyEvents } from "./applyEvents";

const run = {
  seq: 5,
  nodes: { api: { status: "finished" }, audit: { status: "pending" } },
  stages: {},
  children: { "api.1.0": { status: "waiting" } },
  gates: [{ node: "api.1.0" }],
} as unknown as Run;

test("events that the report already reflects are not applied again", () => {
  expect(applyEvents(run, [{ seq: 4, type: "step.started", node: "api" }])).toBe(run);
});

test("later events move their node, and leave the others as they were", () => {
  const next = applyEvents(run, [
    { seq: 6, type: "step.started", node: "audit" },
    { seq: 7, type: "step.finished", node: "audit", outcome: "objected" },
    { seq: 8, type: "step.started", node: "@check" },
  ]);
  expect([next.seq, next.nodes.audit?.status]).toEqual([8, "objecting"]);
  expect(next.nodes.api).toBe(run.nodes.api);
  expect(run.nodes.audit?.status).toBe("pending");
});

test("a parent stays at work while its children move, and an answer closes its gate", () => {
  const next = applyEvents(run, [
    { seq: 6, type: "step.expanded", node: "api" },
    { seq: 7, type: "node.answered", node: "api.1.0" },
    { seq: 8, type: "round.began" },
    { seq: 9, type: "attempt.failed", node: "api.1.0" },
  ]);
  const statuses = [next.nodes.api?.status, next.children["api.1.0"]?.status];
  expect([next.seq, next.gates, statuses]).toEqual([9, [], ["running", "running"]]);
});
