import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { post } from "../api/client";
import type { GraphReport } from "../api/types";
import { useSettled } from "../ui/useSettled";
import { type Definition, isError } from "./definition";

export type Draft = ReturnType<typeof useDraft>;

/** An edit of a run's graph, which the compiler checks as it is typed. */
export function useDraft(run: string, graph: GraphReport | null) {
  const [plan, setPlan] = useState<Definition | null>(null);
  const settled = useSettled(plan);
  const checked = useQuery({
    queryKey: ["validate", run, settled],
    queryFn: () => post<GraphReport>(`/runs/${run}/validate`, { graph: settled }),
    enabled: settled !== null,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const report = plan && settled ? (checked.data ?? graph) : graph;

  return {
    /** Null unless it is being edited. */
    plan,
    report,
    error: plan && checked.error,
    hasErrors: report?.diagnostics.some(isError) ?? false,
    change: setPlan,
    begin: () => setPlan(graph?.definition as Definition),
    discard: () => setPlan(null),
  };
}
