import type { NodeReport, Publication, Run } from "../api/types";
import type { Definition, PlanNode } from "../plan/definition";

export const isPublished = (run: Run) => run.publication !== null && !run.undone;

export const publicationOf = (run: Run) =>
  isPublished(run) ? (run.publication as unknown as Publication) : null;

/** Nothing can make it go on. */
export const isDropped = (run: Run) => run.status === "rejected" || run.status === "cancelled";

export const hasEnded = (run: Run) => isDropped(run) || ["finished", "failed"].includes(run.status);

export const isStage = (node: string) => node.startsWith("@");

export function reportOf(run: Run, node: string): NodeReport | undefined {
  const reports = isStage(node) ? run.stages : run.nodes;
  return Object.hasOwn(reports, node) ? reports[node] : undefined;
}

export function definitionOf(run: Run, node: string): PlanNode | undefined {
  return (run.graph?.definition as Definition | undefined)?.nodes.find(({ id }) => id === node);
}

const STAGES: Record<string, string> = {
  "@baseline": "Trying the project's tests",
  "@partition": "Choosing a mode",
  "@plan": "Planning",
  "@join": "Joining branches",
  "@check": "Checking the result",
  "@repair": "Repairing the result",
  "@review": "Reviewing the result",
  "@publish": "Publishing",
};

export const describeStage = (node: string) => STAGES[node.split("-")[0] ?? ""];
