import { ShieldAlert } from "lucide-react";
import { cache, workflowsQuery } from "../api/queries";
import type { Schemas } from "../api/types";
import { useStart } from "../compose/useStart";
import { Dialog, textOf } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { visible } from "../ui/format";
import { defaultText, inputsOf } from "./inputs";

interface Props {
  project: string;
  workflow: Schemas["Workflow"];
  onClose(): void;
}

export function WorkflowDialog({ project, workflow, onClose }: Props) {
  const { path, name, description, inputs, reach, trusted, version } = workflow;
  const start = useStart();

  function submit(form: FormData) {
    start.mutate(
      {
        project,
        workflow: path,
        text: textOf(form, "text"),
        inputs: inputsOf(inputs, (key) => String(form.get(`input.${key}`) ?? "")),
        trust: form.has("agreed") && version,
      },
      // The file may have changed since it was listed, and then needs a new consent.
      { onError: () => cache.invalidateQueries(workflowsQuery(project)) },
    );
  }

  return (
    <Dialog
      title={`Run ${name ?? path}`}
      action="Run workflow"
      request={start}
      onClose={onClose}
      onSubmit={submit}
    >
      {description && <p className="quiet task">{visible(description)}</p>}
      <Field label="Text" hint="Optional. Its nodes read this as <input.text>.">
        <textarea name="text" rows={2} />
      </Field>
      {Object.keys(inputs).length > 0 && (
        <fieldset className="field">
          <legend>Inputs</legend>
          {Object.entries(inputs).map(([key, declared]) => (
            <Input key={key} name={key} declared={declared} />
          ))}
        </fieldset>
      )}
      {!trusted && <Consent key={version} path={path} reach={reach} />}
    </Dialog>
  );
}

function Input({ name, declared }: { name: string; declared: Schemas["StateKey"] }) {
  const { type = "any" } = declared;
  const given = { name: `input.${name}`, "aria-label": name, defaultValue: defaultText(declared) };
  return (
    <div className="workflow-input">
      <span className="clipped" title={name}>
        {name} <span className="small quiet">{type}</span>
      </span>
      {type === "bool" ? (
        <select {...given}>
          {!given.defaultValue && <option value="">Not set</option>}
          <option>true</option>
          <option>false</option>
        </select>
      ) : type === "int" || type === "float" ? (
        <input {...given} type="number" step={type === "int" ? 1 : "any"} />
      ) : type === "str" ? (
        <textarea {...given} rows={1} />
      ) : (
        <textarea {...given} rows={1} className="mono" placeholder={EXAMPLES[type]} />
      )}
    </div>
  );
}

const EXAMPLES = { list: '["a", "b"]', dict: '{"key": "value"}', any: "Text or JSON" };

function Consent({ path, reach }: { path: string; reach: string[] }) {
  return (
    <section className="consent stack tight" aria-label="What it does outside the sandbox">
      <strong className="row">
        <ShieldAlert className="warn" /> This workflow acts outside the sandbox
      </strong>
      <ul className="bullets">
        {reach.map((line) => (
          <li key={line}>It {visible(line)}</li>
        ))}
      </ul>
      <label className="row">
        <input type="checkbox" name="agreed" required />
        <span>
          I trust this version of <code>{path}</code>
        </span>
      </label>
    </section>
  );
}
