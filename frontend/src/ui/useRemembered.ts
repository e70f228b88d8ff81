import { useEffect, useState } from "react";

/** State that survives a reload. A component that changes `name` must be remounted. */
export function useRemembered<Value>(name: string, initial: Value) {
  const key = `pleach.${name}`;
  const [value, setValue] = useState<Value>(() => recall(key) ?? initial);
  const [text, initialText] = [JSON.stringify(value), JSON.stringify(initial)];
  useEffect(() => {
    if (text === initialText) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  }, [key, text, initialText]);
  return [value, setValue] as const;
}

function recall(key: string) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null");
  } catch {
    return null;
  }
}
