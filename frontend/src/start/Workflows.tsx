import { useQuery } from "@tanstack/react-query";
import { Play, Workflow } from "lucide-react";
import { useState } from "react";
import { workflowsQuery } from "../api/queries";
import { useStart } from "../compose/useStart";
import { Button } from "../ui/Button";
import { Dialog, textOf } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { count } from "../ui/format";

export function Workflows({ project }: { project: string }) {
  const workflows = useQuery(workflowsQuery(project)).data;
  const [chosen, choose] = useState<string>();
  if (!workflows?.length) return null;
  return (
    <section className="stack" aria-label="Workflows">
      <h2>Or run a workflow</h2>
      <ul className="card divided">
        {workflows.map(({ path, name, nodes }) => (
          <li key={path} className="row">
            <Workflow className="quiet" />
            <span className="grow clipped">
              {name} <span className="mono quiet">{path}</span>
            </span>
            <span className="small quiet">{count(nodes, "node")}</span>
            <Button icon={Play} aria-label={`Run ${path}`} onClick={() => choose(path)}>
              Run
            </Button>
          </li>
        ))}
      </ul>
      {chosen && (
        <RunDialog project={project} workflow={chosen} onClose={() => choose(undefined)} />
      )}
    </section>
  );
}

function RunDialog(props: { project: string; workflow: string; onClose(): void }) {
  const { project, workflow, onClose } = props;
  const start = useStart();
  return (
    <Dialog
      title={`Run ${workflow}`}
      action="Run workflow"
      request={start}
      onClose={onClose}
      onSubmit={(form) =>
        start.mutate({
          project,
          workflow,
          text: textOf(form, "text"),
          inputs: pairsOf(textOf(form, "inputs")),
        })
      }
    >
      <Field label="Text" hint="Optional. What you would give after the file to pleach run.">
        <textarea name="text" rows={3} />
      </Field>
      <Field label="Inputs" hint="Optional. One KEY=VALUE a line, for the workflow's state.">
        <textarea name="inputs" className="mono" rows={2} />
      </Field>
    </Dialog>
  );
}

function pairsOf(text: string): Record<string, string> {
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [key = "", ...value] = line.split("=");
      return [key.trim(), value.join("=")];
    }),
  );
}
