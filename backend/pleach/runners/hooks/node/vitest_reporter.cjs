// A Vitest reporter, which also narrows the run and keeps it from stopping at a failure.
"use strict";

const coverage = require("./coverage.cjs");
const report = require("./report.cjs");

const wanted = report.selection("vitest");

function narrow(vitest, configs) {
  for (const config of configs) {
    config.passWithNoTests = true;
    if (config.coverage) config.coverage.thresholds = undefined;
  }
  if (wanted.fullNames && !configs.some((config) => config.testNamePattern)) {
    for (const each of [vitest.configOverride, ...configs]) each.testNamePattern = new RegExp(wanted.fullNames);
  }
  const [finder, method] = vitest.specifications
    ? [vitest.specifications, "getRelevantTestSpecifications"]
    : [vitest, "filterTestsBySource"];
  const find = finder[method].bind(finder);
  finder[method] = async (...args) =>
    (await find(...args)).filter((each) => wanted.files.includes(each.moduleId ?? each[1]));
}

function describe(errors) {
  const withDiff = (error) => {
    const text = report.describeError(error);
    return error?.diff ? text.replace(/\n\s+at |$/, (frame) => `\n${error.diff}${frame}`) : text;
  };
  return errors.map(withDiff).join("\n");
}

const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);
// A failed `beforeAll` marks its tests as skipped, but unlike the project's mark it leaves a result.
const isMeantToRun = (test) => Boolean(test.result) || !["skip", "todo"].includes(test.mode);

/** `inherited` are the errors of the hooks of the suites around it. */
function record(task, common, titles, inherited) {
  const { state, errors = [] } = task.result ?? {};
  if (task.tasks) {
    const own = state === "fail" ? errors : [];
    if (own.length && !testsIn(task).some(isMeantToRun)) {
      report.result({ ...common, status: "failed", message: describe(own) });
    }
    for (const inner of task.tasks) record(inner, common, [...titles, inner.name], [...inherited, ...own]);
    return;
  }
  let outcome = { status: "failed", message: "The run ended before this test did." };
  if (state === "fail") outcome = { status: "failed", message: describe(errors) };
  else if (inherited.length && isMeantToRun(task)) outcome = { status: "failed", message: describe(inherited) };
  else if (state === "pass") outcome = { status: task.fails ? "skipped" : "passed" };
  else if (!isMeantToRun(task) || state === "skip" || state === "todo") outcome = { status: "skipped" };
  if (outcome.status !== "passed" && state !== "fail" && report.isDeselected(wanted, titles)) return;
  report.result({ ...common, titles, line: task.location?.line, ...outcome });
}

module.exports = class {
  constructor() {
    const seen = new Set();
    let vitest;
    const recordFile = (file) => {
      if (seen.has(file.id)) return;
      seen.add(file.id);
      record(file, { runner: "vitest", file: file.filepath, project: file.projectName }, [], []);
    };
    const finish = (_, errors = []) => {
      vitest.state.getFiles().forEach(recordFile);
      if (vitest.config.dangerouslyIgnoreUnhandledErrors) return;
      for (const error of errors.filter((each) => !seen.has(each))) {
        seen.add(error);
        const message = `Outside any test: ${describe([error])}`;
        report.result({ runner: "vitest", file: error.VITEST_TEST_PATH, status: "failed", message });
      }
    };
    this.onInit = report.safely((started) => {
      vitest = started;
      const configs = [vitest.config, ...vitest.projects.map((project) => project.config)];
      for (const config of configs) config.bail = 0;
      if (wanted) narrow(vitest, configs);
    });
    this.onTestModuleEnd = report.safely((module) => recordFile(module.task));
    this.onCoverage = report.safely(coverage.recordIstanbul);
    // The second is its name before version 3.
    this.onTestRunEnd = this.onFinished = report.safely(finish);
  }
};
