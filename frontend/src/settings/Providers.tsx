import "./settings.css";
import { useMutation } from "@tanstack/react-query";
import { Radar, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import { modelsAt } from "../agents/models";
import { post, Refusal, request } from "../api/client";
import { cache, rememberSettings, settingsQuery } from "../api/queries";
import type { Schemas, SettingsView } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { Field } from "../ui/Field";
import { count } from "../ui/format";
import { submitting, textOf } from "../ui/forms";
import { Notice, Refused, Sentence } from "../ui/Notice";
import { Segmented } from "../ui/Segmented";
import { StatusIcon } from "../ui/StatusIcon";

export function Providers({ view }: { view: SettingsView }) {
  const added = view.providers.filter((provider) => provider.ready || provider.saved);
  return (
    <div className="stack">
      {added.length > 0 && (
        <ul className="card divided" aria-label="Providers">
          {added.map((provider) => (
            <Provider key={provider.name} provider={provider} preferred={view.default_model} />
          ))}
        </ul>
      )}
      <NewProvider view={view} />
    </div>
  );
}

function Provider(props: { provider: Schemas["ProviderView"]; preferred: string | null }) {
  const { provider, preferred } = props;
  const { name } = provider;
  const model = preferred?.startsWith(`${name}/`) ? preferred : modelsAt(provider)[0];
  const test = useMutation({
    mutationFn: () => post<Schemas["Checkup"][]>("/providers/test", { model }),
  });
  const remove = useMutation({
    mutationFn: () => request<SettingsView>("DELETE", `/providers/${encodeURIComponent(name)}`),
    onSuccess: rememberSettings,
  });
  const facts = [count(provider.models.length, "model"), provider.base_url];

  return (
    <li className="stack tight">
      <div className="row">
        <strong>{name}</strong>
        <span className="small quiet grow clipped">{facts.filter(Boolean).join(" · ")}</span>
        {provider.key_variable && (
          <span className={provider.has_key ? "badge quiet" : "badge warn"}>
            {provider.has_key ? "Key set" : "No key"}
          </span>
        )}
        <Button
          aria-label={`Test ${name}`}
          disabled={!model}
          busy={test.isPending}
          onClick={() => test.mutate()}
        >
          Test
        </Button>
        {provider.saved && (
          <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => remove.mutate()} />
        )}
      </div>
      {test.data && (
        <div className="stack tight" role="status">
          {test.data.map(({ subject, ok, text, hint }) => (
            <p key={subject + text} className="row small">
              <StatusIcon status={ok ? "finished" : "failed"} />
              <span>
                <strong>{subject}</strong> {text}{" "}
                {!ok && hint && (
                  <span className="quiet">
                    <Sentence text={hint} />
                  </span>
                )}
              </span>
            </p>
          ))}
        </div>
      )}
      <Refused error={test.error ?? remove.error} />
    </li>
  );
}

function NewProvider({ view }: { view: SettingsView }) {
  const form = useRef<HTMLFormElement>(null);
  const [kind, setKind] = useState<"hosted" | "server">("hosted");
  const add = useMutation({
    mutationFn: (provider: Schemas["NewProvider"]) => post<SettingsView>("/providers", provider),
    onSuccess(saved) {
      rememberSettings(saved);
      form.current?.reset();
    },
    // Or the key would stay in memory with the finished request.
    gcTime: 0,
  });
  const scan = useMutation({
    mutationFn: () => post<string[]>("/providers/scan"),
    onSuccess: () => cache.invalidateQueries(settingsQuery),
  });

  const clash = add.error instanceof Refusal && add.error.needsYes && add.error.failure;

  function submit(fields: FormData) {
    const given = (name: string) => textOf(fields, name) || undefined;
    add.mutate({ name: given("name"), url: given("url"), key: given("key") });
  }

  return (
    <form
      ref={form}
      className="card padded stack"
      aria-label="New provider"
      onSubmit={submitting(submit)}
      onChange={() => clash && add.reset()}
    >
      <Segmented
        label="Kind of provider"
        options={{ hosted: "Hosted provider", server: "Local server" }}
        value={kind}
        onChange={setKind}
      />
      <div className="columns" key={kind}>
        {kind === "hosted" ? (
          <Field label="Provider">
            <select name="name">
              {view.providers
                .filter((provider) => provider.key_variable)
                .map(({ name }) => (
                  <option key={name}>{name}</option>
                ))}
            </select>
          </Field>
        ) : (
          <>
            <Field label="Server URL">
              <input name="url" required placeholder="http://localhost:11434" />
            </Field>
            <Field label="Name">
              <input name="name" placeholder="Optional" />
            </Field>
          </>
        )}
        <Field label="API key">
          <input
            name="key"
            type="password"
            autoComplete="off"
            required={kind === "hosted"}
            placeholder={kind === "hosted" ? "" : "Optional"}
          />
        </Field>
      </div>
      <div className="row">
        <p className="small quiet grow">A key is never sent back to this page.</p>
        {kind === "server" && (
          <Button icon={Radar} busy={scan.isPending} onClick={() => scan.mutate()}>
            Scan this machine
          </Button>
        )}
        <Button type="submit" look="primary" busy={add.isPending}>
          Add provider
        </Button>
      </div>
      {scan.data && (
        <Notice
          role="status"
          tone={scan.data.length ? "good" : "quiet"}
          cause={`Found ${count(scan.data.length, "model")}`}
          hint={
            scan.data.map((name) => `\`${name}\``).join(", ") || "Start a server, or give its URL."
          }
        />
      )}
      {clash ? (
        <Notice role="alert" tone="warn" {...clash}>
          <Button onClick={() => add.mutate({ ...add.variables, replace: true })}>Replace</Button>
        </Notice>
      ) : (
        <Refused error={add.error ?? scan.error} />
      )}
    </form>
  );
}
