// Gives Vitest one more reporter before its command line starts, and makes it run once.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const coverage = require("./coverage.cjs");
const report = require("./report.cjs");

const REPORTER = path.join(__dirname, "vitest_reporter.cjs");
const OTHER_COMMANDS = /^(bench|list|init|doctor|complete)$/;
const OTHER_OPTIONS = /^(-h|-v|--(help|version|clear-?cache|list-?tags|merge-?reports))(=|$)/i;

function addOptions(...options) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

function runOnce() {
  const [node, program, ...words] = process.argv;
  if (words[0] === "watch" || words[0] === "dev") words[0] = "run";
  process.argv = [node, program, ...words.filter((word) => !/^(-w|--watch(=true)?|--run)$/.test(word))];
  addOptions("--run");
}

function installedProvider(vitest, home) {
  const versionOf = (manifest) => JSON.parse(fs.readFileSync(manifest, "utf8")).version;
  const matches = report.safely((name) => {
    const manifest = require.resolve(`@vitest/coverage-${name}/package.json`, { paths: [vitest.config.root] });
    return versionOf(manifest) === versionOf(path.join(home, "package.json"));
  });
  return ["v8", "istanbul"].find((name) => matches(name));
}

function measure(vitest, home) {
  const configs = [vitest.config, ...vitest.projects.map((project) => project.config)];
  const watched = coverage.watchedIn(vitest.config.root);
  if (!watched.length || configs.some((each) => each.coverage.enabled || each.browser?.enabled)) return;
  const provider = installedProvider(vitest, home);
  if (!provider) return;
  const roots = [...new Set(configs.map((config) => config.root))];
  const changes = {
    all: true,
    enabled: true,
    include: roots.flatMap((top) => coverage.watchedIn(top).map((file) => coverage.globFor(top, file))),
    provider,
    reporter: [],
    reportsDirectory: coverage.newFolder(),
    thresholds: undefined,
  };
  for (const config of configs) Object.assign(config.coverage, changes);
}

/** The class is not public, but `--reporter` would replace the reporters in the configuration. */
async function attach(home) {
  const chunks = path.join(home, "dist", "chunks");
  const name = fs.readdirSync(chunks).find((each) => /^cli-api\..*\.js$/.test(each));
  const exported = Object.values(await import(pathToFileURL(path.join(chunks, name)).href));
  const { prototype } = exported.find((each) => typeof each === "function" && each.name === "Vitest");
  const { start } = prototype;
  prototype.start = function (...args) {
    prototype.start = start;
    this.reporters.push(new (require(REPORTER))());
    report.safely(measure)(this, home);
    return start.apply(this, args);
  };
}

function attachByOption() {
  const hasReporter = process.argv.some((word) => word.startsWith("--reporter"));
  addOptions(...(hasReporter ? [] : ["--reporter=default"]), `--reporter=${REPORTER}`);
}

module.exports = (program) => {
  const words = process.argv.slice(2);
  const runsNoTests = OTHER_COMMANDS.test(words[0]) || words.some((word) => OTHER_OPTIONS.test(word));
  if (runsNoTests || !report.begin("vitest")) return;
  report.hideFromChildren();
  runOnce();
  const home = program.replace(/[\\/](vitest\.mjs|dist[\\/]cli\.js)$/, "");
  const { runMain } = Module;
  Module.runMain = (...args) => {
    attach(home).catch(attachByOption).then(() => runMain(...args));
  };
};
