// A debugging session, driven by the client that VS Code's own adapters are tested with.

const assert = require("node:assert/strict");
const path = require("node:path");
const { test } = require("node:test");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const repository = path.resolve(__dirname, "../../..");
const cove = process.env.COVE ?? path.join(repository, "target/debug/cove");
const orders = path.join(repository, "examples/orders");
const main = path.join(orders, "app/main.cove");

test("a session on the orders example", async (t) => {
  const client = new DebugClient(cove, "dap", "cove");
  client.defaultTimeout = 60_000;
  await client.start();
  t.after(() => client.stop());
  const thread = { threadId: 1 };

  /** @param {() => Promise<unknown>} move */
  const stopAfter = async (move) => {
    const [stopped] = await Promise.all([client.waitForEvent("stopped"), move()]);
    const frames = (await client.stackTraceRequest(thread)).body.stackFrames;
    return { reason: stopped.body.reason, names: frames.map((frame) => frame.name), top: frames[0] };
  };

  await client.hitBreakpoint({ program: "orders", cwd: orders }, { path: main, line: 12 });

  const inside = await stopAfter(() => client.stepInRequest(thread));
  assert.deepEqual(inside.names, ["app.invoice", "app.main"]);
  const [locals] = (await client.scopesRequest({ frameId: inside.top.id })).body.scopes;
  const { variables } = (await client.variablesRequest(locals)).body;
  assert.deepEqual(variables.map((variable) => variable.name), ["order", "catalog"]);
  const customer = await client.evaluateRequest({ expression: "order.customer", frameId: inside.top.id, context: "hover" });
  assert.equal(customer.body.result, '"Harbour Cafe"');

  const back = await stopAfter(() => client.stepBackRequest(thread));
  assert.deepEqual([back.names, back.top.line], [["app.main"], 12]);

  await client.setBreakpointsRequest({ source: { path: main }, breakpoints: [] });
  const failure = await stopAfter(() => client.continueRequest(thread));
  assert.equal(failure.reason, "exception");
  assert.equal((await client.exceptionInfoRequest(thread)).body.breakMode, "unhandled");

  const [exited] = await Promise.all([client.waitForEvent("exited"), client.waitForEvent("terminated"), client.continueRequest(thread)]);
  assert.equal(exited.body.exitCode, 1);
});
