import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Stream } from "./stream";
import { throttle } from "./throttle";

class FakeSocket {
  sent: unknown[] = [];
  onopen = () => {};
  onclose = () => {};
  onmessage = (_: { data: string }) => {};
  send = (text: string) => this.sent.push(JSON.parse(text));
  close() {}

  deliver(run: string, ...seqs: number[]) {
    const events = seqs.map((seq) => ({ seq, type: "tool.called" }));
    this.onmessage({ data: JSON.stringify({ type: "events", run, events }) });
  }
}

function following(run: string, after: number) {
  const sockets: FakeSocket[] = [];
  const seen: number[] = [];
  const latest = () => sockets.at(-1) as FakeSocket;
  function dial() {
    sockets.push(new FakeSocket());
    return latest() as unknown as WebSocket;
  }
  const stream = new Stream(dial, { onChanged() {}, onConnection() {} });
  stream.open();
  stream.follow(run, after, {
    onEvents: (events) => seen.push(...events.map(({ seq }) => seq)),
    onLive() {},
  });
  latest().onopen();
  return { stream, sockets, latest, seen };
}

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test("a reconnection asks for what follows the last event seen", () => {
  const { latest, seen } = following("a", 2);
  latest().deliver("a", 3, 4);
  latest().onclose();
  vi.runOnlyPendingTimers();
  latest().onopen();
  expect(latest().sent).toEqual([{ run: "a", after: 4 }]);
  latest().deliver("a", 5);
  expect(seen).toEqual([3, 4, 5]);
});

test("frames of an earlier subscription cause no gap and no repeat", () => {
  const { latest, seen } = following("a", 2);
  latest().deliver("b", 3);
  latest().deliver("a", 6);
  latest().deliver("a", 2, 3);
  latest().deliver("a", 3, 4, 5, 6);
  expect(seen).toEqual([3, 4, 5, 6]);
});

test("a stream that was closed does not dial again", () => {
  const { stream, sockets, latest } = following("a", 0);
  latest().onclose();
  stream.close();
  vi.runAllTimers();
  expect(sockets).toHaveLength(1);
});

test("a burst of refreshes runs one at once and one after the last", async () => {
  const task = vi.fn(async () => {});
  const refresh = throttle(task, 300);
  for (let calls = 0; calls < 50; calls++) refresh();
  expect(task).toHaveBeenCalledTimes(1);
  await vi.runAllTimersAsync();
  expect(task).toHaveBeenCalledTimes(2);
});
