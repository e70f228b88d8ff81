import type { Schemas } from "../api/types";
import { asLine } from "../ui/format";

type Declared = Schemas["StateKey"];

export const defaultText = (declared: Declared) => asLine(declared.default);

/** Only what the person changed. The server converts text to each declared type. */
export function inputsOf(
  keys: Record<string, Declared>,
  typed: (key: string) => string,
): Record<string, unknown> {
  const changed = Object.entries(keys).flatMap(([key, declared]) => {
    const text = typed(key).replaceAll("\r\n", "\n");
    return text === defaultText(declared) ? [] : [[key, valueIn(text, declared)]];
  });
  return Object.fromEntries(changed);
}

function valueIn(text: string, { type = "any" }: Declared): unknown {
  if (type === "str") return text;
  if (!text.trim()) return null;
  try {
    return type === "any" ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
