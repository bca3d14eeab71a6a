// What the Testing view is told of a run of `cove test`.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { runTests } = require("../results");

const cove = process.env.COVE ?? path.resolve(__dirname, "../../../target/debug/cove");

const SOURCE = `fn sign(n: Int) -> Int {
  if n < 0 {
    return -1
  }
  1
}
test fn fails() -> Result<Unit, Error> {
  assertEqual(sign(1), 2)
}
test fn passes(n: Int) -> Result<Unit, Error> { Ok(()) }
test fn spins() -> Result<Unit, Error> {
  while true {}
  Ok(())
}`;

/**
 * Stops the run once a test has passed, if there is more to it.
 * @param {import("node:test").TestContext} t
 * @param {string} text
 * @param {string[]} only
 */
async function run(t, text, only) {
  const cwd = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "cove é ")));
  t.after(() => fs.rmSync(cwd, { recursive: true }));
  const [program, stop] = [path.join(cwd, "main.cove"), new AbortController()];
  fs.writeFileSync(program, text);
  const onPassed = (/** @type {string} */ name) => name === "main.passes" && only.length === 0 && stop.abort();
  return { program, ...(await runTests(cove, { cwd, program, only, wantsCoverage: true, signal: stop.signal, onLine() {}, onPassed })) };
}

test("a failure has its place and its values, and each line its coverage", async (t) => {
  const { program, results, coverage } = await run(t, SOURCE, ["main.fails", "main.passes"]);
  const { path: file, line, actual, expected } = results[0].failure ?? {};
  assert.deepEqual([file, line, actual, expected, results[1].failure], [program, 8, "1", "2", null]);
  assert.deepEqual(coverage.get(program)?.get(2)?.branches.sort(), [false, true]);
  assert.deepEqual([2, 3, 5].map((number) => coverage.get(program)?.get(number)?.isReached), [true, false, true]);
});

test("a run that is stopped keeps what it has found", async (t) => {
  const { results } = await run(t, SOURCE, []);
  assert.deepEqual(results.map((result) => result.failure?.message.slice(0, 9)), ["assertion", undefined, "it was in"]);
});

test("a package with errors has no results", async (t) => {
  const { results, errors } = await run(t, "fn f() { nope }", []);
  assert.deepEqual(results, []);
  assert.match(errors, /there is no `nope` here/);
});
