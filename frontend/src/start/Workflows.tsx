import { useQuery } from "@tanstack/react-query";
import { Play, Workflow } from "lucide-react";
import { useState } from "react";
import { workflowsQuery } from "../api/queries";
import { Button } from "../ui/Button";
import { count } from "../ui/format";
import { WorkflowDialog } from "./WorkflowDialog";

export function Workflows({ project }: { project: string }) {
  const workflows = useQuery(workflowsQuery(project)).data;
  const [chosen, choose] = useState<string>();
  if (!workflows?.length) return null;
  const workflow = workflows.find(({ path }) => path === chosen);
  return (
    <section className="stack" aria-label="Workflows">
      <h2>Or run a workflow</h2>
      <ul className="card divided">
        {workflows.map(({ path, name, description, nodes }) => (
          <li key={path} className="row">
            <Workflow className="quiet" />
            <div className="grow">
              <p className="clipped">
                {name} <span className="mono quiet">{path}</span>
              </p>
              {description && <p className="small quiet clipped">{description}</p>}
            </div>
            <span className="small quiet">{count(nodes, "node")}</span>
            <Button icon={Play} aria-label={`Run ${path}`} onClick={() => choose(path)}>
              Run
            </Button>
          </li>
        ))}
      </ul>
      {workflow && (
        <WorkflowDialog project={project} workflow={workflow} onClose={() => choose(undefined)} />
      )}
    </section>
  );
}
