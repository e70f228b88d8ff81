import { Handle, type NodeProps, Position } from "@xyflow/react";
import { CircleAlert, SquareTerminal, TriangleAlert } from "lucide-react";
import { memo, use } from "react";
import { useActivity } from "../run/activity";
import { visible } from "../ui/format";
import { StatusIcon } from "../ui/StatusIcon";
import { type Card, SceneContext } from "./scene";

const LONGEST_SUMMARY = 160;

export function NodeCard({ id, isConnectable }: NodeProps) {
  const { cards, selected, onSelect } = use(SceneContext);
  const card = cards.get(id);
  if (!card) return null;
  return (
    <Face
      {...card}
      id={id}
      selected={id === selected}
      editable={isConnectable}
      onSelect={onSelect}
    />
  );
}

interface Props extends Card {
  id: string;
  selected: boolean;
  editable: boolean;
  onSelect(node: string): void;
}

const Face = memo(function Face(props: Props) {
  const { id, summary, status, shell, note, flaw, selected, editable, onSelect } = props;
  const activity = useActivity(id, "activity");
  const text = (status === "running" && activity !== "thinking" && activity) || summary;
  return (
    <>
      <Handle type="target" position={Position.Top} isConnectable={editable} />
      <button
        type="button"
        className="node-card"
        data-node={id}
        data-status={status}
        data-flaw={flaw}
        title={visible(`${id}: ${summary.slice(0, LONGEST_SUMMARY)}`)}
        aria-pressed={selected}
        onClick={() => onSelect(id)}
      >
        <span className="row">
          <strong className="grow clipped">{id}</strong>
          <StatusIcon status={status} />
          {shell && <SquareTerminal className="quiet node-note" />}
          {flaw === "error" && <CircleAlert className="bad" aria-label="has an error" />}
          {flaw === "warning" && <TriangleAlert className="warn" aria-label="has a warning" />}
          {note && <span className="node-note">{note}</span>}
        </span>
        <span className="node-summary">{visible(text.slice(0, LONGEST_SUMMARY))}</span>
      </button>
      <Handle type="source" position={Position.Bottom} isConnectable={editable} />
    </>
  );
});
