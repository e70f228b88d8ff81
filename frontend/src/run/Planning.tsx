import type { Run } from "../api/types";
import { Transcript } from "../node/Transcript";
import { Empty } from "../ui/Empty";
import { Scroller } from "../ui/Scroller";
import { reportOf } from "./standing";

/** Stands in for the graph until there is one. */
export function Planning({ run }: { run: Run }) {
  const running = run.status === "running";
  return (
    <div className="reading">
      <Scroller label="The planner's conversation" follow>
        <Empty title={running ? "The planner is reading your project" : "There is no plan"}>
          {running ? "Its graph will appear here." : "The run stopped before the planner gave one."}
        </Empty>
        {Boolean(reportOf(run, "@plan")?.steps) && <Transcript run={run} node="@plan" />}
      </Scroller>
    </div>
  );
}
