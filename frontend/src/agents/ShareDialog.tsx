import { useMutation } from "@tanstack/react-query";
import { post, type SignInQuestion, signInQuestion } from "../api/client";
import { useStore } from "../api/store";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { visible } from "../ui/format";

/** Asks whether an agent may have real secrets, whichever request has led to that. */
export function ShareDialog() {
  const question = useStore(signInQuestion);
  return question && <Question key={question.failure.agent} {...question} />;
}

function Question({ failure, settle }: SignInQuestion) {
  const answer = useMutation({
    mutationFn: (share: boolean) => post("/agents/share", { agent: failure.agent, share }),
    onSuccess: () => settle(true),
  });
  return (
    <Dialog
      title="Share real secrets with this agent?"
      action="Share it from now on"
      alternative={
        <Button data-first onClick={() => answer.mutate(false)}>
          No, and do not ask again
        </Button>
      }
      request={answer}
      onSubmit={() => answer.mutate(true)}
      onClose={() => settle(false)}
    >
      <p>
        Agents usually get placeholders and masks, but <code>{visible(failure.agent)}</code> cannot
        work that way.
      </p>
      <ul className="bullets">
        {failure.detail.split("\n").map((line) => (
          <li key={line}>{visible(line)}</li>
        ))}
      </ul>
    </Dialog>
  );
}
