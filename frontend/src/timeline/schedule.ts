import type { Step } from "../api/types";

export interface Bar {
  step: Step;
  from: number;
  to: number;
}

export interface Schedule {
  /** By node, in the order in which they first started. */
  lanes: Map<string, Bar[]>;
  /** How many steps were running, for each stretch of time. */
  load: { from: number; to: number; steps: number }[];
  peak: number;
  seconds: number;
}

/**
 * Places steps on a clock that stops while nothing runs. A plan that waited overnight for its
 * approval would otherwise squeeze all the work into a pixel.
 */
export function scheduleOf(steps: Step[], now: number): Schedule {
  const lanes = new Map<string, Bar[]>();
  let idle = 0;
  let busyUntil = 0;
  for (const step of steps.toSorted((a, b) => a.started - b.started)) {
    const ended = Math.max(step.ended ?? now, step.started);
    idle += Math.max(step.started - busyUntil, 0);
    busyUntil = Math.max(busyUntil, ended);
    const bar = { step, from: step.started - idle, to: ended - idle };
    lanes.set(step.node, [...(lanes.get(step.node) ?? []), bar]);
  }
  const load = loadOf([...lanes.values()].flat());
  const peak = Math.max(1, ...load.map((stretch) => stretch.steps));
  return { lanes, load, peak, seconds: busyUntil - idle };
}

function loadOf(bars: Bar[]): Schedule["load"] {
  const changes = bars
    .flatMap(({ from, to }) => [
      { at: from, by: 1 },
      { at: to, by: -1 },
    ])
    .sort((a, b) => a.at - b.at);
  let steps = 0;
  return changes.flatMap(({ at, by }, index) => {
    steps += by;
    const to = changes[index + 1]?.at ?? at;
    return to > at ? [{ from: at, to, steps }] : [];
  });
}

const INTERVALS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MOST_TICKS = 7;

export function ticksOf(seconds: number): number[] {
  const least = seconds / MOST_TICKS;
  const interval = INTERVALS.find((size) => size >= least) ?? Math.ceil(least / 3600) * 3600;
  return Array.from({ length: Math.ceil((seconds * 0.95) / interval) }, (_, n) => n * interval);
}
