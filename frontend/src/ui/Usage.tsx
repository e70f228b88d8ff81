import type { Schemas } from "../api/types";
import { cost, count, duration, tokens } from "./format";

export function Usage({ usage, seconds }: { usage: Schemas["Spent"]; seconds: number }) {
  const breakdown = [
    count(usage.requests, "request"),
    `${tokens(usage.input_tokens)} in`,
    `${tokens(usage.cached_tokens)} cached`,
    `${tokens(usage.output_tokens)} out`,
  ];
  const parts = [duration(seconds), usage.tokens > 0 && tokens(usage.tokens), cost(usage)];
  return (
    <span className="usage" title={breakdown.join(", ")}>
      {parts.filter(Boolean).join(" · ")}
    </span>
  );
}
