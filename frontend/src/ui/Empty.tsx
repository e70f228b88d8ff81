import { LoaderCircle } from "lucide-react";
import type { ReactNode } from "react";
import { Refused } from "./Notice";

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Stands in for what has not arrived, and says why if it will not. */
export function Awaited({ error }: { error: Error | null }) {
  return (
    <div className="empty">
      {error ? (
        <Refused error={error} />
      ) : (
        <span role="status" aria-label="Loading" className="late">
          <LoaderCircle className="spinning" />
        </span>
      )}
    </div>
  );
}
