import type { Run } from "../api/types";
import { NodeLink } from "../run/NodeLink";
import { Notice } from "../ui/Notice";

/** The nodes that break the merged result's check, as partial merges have shown. */
export function Culprits({ run }: { run: Run }) {
  if (!run.culprits) return null;
  const repaired = run.check !== null && run.check !== "failed";
  return (
    <Notice
      tone={repaired ? "quiet" : "warn"}
      cause={repaired ? "The check failed before the repair" : "The merged result fails its check"}
      hint={run.culprits.text}
    >
      <CulpritLinks run={run} />
    </Notice>
  );
}

export function CulpritLinks({ run }: { run: Run }) {
  const { nodes = [], on_top_of = [] } = run.culprits ?? {};
  if (!nodes.length) return null;
  return (
    <span className="row wrap node-links">
      {[...nodes, ...on_top_of].map((node) => (
        <NodeLink key={node} node={node} />
      ))}
    </span>
  );
}
