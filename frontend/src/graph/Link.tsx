import type { Edge, EdgeProps } from "@xyflow/react";
import { use } from "react";
import type { DrawnEdge } from "../api/types";
import { SceneContext } from "./scene";

export type LinkEdge = Edge<{ path: string; kind: DrawnEdge["kind"] }>;

export function Link({ source, target, data }: EdgeProps<LinkEdge>) {
  const { cards, selected } = use(SceneContext);
  const feedsWork = data?.kind === "forward" && cards.get(target)?.status === "running";
  const lit = selected ? selected === source || selected === target : feedsWork;
  return <path className="graph-link" d={data?.path} data-kind={data?.kind} data-lit={lit} />;
}

export function Arrowhead() {
  return (
    <svg className="unseen" aria-hidden>
      <marker
        id="arrowhead"
        viewBox="0 0 8 8"
        refX="7"
        refY="4"
        markerWidth="5"
        markerHeight="5"
        orient="auto"
      >
        <path d="M0,0L8,4L0,8z" />
      </marker>
    </svg>
  );
}
