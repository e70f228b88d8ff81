import { Folder } from "lucide-react";
import { visible } from "../ui/format";
import { LineCounts } from "./FileDiff";
import type { PatchedFile } from "./patch";

export function FileTree({ files }: { files: PatchedFile[] }) {
  return (
    <nav className="file-tree" aria-label="Changed files">
      <Level files={files} depth={0} />
    </nav>
  );
}

function Level({ files, depth }: { files: PatchedFile[]; depth: number }) {
  const below = (file: PatchedFile) => file.path.split("/").slice(depth);
  const nested = files.filter((file) => below(file).length > 1);
  const folders = [...new Set(nested.map((file) => below(file)[0] ?? ""))];
  return (
    <ul>
      {folders.map((folder) => (
        <li key={`${folder}/`}>
          <span className="row quiet">
            <Folder />
            <span className="clipped">{visible(folder)}</span>
          </span>
          <Level files={nested.filter((file) => below(file)[0] === folder)} depth={depth + 1} />
        </li>
      ))}
      {files
        .filter((file) => below(file).length === 1)
        .map((file) => (
          <li key={file.anchor}>
            <button
              type="button"
              className="row"
              title={file.path}
              onClick={() => reveal(file.anchor)}
            >
              <span className="clipped grow">{visible(below(file)[0] ?? "")}</span>
              <LineCounts {...file} />
            </button>
          </li>
        ))}
    </ul>
  );
}

function reveal(anchor: string) {
  const file = document.getElementById(anchor);
  file?.scrollIntoView();
  file?.querySelector("button")?.focus({ preventScroll: true });
}
