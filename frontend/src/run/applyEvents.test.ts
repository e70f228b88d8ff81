import { expect, test } from "vitest";
import type { Run } from "../api/types";
import { applyEvents } from "./applyEvents";

const run = {
  seq: 5,
  nodes: { api: { status: "finished" }, audit: { status: "pending" } },
  stages: {},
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
