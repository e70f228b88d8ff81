import { useQuery } from "@tanstack/react-query";
import { runsQuery } from "../api/queries";
import type { Headline, Run } from "../api/types";

/** The runs of a run's conversation, oldest first. */
export function useConversation(run: Run): Headline[] {
  const all = useQuery(runsQuery(run.project)).data ?? [];
  return all.filter((other) => other.conversation === run.conversation).reverse();
}
