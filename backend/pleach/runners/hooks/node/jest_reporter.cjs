// A Jest reporter, which records each file's results as they come.
"use strict";

const report = require("./report.cjs");

const wanted = report.selection("jest");

function record({ context }, { testFilePath: file, testResults, testExecError, failureMessage }) {
  const { displayName } = context.config;
  const common = { runner: "jest", file, project: displayName?.name ?? displayName };
  // With results, it comes from an `afterAll` or from outside any test.
  const fault = testExecError ? failureMessage || report.describeError(testExecError) : "";
  const hasRun = (test) => test.status === "passed" || test.status === "failed";
  if (fault && !testResults.some(hasRun)) report.result({ ...common, status: "failed", message: fault });
  for (const test of testResults) {
    const titles = [...test.ancestorTitles, test.title];
    if (!hasRun(test) && report.isDeselected(wanted, titles)) continue;
    let outcome = { status: hasRun(test) && !test.failing ? "passed" : "skipped" };
    if (test.status === "failed") outcome = { status: "failed", message: test.failureMessages.join("\n") };
    else if (fault && hasRun(test)) outcome = { status: "failed", message: fault };
    report.result({ ...common, titles, line: test.location?.line, ...outcome });
  }
}

module.exports = class {
  onTestResult(test, results) {
    report.safely(record)(test, results);
  }
};
