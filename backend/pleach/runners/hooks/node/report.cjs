// What Pleach has asked of this process, and the report that it writes back: a JSON object a line.
"use strict";

// Taken now, since tests replace them with fakes.
const { mkdirSync, openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { stringify } = JSON;
const path = require("path");

const MOST_NAMES = 300;
const LONGEST_MESSAGE = 20000;

const folder = process.env.PLEACH_PROBE;
const request = JSON.parse(readFileSync(path.join(folder, "request.json"), "utf8"));
const root = realpathSync(request.root);
let descriptor;
let running = null;

function write(record) {
  if (descriptor === undefined) {
    const reports = path.join(folder, "reports", "node");
    mkdirSync(reports, { recursive: true });
    const time = String(process.hrtime.bigint()).padStart(24, "0");
    descriptor = openSync(path.join(reports, `${time}-${process.pid}.jsonl`), "a");
  }
  writeSync(descriptor, `${stringify(record)}\n`);
}

/** Says that `runner` has started. False if it is only the subject of another's test. */
function begin(runner) {
  if (running) return false;
  write({ started: runner });
  running = runner;
  return true;
}

function end() {
  running = null;
}

/** Tests see the environment that they would have had, and what they start reports nothing. */
function hideFromChildren() {
  const { env } = process;
  const options = (env.NODE_OPTIONS ?? "").split(env.PLEACH_NODE_PRELOAD ?? "\0").join("").trim();
  if (options) env.NODE_OPTIONS = options;
  else delete env.NODE_OPTIONS;
  const isKept = (each) => each !== path.join(__dirname, "bin");
  if (env.PATH) env.PATH = env.PATH.split(path.delimiter).filter(isKept).join(path.delimiter);
  env.PLEACH_PROBE = path.join(folder, "nested");
  delete env.PLEACH_NODE_PRELOAD;
}

const relative = (file) => path.relative(root, path.resolve(file)).split(path.sep).join("/");
const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const withoutRoot = (text) => String(text).split(`${root}/`).join("");

/** No `titles` means the file itself. A later result with the same `key` replaces this one. */
function result({ file, titles = [], message = "", ...rest }) {
  write({
    ...rest,
    file: file ? relative(file) : null,
    titles: titles.map((title) => String(title).split(root).join("<root>")),
    message: withoutRoot(String(message).split(`file://${root}`).join(root)).slice(0, LONGEST_MESSAGE),
  });
}

function describeError(error) {
  if (!error || typeof error !== "object") return String(error);
  const { stack, message = "", cause } = error;
  const trace = typeof stack === "string" ? stack : "";
  const text = trace.includes(message) ? trace : `${message}\n${trace}`;
  return typeof cause?.message === "string" ? `${text}\nCaused by: ${cause.message}` : text;
}

/** Which of a runner's files and tests are wanted. Null if all are. */
function selection(runner) {
  if (!request.only.length) return null;
  const tests = request.only.filter((test) => test.runner === runner);
  if (tests.some((test) => !test.file)) return null;
  const files = tests.map((test) => path.join(root, test.file));
  const titled = tests.map(({ id, file }) => {
    const at = id.indexOf(`${file} > `);
    return at < 0 ? null : id.slice(at + file.length + 3);
  });
  const byName = titled.length > 0 && titled.length <= MOST_NAMES && !titled.includes(null);
  // Runners join titles in either way, and a counter may be Pleach's or part of the title.
  const loosely = (text) =>
    escape(text.trim())
      .replace(/\s* > \s*/g, "(?:\\s*>)?\\s*")
      .replace(/<root>/g, ".*")
      .replace(/ #\d+$/, "(?:$&)?");
  const anyOf = (texts) => `^[\\s>]*(?:${[...new Set(texts)].map(loosely).join("|")})\\s*$`;
  const beginnings = (text) => text.split(" > ").map((_, n, parts) => parts.slice(0, n + 1).join(" > "));
  return {
    files: [...new Set(files)],
    fullNames: byName ? anyOf(titled) : null,
    outerNames: byName ? anyOf(titled.flatMap(beginnings)) : null,
  };
}

/** Whether a skipped test was only left out because others were asked for. */
function isDeselected(wanted, titles) {
  return Boolean(wanted?.fullNames) && !new RegExp(wanted.fullNames).test(titles.join(" "));
}

/** A fault in a hook must not reach the runner. */
function safely(action) {
  return function (...args) {
    try {
      return action.apply(this, args);
    } catch {
      return undefined;
    }
  };
}

module.exports = {
  begin,
  describeError,
  end,
  escape,
  folder,
  hideFromChildren,
  isDeselected,
  relative,
  request,
  result,
  root,
  safely,
  selection,
  write,
};
