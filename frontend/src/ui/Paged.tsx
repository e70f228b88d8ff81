import { type ReactNode, useState } from "react";

interface Props<Item> {
  items: Item[];
  size?: number;
  children(shown: Item[]): ReactNode;
}

/** The start of a list that may have thousands of items, and a way to the rest. */
export function Paged<Item>({ items, size = 50, children }: Props<Item>) {
  const [most, setMost] = useState(size);
  const left = items.length - most;
  return (
    <>
      {children(items.slice(0, most))}
      {left > 0 && (
        <button type="button" className="link small more" onClick={() => setMost(most * 4)}>
          Show {Math.min(left, most * 3).toLocaleString("en")} more
          {left > most * 3 && ` of ${left.toLocaleString("en")}`}
        </button>
      )}
    </>
  );
}
