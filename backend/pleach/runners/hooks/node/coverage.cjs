// Finds the lines of the watched files that never ran, from Istanbul's counts or from V8's.
"use strict";

const { existsSync, mkdtempSync, readFileSync, readdirSync } = require("fs");
const path = require("path");
const { fileURLToPath, pathToFileURL } = require("url");
const report = require("./report.cjs");

const watched = report.request.watched
  .filter((file) => /\.([cm]?[jt]sx?|vue|svelte)$/.test(file) && !/\.d\.[cm]?ts$/.test(file))
  .map((file) => path.join(report.root, file))
  .filter((file) => existsSync(file));

const watchedIn = (folder) => watched.filter((file) => file.startsWith(path.join(folder, path.sep)));
const globFor = (folder, file) => path.relative(folder, file).replace(/[\\*?[\]{}()!+@|]/g, "\\$&");
const newFolder = () => mkdtempSync(path.join(report.folder, "coverage-"));

/** For each line with more than comments and brackets: its number, and the offset of that code. */
function linesOfCode(source) {
  const stringOrComment = /(["'])(?:\\.|(?!\1)[^\\\n])*\1|`(?:\\[^]|[^\\`])*`|\\.|(\/\/.*|\/\*[^]*?\*\/|^#!.*)/g;
  const blank = (text, _, comment) => (comment ? text.replace(/[^\n]/g, " ") : text);
  const lines = [];
  let offset = 0;
  for (const [index, text] of source.replace(stringOrComment, blank).split("\n").entries()) {
    // What opens a branch belongs to the code around it, and says nothing of the branch.
    const isFrame = /^[\s}]*(else|try|finally|do)[\s{]*$/.test(text);
    const column = text.search(/[^\s{}()[\];,]/);
    if (column >= 0 && !isFrame) lines.push({ line: index + 1, offset: offset + column });
    offset += text.length + 1;
  }
  return lines;
}

/** Null says that the file ran in a form which cannot be mapped to its source. */
function record(file, lines) {
  report.write({ measured: report.relative(file), unrun: lines && lines.map(({ line }) => line) });
}

function recordIstanbul(map) {
  for (const file of watched.filter((each) => map.data[each])) {
    const { statementMap, s: counts } = map.fileCoverageFor(file);
    const source = readFileSync(file, "utf8");
    const [unrun, run] = [new Set(), new Set()];
    let last = 0;
    for (const [id, { start, end }] of Object.entries(statementMap)) {
      last = Math.max(last, end.line);
      if (counts[id] > 0) run.add(start.line);
      else for (let line = start.line; line <= end.line; line++) unrun.add(line);
    }
    const fits = last <= source.split("\n").length;
    record(file, fits ? linesOfCode(source).filter(({ line }) => unrun.has(line) && !run.has(line)) : null);
  }
}

/** The lines that one load of a file left out. Null if V8 was given other text than the file's. */
function unrunIn(script, file, source, lines) {
  const ranges = script.functions.flatMap((each) => each.ranges);
  const [whole] = ranges;
  // Node's own stripping of types moves nothing, and adds only a comment.
  const comments = [file, pathToFileURL(file).href].map((name) => `\n\n//# sourceURL=${name}`);
  const lengths = ["", ...comments].map((comment) => source.length + comment.length);
  if (whole?.startOffset !== 0 || !lengths.includes(whole.endOffset)) return null;
  const ran = new Uint8Array(whole.endOffset);
  ranges.sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset);
  for (const { startOffset, endOffset, count } of ranges) ran.fill(count ? 1 : 0, startOffset, endOffset);
  return lines.filter(({ offset }) => !ran[offset]);
}

function recordV8(scripts, loadedEarly, home) {
  const loads = new Map();
  for (const script of scripts) {
    const file = script.url.startsWith("file:") ? fileURLToPath(script.url) : script.url;
    if (!file.startsWith(report.root) || file.includes("/node_modules/")) continue;
    if (!loads.has(file)) loads.set(file, []);
    loads.get(file).push(script);
  }
  const stem = (file) => path.parse(file).name;
  const isBuilt = (file) => /(^|\/)\.?(dist|build|out)\//.test(report.relative(file));
  for (const file of watched) {
    const source = readFileSync(file, "utf8");
    const lines = linesOfCode(source);
    if (loadedEarly.includes(file)) record(file, null);
    else if (loads.has(file)) {
      const each = loads.get(file).map((script) => unrunIn(script, file, source, lines));
      const sets = each.map((unrun) => new Set(unrun));
      record(file, each.includes(null) ? null : lines.filter((line) => sets.every((set) => set.has(line))));
    } else if (/\.[cm]?js$/.test(file) && watchedIn(home).includes(file)) {
      const mayBeCopied = [...loads.keys()].some((other) => isBuilt(other) || stem(other) === stem(file));
      if (!mayBeCopied) record(file, lines);
    }
  }
}

/**
 * Starts V8's counting in this process, if `here`. Gives a function to call once tests are sure to
 * run, which has child processes count too, and records it all at the exit.
 */
function startV8(here) {
  if (!watched.length) return () => {};
  const [loadedEarly, home] = [Object.keys(require.cache), process.cwd()];
  // The project's own tool, such as c8. Reading through a second session would reset its counts.
  const theirs = process.env.NODE_V8_COVERAGE;
  const session = here && !theirs ? new (require("inspector").Session)() : null;
  session?.connect();
  session?.post("Profiler.enable");
  session?.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  let folder;
  const finish = () => {
    const scripts = [];
    session?.post("Profiler.takePreciseCoverage", (_, taken) => scripts.push(taken.result));
    if (here && theirs) require("v8").takeCoverage();
    for (const name of readdirSync(folder).filter((each) => each.endsWith(".json"))) {
      const { result } = JSON.parse(readFileSync(path.join(folder, name), "utf8"));
      scripts.push(result.filter(({ url }) => !/^node:|\/node_modules\//.test(url)));
    }
    if (scripts.length) recordV8(scripts.flat(), theirs ? [] : loadedEarly, home);
  };
  return () => {
    if (folder) return;
    folder = theirs ? path.resolve(theirs) : (process.env.NODE_V8_COVERAGE = newFolder());
    process.on("exit", report.safely(finish));
  };
}

module.exports = { globFor, newFolder, recordIstanbul, startV8, watched, watchedIn };
