import "./verdict.css";
import { useQuery } from "@tanstack/react-query";
import { lazy, Suspense } from "react";
import { diffQuery } from "../api/queries";
import type { Run, Schemas } from "../api/types";
import { hasADiff } from "../run/selectors";
import { visible } from "../ui/format";
import { Log } from "../ui/Log";
import { Paged } from "../ui/Paged";
import { href } from "../ui/route";

type Finding = Schemas["Finding"];

// The diff viewer is large, and most findings have no diff.
const QuotedDiff = lazy(() => import("../diff/QuotedDiff"));

interface Props {
  /** The run whose diff the places lead to. An attempt's files are not in that. */
  run?: Run;
  part: Schemas["VerdictPart"];
}

export function Findings({ run, part }: Props) {
  const findings = part.findings ?? [];
  // Tests that pass are given only by their commands.
  const unlisted = part.kind === "passed" ? 0 : part.count - findings.length;
  // The line of a test that has been changed is the one that it had on the base.
  const isOld = part.kind === "altered" || part.kind === "declared";
  return (
    <>
      <Paged items={findings} size={20}>
        {(shown) => (
          <ul className="findings">
            {shown.map((finding, index) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: two diagnostics can be just alike
              <Entry key={index} run={run} finding={finding} side={isOld ? "old" : "new"} />
            ))}
          </ul>
        )}
      </Paged>
      {unlisted > 0 && (
        <p className="small quiet">And {unlisted.toLocaleString("en")} more, which are not kept.</p>
      )}
    </>
  );
}

function Entry({ run, finding, side }: { run?: Run; finding: Finding; side: string }) {
  const { name, note, file, line, message, diff } = finding;
  const place = visible([file, line].filter(Boolean).join(":"));
  return (
    <li>
      <div className="finding">
        {name !== file && <span className="mono">{visible(name)}</span>}
        {file && (
          <Place run={run} file={file} line={line} side={side}>
            {place}
          </Place>
        )}
        {note && <span className="quiet">{visible(note)}</span>}
      </div>
      {message && <Log label={`What was said of ${name}`} text={message} />}
      {diff && (
        <Suspense fallback={null}>
          <QuotedDiff text={diff} />
        </Suspense>
      )}
    </li>
  );
}

/** Each file once, with its untested lines in ranges. */
export function UntestedLines({ run, lines }: { run?: Run; lines: Record<string, number[]> }) {
  return (
    <Paged items={Object.entries(lines).filter(([, numbers]) => numbers.length)} size={20}>
      {(shown) => (
        <ul className="findings">
          {shown.map(([file, numbers]) => (
            <li key={file} className="finding">
              <span className="mono">{visible(file)}</span>
              {rangesOf(numbers).map(([first, last]) => (
                <Place key={first} run={run} file={file} line={first}>
                  {first === last ? `line ${first}` : `lines ${first}–${last}`}
                </Place>
              ))}
            </li>
          ))}
        </ul>
      )}
    </Paged>
  );
}

function rangesOf(numbers: number[]): [number, number][] {
  const ranges: [number, number][] = [];
  for (const number of numbers) {
    const last = ranges.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges;
}

interface PlaceProps {
  run?: Run;
  file: string;
  line?: number | null;
  side?: string;
  children: string;
}

function Place({ run, ...place }: PlaceProps) {
  if (run && hasADiff(run)) return <PlaceInRun run={run} {...place} />;
  return <span className="place quiet">{place.children}</span>;
}

/** A link, if the run has changed that file. */
function PlaceInRun({ run, file, line, side, children }: PlaceProps & { run: Run }) {
  const changed = useQuery(diffQuery(run)).data?.files.some(({ path }) => path === file);
  if (!changed) return <span className="place quiet">{children}</span>;
  const at = { file, line: line ? String(line) : undefined, side };
  return (
    <a className="place link" href={href({ page: "run", run: run.id, view: "result", ...at })}>
      {children}
    </a>
  );
}
