// Changes the configuration that Jest has read, so that it runs once, runs on, and reports.
"use strict";

const path = require("path");
const coverage = require("./coverage.cjs");
const report = require("./report.cjs");

/** The run in progress. Other tools read Jest's configuration too, and get it as it is. */
let run = null;

function adapt({ globalConfig, configs, ...rest }) {
  const reporters = [...(globalConfig.reporters ?? [["default", {}]])];
  reporters.push([path.join(__dirname, "jest_reporter.cjs"), {}]);
  const changes = { bail: 0, reporters, watch: false, watchAll: false };
  let forProject = () => ({});
  const wanted = report.selection("jest");
  const roots = [...new Set([globalConfig, ...configs].map((each) => each.rootDir))];
  const watched = roots.flatMap(coverage.watchedIn);
  if (wanted) {
    const others = `^(?!(?:${wanted.files.map(report.escape).join("|")})$)`;
    forProject = (config) => ({ testPathIgnorePatterns: [...config.testPathIgnorePatterns, others] });
    changes.passWithNoTests = true;
    changes.coverageThreshold = undefined;
    if (wanted.fullNames && !globalConfig.testNamePattern) changes.testNamePattern = wanted.fullNames;
  } else if (watched.length && !globalConfig.collectCoverage && run.mayInstrument) {
    // Some versions match these from the top, and some from each project's folder.
    const collectCoverageFrom = roots.flatMap((top) => watched.map((file) => coverage.globFor(top, file)));
    Object.assign(changes, {
      collectCoverage: true,
      collectCoverageFrom,
      coverageDirectory: coverage.newFolder(),
      coverageReporters: ["none"],
      coverageThreshold: undefined,
    });
    const inProject = { collectCoverageFrom, coverageThreshold: undefined };
    forProject = () => inProject;
    run.isInstrumented = true;
  }
  return {
    ...rest,
    globalConfig: Object.freeze({ ...globalConfig, ...changes }),
    configs: configs.map((config) => Object.freeze({ ...config, ...forProject(config) })),
  };
}

const adapting = (readConfigs) => (...args) => {
  const read = readConfigs(...args);
  if (!run || run.isConfigured) return read;
  run.isConfigured = true;
  const adapted = (configs) => report.safely(adapt)(configs) ?? configs;
  return read.then ? read.then(adapted) : adapted(read);
};

const reporting = (runCLI) => async (argv, ...rest) => {
  const runsNoTests = argv.showConfig || argv.listTests || argv.clearCache || argv.collectTests;
  if (runsNoTests || !report.safely(report.begin)("jest")) return runCLI(argv, ...rest);
  report.hideFromChildren();
  const once = (mayInstrument) => {
    run = { mayInstrument };
    return runCLI({ ...argv, watch: false, watchAll: false }, ...rest);
  };
  try {
    const outcome = await once(true);
    // Istanbul's counters break a function that is turned into text and run elsewhere.
    const blamesCounters = (file) => /\bcov_\w+/.test(file.failureMessage ?? "");
    if (run.isInstrumented && outcome.results.testResults?.some(blamesCounters)) {
      report.write({ restarted: true });
      return await once(false);
    }
    report.safely(coverage.recordIstanbul)(outcome.results.coverageMap);
    return outcome;
  } finally {
    run = null;
    report.end();
  }
};

module.exports = (loaded) => {
  const { exports } = loaded;
  if (exports.readConfigs) exports.readConfigs = adapting(exports.readConfigs);
  else if (exports.runCLI) {
    // Its exports cannot be assigned to.
    const runCLI = { enumerable: true, value: reporting(exports.runCLI) };
    loaded.exports = Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(exports), runCLI });
  }
};
