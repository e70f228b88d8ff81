import type { Headline } from "../api/types";

export interface Conversation {
  id: string;
  first: Headline;
  last: Headline;
  runs: number;
}

/** Takes runs newest first, and gives the most recently active conversation first. */
export function conversationsOf(runs: Headline[]): Conversation[] {
  const found = new Map<string, Conversation>();
  for (const run of runs) {
    const later = found.get(run.conversation);
    found.set(run.conversation, {
      id: run.conversation,
      first: run,
      last: later?.last ?? run,
      runs: (later?.runs ?? 0) + 1,
    });
  }
  return [...found.values()];
}
