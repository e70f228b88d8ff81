import { useMemo, useSyncExternalStore } from "react";
import { withQuery } from "../api/client";

export interface Route {
  page: "home" | "run" | "settings";
  project?: string;
  run?: string;
  view?: string;
  node?: string;
  /** A place in the result's diff, to be brought into view. */
  file?: string;
  line?: string;
  side?: string;
}

function parseRoute(hash: string): Route {
  const [, path = "", search] = hash.match(/^#?([^?]*)\??(.*)$/) ?? [];
  const query = new URLSearchParams(search);
  const value = (name: string) => query.get(name) ?? undefined;
  const run = path.match(/^\/runs\/([\w-]+)$/)?.[1];
  if (run) {
    const place = { file: value("file"), line: value("line"), side: value("side") };
    return { page: "run", run, view: value("view"), node: value("node"), ...place };
  }
  return { page: path === "/settings" ? "settings" : "home", project: value("project") };
}

export function href({ page, run, ...query }: Route): string {
  return withQuery({ home: "#/", run: `#/runs/${run}`, settings: "#/settings" }[page], query);
}

export function go(route: Route) {
  location.hash = href(route);
}

/** Moves within a page, which the Back button should not have to retrace. */
export function adjust(change: Partial<Route>) {
  location.replace(href({ ...parseRoute(location.hash), ...change }));
}

function subscribe(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parseRoute(hash), [hash]);
}
