import { lazy, Suspense, useState } from "react";
import type { NodeReport, Run } from "../api/types";
import type { PlanNode } from "../plan/definition";
import { callsAModel, hasChildren, hasWorkspace, typeOf, withInnerNodes } from "../plan/nodeTypes";
import { isChild, parentOf } from "../run/children";
import {
  definitionOf,
  describeStage,
  isDropped,
  isStage,
  keepsADiff,
  problemOf,
  reportOf,
} from "../run/standing";
import { Awaited, Empty } from "../ui/Empty";
import { Fold } from "../ui/Fold";
import { count } from "../ui/format";
import { Notice, Sentence } from "../ui/Notice";
import { Scroller } from "../ui/Scroller";
import { StatusBadge } from "../ui/StatusIcon";
import { Tabs } from "../ui/Tabs";
import { Usage } from "../ui/Usage";
import { Checks } from "./Checks";
import { Children } from "./Children";
import { Facts } from "./Facts";
import { MessageBox } from "./MessageBox";
import { NodeControls } from "./NodeControls";
import { NodeLink } from "./NodeLink";
import { SidePanel } from "./SidePanel";
import { StepOutput, Steps } from "./Steps";
import { Transcript } from "./Transcript";
import { TypeTag } from "./TypeTag";

const NodeDiff = lazy(() => import("../result/NodeDiff"));

const SILENT_STAGES = ["@baseline", "@check", "@publish"];

type Tab = "children" | "conversation" | "output" | "diff" | "checks" | "steps" | "details";

export function NodePanel({ run, node }: { run: Run; node: string }) {
  const report = reportOf(run, node);
  const definition = definitionOf(run, node);
  const badge = report && (
    <span className="row">
      <StatusBadge status={report.status} />
      {report.cached && <span className="badge quiet">Cached</span>}
      {definition && <TypeTag type={typeOf(definition)} />}
    </span>
  );
  return (
    <SidePanel node={node} badge={badge}>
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
  const tabs = tabsOf(run, node, report, definition);
  const parent = parentOf(node);
  const listens =
    definition && typeOf(definition) === "task" && !(isChild(node) && report.status === "finished");
  const steps = run.steps.filter((step) => step.node === node);
  const last = steps.at(-1);
  const [chosen, choose] = useState<Tab>();
  const tab = chosen ?? openingTab(node, report, tabs);
  const problem = problemOf(run, node);

  return (
    <>
      {(last || parent || report.status === "running") && (
        <div className="node-head stack tight">
          <p className="small quiet">
            {isStage(node) && `${describeStage(node)} · `}
            {parent && (
              <>
                In <NodeLink node={parent} /> ·{" "}
              </>
            )}
            <Usage
              usage={report.usage}
              seconds={report.seconds}
              running={report.status === "running"}
            />
          </p>
          {!isStage(node) && <NodeControls run={run} node={node} status={report.status} />}
          {report.attempts.length > 0 && <Attempts attempts={report.attempts} />}
          {problem && report.status !== "paused" && (
            <Notice tone={report.status === "failed" ? "bad" : "warn"} {...problem} />
          )}
        </div>
      )}
      <Tabs<Tab> label="About the node" tabs={tabs} current={tab} onChange={choose}>
        <Scroller key={tab} label={`${node}: ${tab}`} follow={tab === "conversation"}>
          {tab === "details" ? (
            <Facts run={run} node={node} report={report} definition={definition} />
          ) : !last ? (
            <Empty title="It has not started">What it will do is under Details.</Empty>
          ) : (
            <Suspense fallback={<Awaited error={null} />}>
              {tab === "conversation" && <Transcript run={run} node={node} />}
              {tab === "children" && <Children run={run} node={node} />}
              {tab === "output" && <StepOutput run={run} step={last} />}
              {tab === "diff" && <NodeDiff run={run} of={{ node }} />}
              {tab === "checks" && <Checks run={run} node={node} checks={report.checks} />}
              {tab === "steps" && <Steps run={run} steps={steps} diffs={"diff" in tabs} />}
            </Suspense>
          )}
        </Scroller>
      </Tabs>
      {listens && last && !isDropped(run) && (
        <div className="dock">
          <MessageBox run={run} node={node} onSent={() => choose("conversation")} />
        </div>
      )}
    </>
  );
}

function Attempts({ attempts }: { attempts: string[] }) {
  return (
    <Fold summary={<span className="warn">{count(attempts.length, "failed attempt")}</span>}>
      <ol className="bullets small attempts">
        {attempts.map((attempt, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: attempts fail alike, and the list only grows
          <li key={index}>
            <Sentence text={attempt} />
          </li>
        ))}
      </ol>
    </Fold>
  );
}

type Offered = Partial<Record<Tab, string>>;

/** Only those that apply, the most telling first. */
function tabsOf(run: Run, node: string, report: NodeReport, definition?: PlanNode): Offered {
  const codes = definition ? typeOf(definition) === "task" : !SILENT_STAGES.includes(node);
  const works = !definition || withInnerNodes(definition).some(hasWorkspace);
  const checked = !definition || hasWorkspace(definition) || report.checks.length > 0;
  return {
    ...(definition && hasChildren(definition) && { children: "Children" }),
    ...(!codes && { output: "Output" }),
    ...((codes || (definition && callsAModel(definition))) && { conversation: "Conversation" }),
    ...(works && keepsADiff(run) && { diff: "Diff" }),
    ...(checked && { checks: "Checks" }),
    steps: "Steps",
    details: "Details",
  };
}

function openingTab(node: string, report: NodeReport, tabs: Offered): Tab {
  if (!report.steps) return "details";
  if (tabs.conversation && report.status === "running") return "conversation";
  if (isStage(node) && !tabs.conversation && report.checks.length) return "checks";
  return Object.keys(tabs)[0] as Tab;
}
