import "./timeline.css";
import { ChevronDown, ChevronRight } from "lucide-react";
import { type ComponentProps, useState } from "react";
import type { Run } from "../api/types";
import { isStage, reportOf } from "../run/standing";
import { adjust } from "../shell/route";
import { Empty } from "../ui/Empty";
import { count, duration } from "../ui/format";
import { StatusIcon } from "../ui/StatusIcon";
import { useNow } from "../ui/useNow";
import { type Bar, type Schedule, scheduleOf, ticksOf } from "./schedule";

export function Timeline({ run, selected }: { run: Run; selected?: string }) {
  const running = run.status === "running";
  const now = useNow(running, 500);
  const [joinsShown, showJoins] = useState(false);
  if (!run.steps.length) {
    return <Empty title="No step has started">Each one will appear here as a bar.</Empty>;
  }
  const lastKnown = Math.max(...run.steps.map((step) => step.ended ?? step.started));
  const schedule = scheduleOf(run.steps, running ? now : lastKnown);
  const { seconds } = schedule;
  const lanes = [...schedule.lanes];
  const joins = lanes.filter(([node]) => isRoutineJoin(run, node));

  const laneOf = ([node, bars]: [string, Bar[]]) => (
    <Lane
      key={node}
      bars={bars}
      seconds={seconds}
      aria-pressed={node === selected}
      onClick={() => adjust({ node })}
    >
      <span className={isStage(node) ? "clipped quiet" : "clipped"}>{node}</span>{" "}
      <StatusIcon status={reportOf(run, node)?.status ?? "skipped"} />
    </Lane>
  );

  return (
    <>
      <div className="plan-bar row wrap">
        <span className="small quiet grow">
          {count(run.steps.length, "step")} ·{" "}
          {duration(lengthOf(lanes.flatMap(([, bars]) => bars)))} of work in {duration(seconds)} ·
          at most {schedule.peak} at once
        </span>
        <span className="legend critical">critical path</span>
        <span className="legend slack">other steps</span>
      </div>
      <div className="timeline">
        <Axis {...schedule} />
        {lanes.filter((lane) => !joins.includes(lane)).map(laneOf)}
        {joins.length > 0 && (
          <Lane
            bars={joins.flatMap(([, bars]) => bars)}
            seconds={seconds}
            aria-expanded={joinsShown}
            onClick={() => showJoins(!joinsShown)}
          >
            {joinsShown ? <ChevronDown /> : <ChevronRight />}
            <span className="clipped quiet">{count(joins.length, "join")}</span>
          </Lane>
        )}
        {joinsShown && joins.map(laneOf)}
      </div>
    </>
  );
}

/** Git merged it with no agent's help. A large graph has dozens, which share one lane. */
function isRoutineJoin(run: Run, node: string): boolean {
  const { status = "", usage } = reportOf(run, node) ?? {};
  return node.startsWith("@join") && !usage?.requests && !["failed", "waiting"].includes(status);
}

const lengthOf = (bars: Bar[]) => bars.reduce((sum, { from, to }) => sum + to - from, 0);

function place({ from, to }: Omit<Bar, "step">, seconds: number) {
  const share = (part: number) => `${(100 * part) / (seconds || 1)}%`;
  return { left: share(from), width: share(to - from) };
}

function Axis({ load, peak, seconds }: Schedule) {
  return (
    <div className="lane axis" aria-hidden>
      <span className="small quiet">Running at once</span>
      <span className="track">
        {load.map((stretch) => (
          <span
            key={stretch.from}
            className="load"
            style={{ ...place(stretch, seconds), height: `${(50 * stretch.steps) / peak}%` }}
          />
        ))}
        {ticksOf(seconds).map((tick) => (
          <span key={tick} className="tick" style={place({ from: tick, to: tick }, seconds)}>
            {tick ? duration(tick).replace(/\.0(?=s)| 0[sm]/, "") : "0"}
          </span>
        ))}
      </span>
    </div>
  );
}

interface LaneProps extends ComponentProps<"button"> {
  bars: Bar[];
  seconds: number;
}

function Lane({ bars, seconds, children, ...button }: LaneProps) {
  const critical = bars.some(({ step }) => step.critical);
  return (
    <button
      type="button"
      className="lane"
      title={critical ? "On the critical path" : undefined}
      {...button}
    >
      <span className="row">{children}</span>
      <span className="track" aria-hidden>
        {bars.map((bar) => (
          <span
            key={bar.step.id}
            className={`bar ${bar.step.status}`}
            data-critical={bar.step.critical}
            title={`${bar.step.id}: ${bar.step.status}, ${duration(bar.to - bar.from)}`}
            style={place(bar, seconds)}
          />
        ))}
      </span>
      <span className="small quiet usage">{duration(lengthOf(bars))}</span>
    </button>
  );
}
