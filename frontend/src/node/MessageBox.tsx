import { ArrowUp } from "lucide-react";
import type { Run } from "../api/types";
import { isPublished, reportOf } from "../run/standing";
import { useAction } from "../run/useAction";
import { Button } from "../ui/Button";
import { submitOnEnter } from "../ui/keys";
import { Refused } from "../ui/Notice";
import { useRemembered } from "../ui/useRemembered";

export function MessageBox({ run, node, onSent }: { run: Run; node: string; onSent?(): void }) {
  const [text, setText] = useRemembered(`message.${run.id}.${node}`, "");
  const action = useAction(run);
  const finished = reportOf(run, node)?.status === "finished";

  function send() {
    if (!text.trim() || action.isPending) return;
    const onSuccess = () => {
      setText("");
      onSent?.();
    };
    action.mutate({ verb: "steer", node, text: text.trim() }, { onSuccess });
  }

  return (
    <div className="stack tight">
      <Refused error={action.error} />
      <form
        className="composer compact"
        onSubmit={(event) => {
          event.preventDefault();
          send();
        }}
      >
        <textarea
          aria-label="Message"
          placeholder={finished ? "Ask this agent for more…" : "Steer this agent…"}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={submitOnEnter}
        />
        <div className="row">
          <span className="small quiet grow" role="status">
            {finished
              ? "The nodes after it will run again."
              : `${action.isSuccess ? "Sent. " : ""}It reads this before its next request.`}
          </span>
          <Button
            type="submit"
            look="primary"
            icon={ArrowUp}
            busy={action.isPending}
            disabled={!text.trim()}
          >
            {isPublished(run) ? "Undo and send" : "Send"}
          </Button>
        </div>
      </form>
    </div>
  );
}
