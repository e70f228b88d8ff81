import { useQuery } from "@tanstack/react-query";
import { lazy } from "react";
import { stepQuery } from "../api/queries";
import type { Run, Step } from "../api/types";
import { useActivity } from "../run/activity";
import { Awaited } from "../ui/Empty";
import { Fold } from "../ui/Fold";
import { Prose } from "../ui/Prose";
import { StatusIcon } from "../ui/StatusIcon";
import { Usage } from "../ui/Usage";
import { Labelled } from "./Transcript";

const NodeDiff = lazy(() => import("../result/NodeDiff"));

const STREAMS = { stdout: "Standard output", stderr: "Standard error", detail: "Details" };

export function Steps({ run, steps }: { run: Run; steps: Step[] }) {
  return (
    <ol aria-label="Steps">
      {steps.map((step, index) => (
        <li key={step.id}>
          <Fold
            startOpen={steps.length === 1}
            summary={
              <>
                <StatusIcon status={step.status} />
                <strong>Step {index + 1}</strong>
                <span className="quiet grow">
                  {[step.status, step.outcome?.replace("_", " ")].filter(Boolean).join(", ")}
                </span>
                {step.ended !== null && (
                  <span className="small quiet">
                    <Usage usage={step.usage} seconds={step.ended - step.started} />
                  </span>
                )}
              </>
            }
          >
            <StepOutput run={run} step={step} />
            {(step.status === "finished" || step.status === "stale") && (
              <NodeDiff run={run} of={{ step: step.id }} />
            )}
          </Fold>
        </li>
      ))}
    </ol>
  );
}

export function StepOutput({ run, step }: { run: Run; step: Step }) {
  const { data, error } = useQuery(stepQuery(run.id, step.id, step.status));
  const soFar = useActivity(step.node, "text");
  if (step.status === "running") {
    if (soFar) return <Labelled label="So far" text={soFar} />;
    return <p className="quiet">It is still running. Its output comes when it ends.</p>;
  }
  if (!data) return <Awaited error={error} />;
  const { text, returncode } = data.output;
  const streams = Object.entries(STREAMS).filter(([name]) => data.output[name]);
  return (
    <>
      {typeof text === "string" && <Prose text={text} />}
      {streams.map(([name, label]) => (
        <Labelled key={name} label={label} text={String(data.output[name])} />
      ))}
      {!text && !streams.length && <p className="quiet">No output.</p>}
      {typeof returncode === "number" && <p className="small quiet">Exit status {returncode}</p>}
    </>
  );
}
