import { expect, test } from "vitest";
import type { Step } from "../api/types";
import { scheduleOf } from "./schedule";

const step = (node: string, started: number, ended: number | null) =>
  ({ node, started, ended }) as Step;

test("the clock stops while nothing runs, and overlapping steps add up", () => {
  const steps = [step("@plan", 100, 110), step("a", 5000, 5004), step("b", 5002, null)];
  const { lanes, load, seconds } = scheduleOf(steps, 5006);
  expect(seconds).toBe(16);
  expect(lanes.get("a")).toMatchObject([{ from: 10, to: 14 }]);
  expect(load.map((stretch) => stretch.steps)).toEqual([1, 1, 2, 1]);
});
