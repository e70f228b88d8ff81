import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { request } from "../api/client";
import { cache, settingsQuery } from "../api/queries";
import type { SettingsView } from "../api/types";
import { capitalised } from "../ui/format";
import { Refused } from "../ui/Notice";
import { Amount, Choice, Switch, Text } from "./controls";
import { REASONING } from "./models";
import { Providers } from "./Providers";

const ROLES = {
  planner: "Writes the plan, and reviews the result.",
  node: "Does each task.",
  merger: "Resolves conflicts at a join.",
  partitioner: "Chooses the mode, in Auto.",
};

const LEVELS = {
  "": "Default reasoning",
  ...Object.fromEntries(REASONING.map((level) => [level, capitalised(level)])),
};

export function SettingsPage({ view }: { view: SettingsView }) {
  const { settings } = view;
  const patch = useMutation({
    mutationFn: (part: object) => request<SettingsView>("PATCH", "/settings", part),
    onSuccess: (saved) => cache.setQueryData(settingsQuery.queryKey, saved),
    // One at a time, so that an earlier reply cannot replace a later one.
    scope: { id: "settings" },
  });
  const save = (part: object) => patch.mutateAsync(part).catch(() => {});

  return (
    <div className="page">
      <title>Settings · Pleach</title>
      <div className="settings stack">
        <div className="settings-head stack tight">
          <div className="row">
            <h1 className="grow">Settings</h1>
            <span className="small quiet" role="status">
              {patch.isSuccess ? "Saved" : "Changes are saved as you make them"}
            </span>
          </div>
          <Refused error={patch.error} />
        </div>

        <h2>Providers</h2>
        <Providers view={view} />

        <Group title="Models">
          <Text
            models
            label="Default model"
            hint="For every role that names no other."
            placeholder={view.default_model ?? "provider/model"}
            value={settings.model}
            onSave={(model) => save({ model })}
          />
          {(Object.keys(ROLES) as (keyof typeof ROLES)[]).map((role) => (
            <div key={role} className="role">
              <Text
                models
                label={`${capitalised(role)} model`}
                hint={ROLES[role]}
                placeholder="Default"
                value={settings.roles?.[role]?.model}
                onSave={(model) => save({ roles: { [role]: { model } } })}
              />
              <Choice
                label={`${capitalised(role)} reasoning`}
                options={LEVELS}
                value={settings.roles?.[role]?.reasoning}
                onSave={(reasoning) => save({ roles: { [role]: { reasoning } } })}
              />
            </div>
          ))}
        </Group>

        <Group title="Runs">
          <Switch
            label="Auto-approve plans"
            hint="When this is off, a plan waits for you before it runs."
            value={settings.approve === "auto"}
            onSave={(on) => save({ approve: on ? "auto" : "manual" })}
          />
          <Switch
            label="Review the result"
            hint="The planner reads the checked result, and may add nodes."
            value={settings.review}
            onSave={(review) => save({ review })}
          />
          <Switch
            label="Offer Auto mode"
            hint="Lets a model choose between one agent and a graph."
            value={settings.offer_auto}
            onSave={(offer_auto) => save({ offer_auto })}
          />
          <Choice
            label="Workspace"
            hint="Isolated steps work on copies. Shared ones work on your real files."
            options={{ "": "Isolated for coding tasks", isolated: "Isolated", shared: "Shared" }}
            value={settings.workspace}
            onSave={(workspace) => save({ workspace })}
          />
          <Choice
            label="Publish"
            hint="Where a checked result goes."
            options={{
              files: "Into my files",
              commit: "As a commit",
              branch: "Onto a branch",
              none: "Only when I ask",
            }}
            value={settings.publish}
            onSave={(publish) => save({ publish })}
          />
          <Amount
            label="Parallel steps"
            hint="The most that run at once."
            value={settings.jobs}
            onSave={(jobs) => save({ jobs })}
          />
          <Switch
            label="Keep the machine awake"
            hint="During a run, on macOS."
            value={settings.keep_awake}
            onSave={(keep_awake) => save({ keep_awake })}
          />
        </Group>

        <Group title="Budget">
          <Amount
            label="Cost limit"
            hint="In US dollars. A run pauses when it gets there."
            value={settings.budget?.cost_usd}
            onSave={(cost_usd) => save({ budget: { cost_usd } })}
          />
          <Amount
            label="Token limit"
            hint="It also holds for models with no known price."
            value={settings.budget?.tokens}
            onSave={(tokens) => save({ budget: { tokens } })}
          />
        </Group>

        <Group title="Sandbox">
          <Choice
            label="Network"
            hint="What a step can reach."
            options={{ public: "Public hosts", "allow-list": "Allowed hosts only", off: "Nothing" }}
            value={settings.sandbox?.network}
            onSave={(network) => save({ sandbox: { network } })}
          />
          <Text
            label="Allowed hosts"
            hint="Separated by commas. Your package registries are allowed already."
            value={settings.sandbox?.allow_host?.join(", ")}
            onSave={(hosts) => save({ sandbox: { allow_host: hosts?.match(/[^\s,]+/g) ?? null } })}
          />
        </Group>
      </div>
    </div>
  );
}

function Group({ title, children }: { title: string; children: ReactNode }) {
  return (
    <>
      <h2>{title}</h2>
      <div className="card divided setting-rows">{children}</div>
    </>
  );
}
