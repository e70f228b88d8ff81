import "@xyflow/react/base.css";
import "./graph.css";
import { type Node, ReactFlow, ViewportPortal } from "@xyflow/react";
import { useEffect, useMemo, useState } from "react";
import { visible } from "../ui/format";
import { Camera, SMALLEST_ZOOM } from "./Camera";
import { Arrowhead, Link, type LinkEdge } from "./Link";
import { CARD, type Layout, layOut, type Shape, shapeKey } from "./layout";
import { NodeCard } from "./NodeCard";
import { type Scene, SceneContext } from "./scene";

const NODE_TYPES = { card: NodeCard };
const EDGE_TYPES = { link: Link };
/** With more cards, a spinner anywhere on the page costs milliseconds in every frame. */
const MOST_ANIMATED = 60;

interface Props {
  shape: Shape;
  scene: Scene;
  /** With it, an edge can be drawn by dragging from one card to another. */
  onConnect?(source: string, target: string): void;
}

export function GraphCanvas({ shape, scene, onConnect }: Props) {
  const key = useMemo(() => shapeKey(shape), [shape]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the key stands for the shape
  const layout = useMemo(() => layOut(shape), [key]);
  const { nodes, edges } = useMemo(() => elementsOf(layout), [layout]);
  const [moved, setMoved] = useState(false);
  const [distance, setDistance] = useState("near");

  useEffect(() => {
    document.body.classList.toggle("still", nodes.length > MOST_ANIMATED);
    return () => document.body.classList.remove("still");
  }, [nodes]);

  return (
    <section className="canvas" aria-label="Graph" data-distance={distance}>
      <Arrowhead />
      <SceneContext value={scene}>
        <ReactFlow
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          minZoom={SMALLEST_ZOOM}
          maxZoom={1.6}
          nodesDraggable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          nodesConnectable={Boolean(onConnect)}
          zoomOnDoubleClick={false}
          deleteKeyCode={null}
          // Space would otherwise pan, and never reach a card or a button.
          panActivationKeyCode={null}
          onConnect={onConnect && (({ source, target }) => onConnect(source, target))}
          onMove={(byUser, { zoom }) => {
            if (byUser) setMoved(true);
            setDistance(distanceAt(zoom));
          }}
        >
          <ViewportPortal>
            {layout.rows.map((top, index) => (
              <span key={top} className="batch-label" style={{ top: top + CARD.height / 2 }}>
                <span>Batch</span> {index + 1}
              </span>
            ))}
            {layout.edges
              .filter(({ label }) => label)
              .map(({ source, target, kind, label = "", labelAt }) => (
                <span
                  key={`${source} ${target} ${kind}`}
                  className="edge-label clipped"
                  data-kind={kind}
                  title={visible(`${source} to ${target}: ${label}`)}
                  style={{ left: labelAt.x, top: labelAt.y }}
                >
                  {visible(label)}
                </span>
              ))}
          </ViewportPortal>
          <Camera layout={layout} moved={moved} onMoved={setMoved} />
        </ReactFlow>
      </SceneContext>
    </section>
  );
}

function elementsOf(layout: Layout): { nodes: Node[]; edges: LinkEdge[] } {
  return {
    nodes: [...layout.cards].map(([id, position]) => ({
      id,
      position,
      type: "card",
      data: {},
      ...CARD,
      style: { pointerEvents: "all" },
    })),
    edges: layout.edges.map(({ source, target, kind, path, label }) => ({
      id: `${source} ${target} ${kind}`,
      source,
      target,
      type: "link",
      data: { path, kind },
      ariaLabel: `${kind} edge from ${source} to ${target}${label ? `: ${label}` : ""}`,
    })),
  };
}

/** From afar, the style sheet trades a card's summary for a name that can still be read. */
function distanceAt(zoom: number) {
  if (zoom >= 0.72) return "near";
  return zoom >= 0.48 ? "far" : "farthest";
}
