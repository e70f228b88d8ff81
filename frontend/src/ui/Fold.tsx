import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

interface Props {
  summary: ReactNode;
  startOpen?: boolean;
  children: ReactNode;
}

/** Its children are mounted only while it is open, so a closed one costs and fetches nothing. */
export function Fold({ summary, startOpen = false, children }: Props) {
  const [open, setOpen] = useState(startOpen);
  return (
    <div className="fold">
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight className="chevron" />
        {summary}
      </button>
      {open && <div className="fold-body">{children}</div>}
    </div>
  );
}
