// What F5 finds to run, when the folder that is open holds several packages.

const assert = require("node:assert/strict");
const path = require("node:path");
const { test } = require("node:test");
const { findTargets } = require("../targets");

const repository = path.resolve(__dirname, "../../..");
const cove = process.env.COVE ?? path.join(repository, "target/debug/cove");
const examples = path.join(repository, "examples");
const [orders, race] = ["orders", "race"].map((name) => path.join(examples, name));

/** @param {string} program */
const find = (program) => findTargets(cove, { program, cwd: examples }, async () => [orders, race]);

test("a file of a package means its run", async () => {
  for (const file of ["shipping/shipping.cove", "cove.toml"]) {
    assert.deepEqual(await find(path.join(orders, file)), [{ program: "orders", cwd: orders }]);
  }
});

test("a run is found in a package further down", async () => {
  assert.deepEqual(await find("orders"), [{ program: "orders", cwd: orders }]);
  assert.deepEqual(await find("absent"), []);
});

test("a folder that is in no package means the runs of those in it", async () => {
  const found = await find(examples);
  assert.deepEqual([...new Set(found.map((target) => target.cwd))], [orders, race]);
});
