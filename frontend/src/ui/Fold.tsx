import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";

interface Props {
  summary: ReactNode;
  startOpen?: boolean;
  /** It opens whenever this is a new object. */
  openFor?: object;
  children: ReactNode;
}

/** Its children are mounted only while it is open, so a closed one costs and fetches nothing. */
export function Fold({ summary, startOpen = false, openFor, children }: Props) {
  const [open, setOpen] = useState(startOpen);
  useEffect(() => {
    if (openFor) setOpen(true);
  }, [openFor]);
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
