import { type ComponentProps, type KeyboardEvent, useState } from "react";
import { Field } from "../ui/Field";
import { ModelInput } from "./ModelInput";

interface Setting<Value> {
  label: string;
  hint?: string;
  value: Value | null | undefined;
  /** Null puts the default back. Settles once the server has answered, whatever it said. */
  onSave(value: Value | null): Promise<unknown>;
}

/** Shows a change at once, and then whatever the server kept. */
function usePending<Value>({ value, onSave }: Pick<Setting<Value>, "value" | "onSave">) {
  const [pending, setPending] = useState<{ value: Value | null }>();
  function save(next: Value | null) {
    setPending({ value: next });
    void onSave(next).then(() => setPending(undefined));
  }
  return [pending ? pending.value : value, save] as const;
}

export function Switch({ label, hint, ...setting }: Setting<boolean>) {
  const [on, save] = usePending(setting);
  return (
    <Field label={label} hint={hint}>
      <input
        type="checkbox"
        role="switch"
        aria-checked={Boolean(on)}
        checked={Boolean(on)}
        onChange={(event) => save(event.target.checked)}
      />
    </Field>
  );
}

export function Choice(props: Setting<string> & { options: Record<string, string> }) {
  const [value, save] = usePending(props);
  return (
    <Field label={props.label} hint={props.hint}>
      <select value={value ?? ""} onChange={(event) => save(event.target.value || null)}>
        {Object.entries(props.options).map(([option, name]) => (
          <option key={option} value={option}>
            {name}
          </option>
        ))}
      </select>
    </Field>
  );
}

type Typed = Setting<string> & Pick<ComponentProps<"input">, "placeholder" | "type" | "step">;

/** Saves when the focus leaves it, or on Enter. */
export function Text({ label, hint, value, onSave, models, ...rest }: Typed & { models?: true }) {
  const Input = models ? ModelInput : "input";
  const [typed, setTyped] = useState<string>();
  function save() {
    if (typed === undefined) return;
    void onSave(typed.trim() || null).then(() => setTyped(undefined));
  }
  return (
    <Field label={label} hint={hint}>
      <Input
        {...rest}
        value={typed ?? value ?? ""}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={save}
        onKeyDown={(event: KeyboardEvent) => event.key === "Enter" && save()}
      />
    </Field>
  );
}

export function Amount({ value, onSave, ...rest }: Setting<number>) {
  return (
    <Text
      {...rest}
      type="number"
      step="any"
      value={value?.toString()}
      onSave={(text) => onSave(text === null ? null : Number(text))}
    />
  );
}
