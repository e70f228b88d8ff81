// Makes Mocha run once, go on past a failure or a file that does not load, and report.
// With `--parallel`, each worker reports its own files.
"use strict";

const { readFileSync } = require("fs");
const path = require("path");
const { inspect } = require("util");
const coverage = require("./coverage.cjs");
const report = require("./report.cjs");

const wanted = report.selection("mocha");
const isWorker = /[\\/]mocha[\\/]lib[\\/]nodejs[\\/]worker\.c?js$/.test(process.argv[1] ?? "");
// Now, since `--require` may load the project's source before any test does.
const measure = isWorker ? null : report.safely(coverage.startV8)(true);
const keys = new Map();
/** The outermost instance, and how many of its files did not load. */
let run = null;

const hasWorkers = ({ options }) => options.parallel && !(options.jobs <= 1) && !isWorker;

function owns(mocha) {
  if (!run && report.safely(report.begin)("mocha")) {
    run = { mocha, unloaded: 0 };
    if (!hasWorkers(mocha)) report.hideFromChildren();
    report.safely(measure)();
    mocha.options.bail = false;
    if (wanted) mocha.options.failZero = false;
  }
  return run?.mocha === mocha;
}

function release() {
  run = null;
  report.end();
}

/** A file without tests, or with hooks at its top level, may be what the wanted tests rest on. */
function isNeeded(mocha, file) {
  const isSame = (other) => path.resolve(other) === path.resolve(file);
  if (!wanted || [...wanted.files, ...(mocha.options.file ?? [])].some(isSame)) return true;
  if (!wanted.files.length) return false;
  const source = report.safely(readFileSync)(file, "utf8") ?? "";
  const setsUp = /^((before|after)(Each)?|setup|teardown|suite(Setup|Teardown))\(|^global(This)?\.|\bshould\(\)|\bchai\.use\(/m;
  return setsUp.test(source) || !/^\s*(describe|context|suite|it|test)[.(]/m.test(source);
}

/** Gives a function to call if the file fails to load, which takes out what it had defined. */
function checkpoint(mocha, file) {
  const lists = ["suites", "tests", "_onlySuites", "_onlyTests"].map((name) => mocha.suite[name] ?? []);
  const lengths = lists.map((list) => list.length);
  return (error) => {
    report.result({ runner: "mocha", file, status: "failed", message: report.describeError(error) });
    if (isWorker) {
      release();
      throw error;
    }
    console.error(`\n Exception while loading ${file}:`, error);
    run.unloaded += 1;
    lists.forEach((list, n) => list.splice(lengths[n]));
    // An error inside `describe` leaves it open, and the next file's tests would go into it.
    if (mocha.options.ui !== "exports") mocha.ui(mocha.options.ui);
  };
}

function describe(error) {
  const text = report.describeError(error);
  if (!error?.showDiff || error.expected === undefined) return text;
  const values = `\nexpected: ${inspect(error.expected, { depth: 4 })}\nactual: ${inspect(error.actual, { depth: 4 })}`;
  return text.replace(/\n\s+at |$/, (frame) => values + frame);
}

const suitesIn = (suite) => [suite, ...suite.suites.flatMap(suitesIn)];
const testsIn = (suite) => suitesIn(suite).flatMap((each) => each.tests);

function listen(runner, { grep, invert }) {
  const statuses = new Map();
  // A retry is a copy, which takes the place of the first in its suite.
  const first = (test) => test.retriedTest?.() ?? test;
  const record = (test, status, message) => {
    if (statuses.get(first(test)) === "failed") return;
    statuses.set(first(test), status);
    if (!keys.has(first(test))) keys.set(first(test), keys.size);
    const titles = [test.title];
    for (let suite = test.parent; suite && !suite.root; suite = suite.parent) titles.unshift(suite.title);
    report.result({ runner: "mocha", key: keys.get(first(test)), file: test.file, titles, status, message });
  };
  const isSelected = (test) => !grep || test.fullTitle().search(grep) >= 0 !== Boolean(invert);
  const failHook = (hook, message) => {
    const isAfterAll = hook.title.startsWith('"after all"');
    const current = hook.title.includes(' each" hook') && hook.ctx?.currentTest;
    if (current) record(current, "failed", message);
    // Mocha leaves the rest of the suite out, and says nothing of them.
    const tests = testsIn(hook.parent).filter(isSelected);
    for (const test of tests) {
      const status = statuses.get(first(test));
      if (!status && test.isPending()) record(test, "skipped");
      else if (!status || (isAfterAll && status === "passed")) record(test, "failed", message);
    }
  };
  const fail = (failed, error) => {
    if (failed.type === "test") record(failed, "failed", describe(error));
    else if (failed.type === "hook") failHook(failed, `${failed.title}: ${describe(error)}`);
    else report.result({ runner: "mocha", status: "failed", message: `Outside any test: ${describe(error)}` });
  };
  runner.on("pass", report.safely((test) => record(test, "passed")));
  runner.on("pending", report.safely((test) => record(test, "skipped")));
  runner.on("fail", report.safely(fail));
}

function patchMocha({ prototype }) {
  const { loadFiles, loadFilesAsync, run: runTests } = prototype;

  // Each file by itself, so that it is known which one failed.
  function* oneByOne(mocha) {
    const files = mocha.files.filter((file) => isNeeded(mocha, file));
    for (const file of files) {
      mocha.files = [file];
      yield checkpoint(mocha, file);
    }
    mocha.files = files;
  }

  prototype.loadFiles = function (done) {
    if (!owns(this)) return loadFiles.call(this, done);
    for (const recover of oneByOne(this)) {
      try {
        loadFiles.call(this);
      } catch (error) {
        recover(error);
      }
    }
    return done?.();
  };

  if (loadFilesAsync) {
    prototype.loadFilesAsync = async function (...args) {
      if (!owns(this)) return loadFilesAsync.apply(this, args);
      for (const recover of oneByOne(this)) await loadFilesAsync.apply(this, args).catch(recover);
    };
  }

  prototype.run = function (done) {
    if (!owns(this)) return runTests.call(this, done);
    const own = run;
    for (const suite of suitesIn(this.suite)) suite.bail(false);
    if (hasWorkers(this)) this.files = this.files.filter((file) => isNeeded(this, file));
    else if (wanted?.fullNames && !this.options.grep) this.grep(new RegExp(wanted.fullNames));
    const runner = runTests.call(this, (failures) => {
      release();
      // A worker may be ended without the chance to write its counts.
      if (isWorker && coverage.watched.length) report.safely(require("v8").takeCoverage)();
      return done?.(own.unloaded ? failures + own.unloaded : failures);
    });
    if (own.unloaded && !done) process.exitCode = 1;
    if (!hasWorkers(this)) listen(runner, this.options);
    return runner;
  };
}

module.exports = ({ exports }) => {
  const { runMocha } = exports;
  if (runMocha) {
    exports.runMocha = (mocha, options) => {
      owns(mocha);
      return runMocha(mocha, { ...options, watch: false });
    };
  } else if (exports.prototype?.loadFiles) patchMocha(exports);
};
