// Listens to Node's own test runner. Each process that runs tests reports them, and the one that
// `node --test` starts adds what became of files as a whole.
"use strict";

const childProcess = require("child_process");
const { readFileSync } = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const coverage = require("./coverage.cjs");
const report = require("./report.cjs");

const runner = "node:test";
const wanted = report.selection(runner);
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const isCommand = !isChild && process.execArgv.includes("--test");
const hasChildren = isCommand && !/test-isolation[= ]none/.test(process.execArgv.join(" "));
const home = process.cwd();
const entry = isChild && require("fs").realpathSync(process.argv[1]);
let isOutermost;
let isListening = false;

const fileOf = ({ file }) => file && (file.startsWith("file:") ? fileURLToPath(file) : path.resolve(home, file));
const isFile = (event) => event.nesting === 0 && path.resolve(home, event.name) === fileOf(event);
const describe = ({ error }) => report.describeError(error?.cause ?? error);

/** Node has read its options by now, so only another process can go without one. */
function runWithoutWatching() {
  const options = process.execArgv.filter((word) => !/^--watch(-preserve-output)?$/.test(word));
  const words = [...options, ...process.argv.slice(1)];
  process.exit(childProcess.spawnSync(process.execPath, words, { stdio: "inherit" }).status ?? 1);
}

function narrowChildren() {
  const { prototype } = childProcess.ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    if (options.envPairs?.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="))) {
      const { args } = options;
      if (!args.some((word) => wanted.files.includes(path.resolve(home, word)))) {
        Object.assign(options, { file: "true", args: ["true"] });
      } else if (wanted.outerNames && !args.some((word) => word.startsWith("--test-name-pattern"))) {
        // A subtest is only found by running the test around it.
        args.splice(1, 0, `--test-name-pattern=${wanted.outerNames}`);
      }
    }
    return spawn.call(this, options);
  };
}

function listenForFiles(stream) {
  const errors = new Map();
  const on = (type, listener) => stream.on(type, report.safely(listener));
  on("test:stderr", (event) => errors.set(fileOf(event), (errors.get(fileOf(event)) ?? "").slice(-8000) + event.message));
  on("test:fail", (event) => {
    if (!isFile(event) || event.details.error?.failureType === "subtestsFailed") return;
    const message = errors.get(fileOf(event)) || describe(event.details);
    report.result({ runner, file: fileOf(event), status: "failed", message });
  });
  on("test:pass", (event) => {
    const file = fileOf(event);
    if (!isFile(event) || (wanted && !wanted.files.includes(file))) return;
    // Node counts any file that defines no test as one, even if it only serves the others.
    const source = readFileSync(file, "utf8");
    const isScript = /\b(assert|expect)\b/.test(source) && !/node:test|\bexports?\b/.test(source);
    if (isScript) report.result({ runner, file, status: "passed" });
  });
}

function listenForTests(stream) {
  /** The suites and tests that have started and not ended, each with the results inside it. */
  const open = [];
  let count = 0;
  const finish = (event, hasPassed) => {
    if (isFile(event)) return;
    const file = entry || fileOf(event) || process.argv[1];
    const around = open.slice(0, event.nesting);
    const titles = [...around.map(({ name }) => name), event.name];
    const message = hasPassed ? "" : describe(event.details);
    const isExcused = [event.skip, event.todo, event.expectFailure].some((mark) => mark !== undefined && mark !== false);
    if (event.details?.type === "suite") {
      if (hasPassed || isExcused || event.details.error?.failureType === "subtestsFailed") return;
      const inside = open[event.nesting].inside.filter(({ status }) => status !== "skipped");
      for (const test of inside) report.result({ ...test, status: "failed", message: test.ownMessage || message });
      // Node 20 runs the hooks of a suite even when it leaves out all of its tests.
      const isWanted = new RegExp(wanted?.outerNames ?? "").test(titles.join(" "));
      if (!inside.length && isWanted) report.result({ runner, file, status: "failed", message });
      return;
    }
    if (isExcused && report.isDeselected(wanted, titles)) return;
    const isCancelled = event.details?.error?.failureType === "cancelledByParent";
    const status = isExcused && (hasPassed || !event.expectFailure) ? "skipped" : hasPassed ? "passed" : "failed";
    const line = fileOf(event) === file ? event.line : undefined;
    const test = { runner, key: count++, file, titles, status, line };
    report.result({ ...test, message: status === "failed" ? message : "" });
    for (const { inside } of around) inside.push({ ...test, ownMessage: isCancelled ? "" : message });
  };
  stream.on("test:start", ({ name, nesting }) => open.splice(nesting, Infinity, { name, inside: [] }));
  stream.on("test:diagnostic", ({ message }) => {
    if (!/generated asynchronous activity/.test(message)) return;
    report.safely(report.result)({ runner, file: entry || process.argv[1], status: "failed", message });
  });
  stream.on("test:pass", report.safely((event) => finish(event, true)));
  stream.on("test:fail", report.safely((event) => finish(event, false)));
}

function start() {
  if (isCommand && process.execArgv.includes("--watch")) runWithoutWatching();
  if (!report.begin(runner)) return false;
  if (!hasChildren) report.hideFromChildren();
  else if (wanted) narrowChildren();
  if (isCommand && !hasChildren) awaitFirstEvent();
  // A script that is run by itself has loaded the project's source before it is known for a test.
  if (isCommand) report.safely(() => coverage.startV8(!hasChildren)())();
  return true;
}

/** Without isolation, the stream is made before the preload runs, and shows only as it speaks. */
function awaitFirstEvent() {
  const { prototype } = require("stream").Readable;
  const { emit } = prototype;
  prototype.emit = function (...args) {
    if (this.constructor.name === "TestsStream" && args[0] !== "newListener") {
      delete prototype.emit;
      module.exports(this);
    }
    return emit.apply(this, args);
  };
}

/** It is called as `node --test` or one of its children starts, and with each stream of events. */
module.exports = (stream) => {
  isOutermost = isOutermost ?? start();
  if (!isOutermost || !stream || isListening) return;
  isListening = true;
  if (!isChild) listenForFiles(stream);
  if (!hasChildren) listenForTests(stream);
};
