/**
 * Runs `task` at once, and then no more often than it can finish and rest. A call that comes in
 * the meantime is never lost: it causes one more run.
 */
export function throttle(task: () => Promise<unknown>, restMilliseconds: number): () => void {
  let busy = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted) {
      wanted = false;
      await task().catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, restMilliseconds));
    }
    busy = false;
  };
}
