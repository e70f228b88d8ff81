import { useState } from "react";
import type { Schemas } from "../api/types";
import { cost, count, duration, tokens } from "./format";
import { useNow } from "./useNow";

interface Props {
  usage: Schemas["Spent"];
  seconds: number;
  /** The time keeps counting between reports. */
  running?: boolean;
}

export function Usage({ usage, seconds, running }: Props) {
  const breakdown = [
    count(usage.requests, "request"),
    `${tokens(usage.input_tokens)} in`,
    `${tokens(usage.cached_tokens)} cached`,
    `${tokens(usage.output_tokens)} out`,
  ];
  return (
    <span className="usage" title={breakdown.join(", ")}>
      {running ? <Stopwatch key={seconds} from={seconds} /> : duration(seconds)}
      {usage.tokens > 0 && ` · ${tokens(usage.tokens)}`}
      {cost(usage) && ` · ${cost(usage)}`}
    </span>
  );
}

function Stopwatch({ from }: { from: number }) {
  const now = useNow(true);
  const [mounted] = useState(now);
  return duration(from + now - mounted);
}
