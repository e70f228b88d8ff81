import { useVirtualizer } from "@tanstack/react-virtual";
import { useMemo, useRef } from "react";
import { count, visible } from "./format";

const LINE_HEIGHT = 18;
const MOST_LINES_AT_ONCE = 300;

export function Log({ label, text }: { label: string; text: string }) {
  const lines = useMemo(() => text.trimEnd().split("\n"), [text]);
  if (lines.length > MOST_LINES_AT_ONCE) return <LongLog label={label} lines={lines} />;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div className="log" role="log" aria-label={label} tabIndex={0}>
      <pre>{visible(lines.join("\n"))}</pre>
    </div>
  );
}

function LongLog({ label, lines }: { label: string; lines: string[] }) {
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    overscan: 20,
  });
  const shown = rows.getVirtualItems();
  return (
    <div className="long-log">
      <div
        ref={scroller}
        className="log"
        role="log"
        aria-label={label}
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
      >
        <pre style={{ height: rows.getTotalSize(), paddingTop: shown[0]?.start }}>
          {shown.map(({ index }) => (
            <div key={index} data-line={index + 1} style={{ height: LINE_HEIGHT }}>
              {visible(lines[index] ?? "")}
            </div>
          ))}
        </pre>
      </div>
      <div className="row small quiet">
        <span className="grow">{count(lines.length, "line")}</span>
        <button type="button" className="link" onClick={() => rows.scrollToIndex(lines.length - 1)}>
          Go to the end
        </button>
      </div>
    </div>
  );
}
