import { useMutation } from "@tanstack/react-query";
import { post, Refusal } from "../api/client";
import { refreshRun, refreshTurns } from "../api/connection";
import { rememberRun } from "../api/queries";
import type { Run, Schemas } from "../api/types";
import { isPublished } from "./standing";

export type Action =
  | { verb: "approve" | "reject" }
  | ({ verb: "replan" } & Schemas["Replan"])
  | ({ verb: "revise" } & Schemas["Definition"])
  | ({ verb: "pause" | "cancel" } & Schemas["Target"])
  | ({ verb: "resume" } & Schemas["Resume"])
  | ({ verb: "steer" } & Schemas["Message"])
  | ({ verb: "retry" } & Schemas["Retry"])
  | ({ verb: "configure" } & Schemas["Changes"])
  | ({ verb: "publish" } & Schemas["Publish"])
  | ({ verb: "undo" } & Schemas["Undo"]);

/** A published run takes no more work until it is undone. Buttons that lead here say so. */
export async function undoIfPublished(run: Run) {
  if (isPublished(run)) rememberRun(await post<Run>(`/runs/${run.id}/undo`, {}));
}

export function useAction(run: Run) {
  const mutation = useMutation({
    async mutationFn({ verb, ...body }: Action) {
      if (verb === "steer" || verb === "retry") await undoIfPublished(run);
      return post<Run>(`/runs/${run.id}/${verb}`, body);
    },
    onSuccess(changed) {
      rememberRun(changed);
      refreshTurns();
    },
    onError: refreshRun,
  });
  const { variables: last, error } = mutation;
  const refusal = error instanceof Refusal ? error : undefined;
  // An undo that stopped half-way fails outright, and only its hint says that a yes is a way out.
  const yesHelps =
    refusal?.needsYes ||
    (last?.verb === "undo" && refusal?.failure.hint.includes(`${run.id} --yes`));

  return {
    ...mutation,
    /** The props of a button that takes the action. */
    button: (action: Action) => ({
      onClick: () => mutation.mutate(action),
      busy: mutation.isPending && last?.verb === action.verb,
      disabled: mutation.isPending,
    }),
    /** Repeats a refused action with a yes, if it is one that takes a yes. */
    confirm:
      yesHelps && (last?.verb === "resume" || last?.verb === "publish" || last?.verb === "undo")
        ? () => mutation.mutate({ ...last, yes: true })
        : undefined,
  };
}
