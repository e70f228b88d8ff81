import { useMemo } from "react";
import { Log } from "../ui/Log";
import { FileDiff } from "./FileDiff";
import { filesOf } from "./patch";

/** A short patch that is quoted somewhere, and which may have been cut short. */
export default function QuotedDiff({ text }: { text: string }) {
  const files = useMemo(() => filesOf(text), [text]);
  if (!files.length) return <Log label="Diff" text={text} />;
  return files.map((file) => <FileDiff key={file.anchor} file={file} layout="unified" startOpen />);
}
