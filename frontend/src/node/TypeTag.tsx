import { iconOf } from "../plan/nodeTypes";

export function TypeTag({ type }: { type: string }) {
  const Icon = iconOf(type);
  return (
    <span className="type-tag">
      <Icon />
      {type}
    </span>
  );
}
