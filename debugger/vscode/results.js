// Runs `cove test`, and reads its results and its coverage.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs/promises");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");

/** @typedef {{ message: string, path: string, line: number, actual: string | null, expected: string | null, report: string }} Failure */
/** @typedef {{ name: string, seconds: number, failure: Failure | null }} Result */
/** @typedef {{ isReached: boolean, branches: boolean[] }} Line */
/** @typedef {Map<string, Map<number, Line>>} Coverage By path, then by line from 1. */

/**
 * @typedef {object} Job
 * @property {string} cwd
 * @property {string} program
 * @property {string[]} only No names mean all tests.
 * @property {boolean} wantsCoverage
 * @property {AbortSignal} signal Stops the run as Ctrl-C would.
 * @property {(line: string) => void} onLine Hears each line of the output.
 * @property {(name: string) => void} onPassed Hears of a test as soon as it has passed.
 */

/**
 * There are no results if the package has errors. `errors` is all of standard error.
 * @param {string} cove
 * @param {Job} job
 * @returns {Promise<{ results: Result[], coverage: Coverage, errors: string }>}
 */
async function runTests(cove, job) {
  const scratch = await fs.mkdtemp(path.join(os.tmpdir(), "cove-tests-"));
  const [json, lcov] = ["results.json", "coverage.lcov"].map((name) => path.join(scratch, name));
  const words = ["test", job.program, "--json", json, ...job.only.flatMap((name) => ["--only", name])];
  if (job.wantsCoverage) words.push("--coverage", "--output", lcov);
  try {
    const child = spawn(cove, words, { cwd: job.cwd, stdio: ["ignore", "pipe", "pipe"] });
    job.signal.addEventListener("abort", () => child.kill("SIGINT"));
    let errors = "";
    readline.createInterface(child.stderr).on("line", (line) => {
      errors += `${line}\n`;
      job.onLine(line);
    });
    readline.createInterface(child.stdout).on("line", (line) => {
      job.onLine(line);
      const passed = /^ok {4}(.+?)( \(\d+ cases\))?$/.exec(line);
      if (passed) job.onPassed(passed[1]);
    });
    await once(child, "close");
    const [results, coverage] = await Promise.all([json, lcov].map((file) => fs.readFile(file, "utf8").catch(() => "")));
    return { results: results ? JSON.parse(results).tests : [], coverage: readLcov(coverage), errors };
  } finally {
    await fs.rm(scratch, { recursive: true, force: true });
  }
}

/**
 * @param {string} text
 * @returns {Coverage}
 */
function readLcov(text) {
  /** @type {Coverage} */
  const files = new Map();
  /** @type {Map<number, Line>} */
  let lines = new Map();
  for (const [, kind, rest] of text.matchAll(/^(SF|DA|BRDA):(.*)$/gm)) {
    if (kind === "SF") {
      files.set(rest, (lines = new Map()));
      continue;
    }
    const fields = rest.split(",").map(Number);
    const line = lines.get(fields[0]) ?? { isReached: false, branches: [] };
    const isReached = fields[fields.length - 1] > 0;
    if (kind === "DA") line.isReached = isReached;
    else line.branches.push(isReached);
    lines.set(fields[0], line);
  }
  return files;
}

module.exports = { runTests };
