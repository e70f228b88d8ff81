import "./verdict.css";
import { useQuery } from "@tanstack/react-query";
import { CircleCheck, CircleX, Info, TriangleAlert } from "lucide-react";
import { type Attempt, verdictQuery } from "../api/queries";
import type { Run, Schemas } from "../api/types";
import { Awaited } from "../ui/Empty";
import { Fold } from "../ui/Fold";
import { visible } from "../ui/format";
import { Sentence } from "../ui/Notice";
import { Findings, UntestedLines } from "./Findings";

type Verdict = Schemas["Verdict"];
type VerdictPart = Schemas["VerdictPart"];

const LOOKS = {
  good: [CircleCheck, "good"],
  quiet: [Info, "note"],
  warn: [TriangleAlert, "warning"],
  bad: [CircleX, "fault"],
} as const;

export const faultsOf = (verdict: Verdict | null) =>
  verdict?.parts.filter(({ tone }) => tone === "bad") ?? [];

export function VerdictLine({ verdict }: { verdict: Verdict }) {
  return (
    <p className="verdict-line">
      <Sentence text={visible(verdict.summary)} />
    </p>
  );
}

interface Props {
  run: Run;
  /** As the run's report has it. The findings are fetched when a part is opened. */
  verdict: Verdict;
  of?: Attempt;
  openFaults?: boolean;
}

export function VerdictParts({ run, verdict, of, openFaults = false }: Props) {
  return (
    <ul className="verdict-parts" aria-label="Parts of the verdict">
      {verdict.parts.map((part, index) => (
        <li key={part.kind + part.text}>
          {hasDetail(part) ? (
            <Fold startOpen={openFaults && part.tone === "bad"} summary={<Heading part={part} />}>
              <PartDetail run={run} of={of} index={index} />
            </Fold>
          ) : (
            <div className="row bare-part">
              <Heading part={part} />
            </div>
          )}
        </li>
      ))}
    </ul>
  );
}

/** Those that count nothing may still name the commands that ran, or the files that were measured. */
const hasDetail = ({ kind, count }: VerdictPart) =>
  count > 0 || !["altered", "no_tests"].includes(kind);

function Heading({ part }: { part: VerdictPart }) {
  const [Icon, label] = LOOKS[part.tone];
  return (
    <>
      <span className={`status-icon ${part.tone}`} role="img" aria-label={label}>
        <Icon />
      </span>
      <span className="part-text">
        <Sentence text={visible(part.text)} />
      </span>
    </>
  );
}

export function PartDetail({ run, of, index }: { run: Run; of?: Attempt; index: number }) {
  const { data, error } = useQuery(verdictQuery(run, of));
  const part = data?.parts[index];
  if (!part) return <Awaited error={error} />;
  const linked = of ? undefined : run;
  if (part.kind === "untested" && part.count > 0) {
    return <UntestedLines run={linked} lines={data.untested ?? {}} />;
  }
  return <Findings run={linked} part={part} />;
}
