import { lazy, Suspense, useState } from "react";
import type { NodeReport, Run } from "../api/types";
import { definitionOf, describeStage, isDropped, isStage, reportOf } from "../run/standing";
import { Awaited, Empty } from "../ui/Empty";
import { Notice } from "../ui/Notice";
import { Scroller } from "../ui/Scroller";
import { StatusBadge } from "../ui/StatusIcon";
import { Tabs } from "../ui/Tabs";
import { Usage } from "../ui/Usage";
import { Checks } from "./Checks";
import { Facts } from "./Facts";
import { MessageBox } from "./MessageBox";
import { NodeControls } from "./NodeControls";
import { SidePanel } from "./SidePanel";
import { StepOutput, Steps } from "./Steps";
import { Transcript } from "./Transcript";

const NodeDiff = lazy(() => import("../result/NodeDiff"));

const SILENT_STAGES = ["@baseline", "@check", "@publish"];

type Tab = "conversation" | "output" | "diff" | "checks" | "steps" | "details";

export function NodePanel({ run, node }: { run: Run; node: string }) {
  const report = reportOf(run, node);
  return (
    <SidePanel node={node} badge={report && <StatusBadge status={report.status} />}>
      {report ? (
        <Inside run={run} node={node} report={report} />
      ) : (
        <Empty title="This node is not in the graph">Choose another.</Empty>
      )}
    </SidePanel>
  );
}

function Inside({ run, node, report }: { run: Run; node: string; report: NodeReport }) {
  const definition = definitionOf(run, node);
  const talks = definition?.type !== "shell" && !SILENT_STAGES.includes(node);
  const steps = run.steps.filter((step) => step.node === node);
  const last = steps.at(-1);
  const [chosen, choose] = useState<Tab>();
  const tab = chosen ?? openingTab(node, report, talks);
  const problem = run.problems.find((trouble) => trouble.node === node);

  return (
    <>
      {(last || report.status === "running") && (
        <div className="node-head stack tight">
          <p className="small quiet">
            {isStage(node) && `${describeStage(node)} · `}
            <Usage
              usage={report.usage}
              seconds={report.seconds}
              running={report.status === "running"}
            />
          </p>
          {!isStage(node) && <NodeControls run={run} node={node} status={report.status} />}
          {problem && report.status !== "paused" && (
            <Notice tone={report.status === "failed" ? "bad" : "warn"} {...problem} />
          )}
        </div>
      )}
      <Tabs<Tab>
        label="About the node"
        tabs={{
          ...(talks ? { conversation: "Conversation" } : { output: "Output" }),
          diff: "Diff",
          checks: "Checks",
          steps: "Steps",
          details: "Details",
        }}
        current={tab}
        onChange={choose}
      >
        <Scroller key={tab} label={`${node}: ${tab}`} follow={tab === "conversation"}>
          {tab === "details" ? (
            <Facts run={run} node={node} report={report} definition={definition} />
          ) : !last ? (
            <Empty title="It has not started">Its task is under Details.</Empty>
          ) : (
            <Suspense fallback={<Awaited error={null} />}>
              {tab === "conversation" && <Transcript run={run} node={node} />}
              {tab === "output" && <StepOutput run={run} step={last} />}
              {tab === "diff" && <NodeDiff run={run} of={{ node }} />}
              {tab === "checks" && <Checks run={run} node={node} checks={report.checks} />}
              {tab === "steps" && <Steps run={run} steps={steps} />}
            </Suspense>
          )}
        </Scroller>
      </Tabs>
      {talks && last && !isStage(node) && !isDropped(run) && (
        <div className="dock">
          <MessageBox run={run} node={node} onSent={() => choose("conversation")} />
        </div>
      )}
    </>
  );
}

function openingTab(node: string, report: NodeReport, talks: boolean): Tab {
  if (!report.steps) return "details";
  if (talks) return "conversation";
  return isStage(node) && report.checks.length ? "checks" : "output";
}
