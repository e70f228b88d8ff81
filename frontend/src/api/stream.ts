import type { Activity, Frame, RunEvent } from "./types";

export interface Follower {
  onEvents(events: RunEvent[]): void;
  onLive(nodes: Record<string, Activity>): void;
}

export interface Watcher {
  onChanged(project: string): void;
  onConnection(connected: boolean): void;
}

const FIRST_WAIT = 250;
const LONGEST_WAIT = 2000;

/** One socket that keeps itself open, and hands on each event of a run once, in order. */
export class Stream {
  private socket?: WebSocket;
  private connected = false;
  private wait = FIRST_WAIT;
  private timer?: ReturnType<typeof setTimeout>;
  private following?: { run: string; after: number; follower: Follower };

  constructor(
    private dial: () => WebSocket,
    private watcher: Watcher,
  ) {}

  open() {
    const socket = this.dial();
    this.socket = socket;
    socket.onopen = () => {
      this.connected = true;
      this.wait = FIRST_WAIT;
      this.subscribe();
      this.watcher.onConnection(true);
    };
    socket.onmessage = (message) => this.receive(JSON.parse(message.data));
    socket.onclose = () => {
      this.connected = false;
      this.watcher.onConnection(false);
      this.timer = setTimeout(() => this.open(), this.wait);
      this.wait = Math.min(this.wait * 2, LONGEST_WAIT);
    };
  }

  close() {
    clearTimeout(this.timer);
    this.connected = false;
    if (!this.socket) return;
    this.socket.onclose = null;
    this.socket.close();
  }

  /** Returns a function that stops following. */
  follow(run: string, after: number, follower: Follower) {
    this.following = { run, after, follower };
    this.subscribe();
    return () => {
      if (this.following?.follower === follower) this.following = undefined;
    };
  }

  private subscribe() {
    if (!this.connected || !this.following) return;
    const { run, after } = this.following;
    this.socket?.send(JSON.stringify({ run, after }));
  }

  private receive(frame: Frame) {
    if (frame.type === "changed") return this.watcher.onChanged(frame.project);
    const following = this.following;
    if (following?.run !== frame.run) return;
    if (frame.type === "live") return following.follower.onLive(frame.nodes);

    // Frames of an earlier subscription may still be on their way: behind this one, or ahead.
    const fresh = frame.events.filter((event) => event.seq > following.after);
    if (fresh[0]?.seq !== following.after + 1) return;
    following.after += fresh.length;
    following.follower.onEvents(fresh);
  }
}
