import "react-diff-view/style/index.css";
import "./diff.css";
import { memo, type ReactNode, useMemo, useState } from "react";
import {
  Decoration,
  Diff,
  type GutterOptions,
  getChangeKey,
  Hunk,
  type ViewType,
} from "react-diff-view";
import type { LineComment } from "../api/types";
import { Fold } from "../ui/Fold";
import { visible } from "../ui/format";
import { CommentForm, PendingComment } from "./Comments";
import { lineOf, type PatchedFile } from "./patch";
import { coloured } from "./syntax";

const KINDS = { add: "new", delete: "deleted", rename: "renamed", copy: "copied", modify: "" };

interface Props {
  file: PatchedFile;
  layout: ViewType;
  startOpen: boolean;
  /** Without these two, lines cannot be commented on. */
  comments?: LineComment[];
  onComments?(comments: LineComment[]): void;
}

export const FileDiff = memo(function FileDiff(props: Props) {
  const { file, startOpen } = props;
  const kind = KINDS[file.data.type];
  return (
    <div className="file-diff" id={props.comments && file.anchor}>
      <Fold
        startOpen={startOpen}
        summary={
          <>
            <span className="mono clipped">{visible(file.path)}</span>
            <span className="grow">{kind && <span className="badge quiet">{kind}</span>}</span>
            <LineCounts {...file} />
          </>
        }
      >
        {file.data.hunks.length ? (
          <Lines {...props} />
        ) : (
          <p className="quiet no-lines">No lines of text changed.</p>
        )}
      </Fold>
    </div>
  );
});

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="small usage">
      {added > 0 && <span className="good">+{added}</span>}{" "}
      {removed > 0 && <span className="bad">−{removed}</span>}
    </span>
  );
}

function Lines({ file, layout, comments = [], onComments }: Props) {
  const { path, data } = file;
  const tokens = useMemo(() => coloured(path, data.hunks), [path, data]);
  const [writingAt, setWritingAt] = useState<string>();
  const stopWriting = () => setWritingAt(undefined);

  const widgets: Record<string, ReactNode> = {};
  for (const change of onComments ? data.hunks.flatMap((hunk) => hunk.changes) : []) {
    const [key, { line, side }] = [getChangeKey(change), lineOf(change)];
    const here = comments.filter((at) => at.path === path && at.line === line && at.side === side);
    if (!here.length && key !== writingAt) continue;
    const add = (text: string) => {
      onComments?.([...comments, { path, line, side, text }]);
      stopWriting();
    };
    widgets[key] = (
      <div className="line-comments stack tight">
        {here.map((comment) => (
          <PendingComment
            key={comments.indexOf(comment)}
            text={comment.text}
            onRemove={() => onComments?.(comments.filter((other) => other !== comment))}
          />
        ))}
        {key === writingAt && <CommentForm onAdd={add} onCancel={stopWriting} />}
      </div>
    );
  }

  function gutter({ change, side, renderDefault }: GutterOptions) {
    const at = lineOf(change);
    if (!onComments || side !== at.side) return renderDefault();
    return (
      <button
        type="button"
        aria-label={`Comment on ${side === "old" ? "old " : ""}line ${at.line} of ${path}`}
        onClick={() => setWritingAt(getChangeKey(change))}
      >
        {renderDefault()}
      </button>
    );
  }

  return (
    <Diff
      diffType={data.type}
      hunks={data.hunks}
      viewType={layout}
      tokens={tokens}
      widgets={widgets}
      renderGutter={gutter}
      optimizeSelection
    >
      {(hunks) =>
        hunks.flatMap((hunk) => [
          <Decoration key={`before ${hunk.content}`}>{hunk.content}</Decoration>,
          <Hunk key={hunk.content} hunk={hunk} />,
        ])
      }
    </Diff>
  );
}
