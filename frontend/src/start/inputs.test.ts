import { expect, test } from "vitest";
import { inputsOf } from "./inputs";

test("an untouched input is left to its default, and only an untyped one is read as JSON", () => {
  const typed: Record<string, string> = { same: "[1]", text: "1", loose: "[1]", cleared: "" };
  const inputs = inputsOf(
    {
      same: { type: "list", default: [1] },
      text: { type: "str" },
      loose: {},
      cleared: { type: "int", default: 3 },
    },
    (key) => typed[key] ?? "",
  );
  expect(inputs).toEqual({ text: "1", loose: [1], cleared: null });
});
