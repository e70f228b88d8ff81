import type { NodeReport, Run } from "../api/types";

// A child's id is its parent's step, a dot and its own name: `each.1.0`, `review.2.draft`.

const upToTheLastDot = (id: string) => id.slice(0, Math.max(id.lastIndexOf("."), 0));

export const isChild = (node: string) => !node.startsWith("@") && node.includes(".");

export const parentStepOf = (node: string) => (isChild(node) ? upToTheLastDot(node) : undefined);

export const parentOf = (node: string) =>
  isChild(node) ? upToTheLastDot(upToTheLastDot(node)) : undefined;

export const ownName = (node: string) => node.slice(node.lastIndexOf(".") + 1);

/** Those of its last step, since each pass of a loop has its own. */
export function childrenOf(run: Run, node: string): [string, NodeReport][] {
  const step = run.steps.findLast((step) => step.node === node)?.id;
  return step ? Object.entries(run.children).filter(([id]) => parentStepOf(id) === step) : [];
}

export interface Tally {
  done: number;
  failed: number;
  total: number;
}

export function tallyOf(children: [string, NodeReport][]): Tally {
  const having = (...statuses: string[]) =>
    children.filter(([, { status }]) => statuses.includes(status)).length;
  return { done: having("finished", "skipped"), failed: having("failed"), total: children.length };
}
