import "./timeline.css";
import type { Run } from "../api/types";
import { isStage, reportOf } from "../run/standing";
import { adjust } from "../shell/route";
import { Empty } from "../ui/Empty";
import { count, duration } from "../ui/format";
import { StatusIcon } from "../ui/StatusIcon";
import { useNow } from "../ui/useNow";
import { type Bar, scheduleOf, ticksOf } from "./schedule";

export function Timeline({ run, selected }: { run: Run; selected?: string }) {
  const running = run.status === "running";
  const now = useNow(running, 500);
  if (!run.steps.length) {
    return <Empty title="No step has started">Each one will appear here as a bar.</Empty>;
  }
  const lastKnown = Math.max(...run.steps.map((step) => step.ended ?? step.started));
  const { lanes, load, seconds } = scheduleOf(run.steps, running ? now : lastKnown);
  const peak = Math.max(1, ...load.map(({ steps }) => steps));
  const share = (part: number) => `${(100 * part) / (seconds || 1)}%`;
  const place = ({ from, to }: Omit<Bar, "step">) => ({
    left: share(from),
    width: share(to - from),
  });
  const length = (bars: Bar[]) => bars.reduce((sum, { from, to }) => sum + to - from, 0);

  return (
    <>
      <div className="plan-bar row wrap">
        <span className="small quiet grow">
          {count(run.steps.length, "step")} · {duration(length([...lanes.values()].flat()))} of work
          in {duration(seconds)} · at most {peak} at once
        </span>
        <span className="legend critical">critical path</span>
        <span className="legend slack">other steps</span>
      </div>
      <div className="timeline">
        <div className="lane axis" aria-hidden>
          <span className="small quiet">Running at once</span>
          <span className="track">
            {load.map((stretch) => (
              <span
                key={stretch.from}
                className="load"
                style={{ ...place(stretch), height: `${(50 * stretch.steps) / peak}%` }}
              />
            ))}
            {ticksOf(seconds).map((tick) => (
              <span key={tick} className="tick" style={{ left: share(tick) }}>
                {tick ? duration(tick).replace(/\.0(?=s)| 0[sm]/, "") : "0"}
              </span>
            ))}
          </span>
        </div>
        {[...lanes].map(([node, bars]) => {
          const status = reportOf(run, node)?.status ?? "skipped";
          const critical = bars.some(({ step }) => step.critical) ? ", on the critical path" : "";
          return (
            <button
              key={node}
              type="button"
              className="lane"
              aria-label={`${node}, ${status}, ${duration(length(bars))}${critical}`}
              aria-pressed={node === selected}
              onClick={() => adjust({ node })}
            >
              <span className="row">
                <StatusIcon status={status} />
                <span className={isStage(node) ? "clipped quiet" : "clipped"}>{node}</span>
              </span>
              <span className="track">
                {bars.map((bar) => (
                  <span
                    key={bar.step.id}
                    className={`bar ${bar.step.status}`}
                    data-critical={bar.step.critical}
                    title={`${bar.step.id}: ${bar.step.status}, ${duration(bar.to - bar.from)}`}
                    style={place(bar)}
                  />
                ))}
              </span>
              <span className="small quiet usage">{duration(length(bars))}</span>
            </button>
          );
        })}
      </div>
    </>
  );
}
