// Tries the packaged extension in real VS Code, with its default settings.
//
//     .ci/editors && node tests/editors/vscode.js [TRIAL...]
//
// It needs `code-server`, Node.js 22 and `chromium` on PATH, so CI does not run it. It leaves a picture
// of the end of each trial in target/screenshots.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { repository, runTrials } = require("./workbench");

/** @typedef {import("./workbench").Workbench} Workbench */

const FRAMES = ".debug-call-stack .stack-frame";
const VARIABLES = ".debug-variables .expression";
const CONSOLE = ".repl .value";
const STATE = ".call-stack-state-message";
const MAIN = "app/main.cove";
const SHIPPING = "shipping/shipping.cove";

const POLICIES = `use std.debug.Session

/// Runs until the order with this id is being invoiced.
export fn toOrder(var session: Session, id: Int) -> Result<Unit, Error> {
  while session.until("invoice").isOk() && session.evaluate("order.id")?.asInt() != Some(id) {}
  Ok(())
}

/// Never ends.
export fn dither(var session: Session) {
  while true {}
}
`;

/**
 * @param {Workbench} bench
 * @param {string} file
 * @param {number} line
 */
async function stopAt(bench, file, line) {
  await bench.openFolder();
  await bench.breakAt(file, line);
  await bench.page.keyboard.press("F5");
  await bench.see(FRAMES, new RegExp(`${path.basename(file)}.*${line}:`));
}

/** @param {Workbench} bench */
async function stopDebugging(bench) {
  await bench.page.locator(".debug-toolbar .codicon-debug-stop").click();
  await bench.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
}

/** @param {Workbench} bench */
async function stepsAndPolicies(bench) {
  const { page } = bench;
  await stopAt(bench, MAIN, 12);
  await bench.see(VARIABLES, /takings.*0/);
  await page.keyboard.press("F11");
  await bench.see(FRAMES, "app.invoice");
  await page.locator(VARIABLES, { hasText: /^takings/ }).waitFor({ state: "detached" });
  await page.locator(VARIABLES, { hasText: /^order/ }).click();
  await bench.see(VARIABLES, /^customer.*"Harbour Cafe"/);

  await page.locator(".debug-toolbar .codicon-debug-step-back").click();
  await bench.see(STATE, "in the past");
  await bench.see(".debug-variables .scope", "Locals (in the past)");

  bench.write(".cove/mine.cove", POLICIES);
  await bench.command("Remove All Breakpoints");
  await bench.command("Cove: Run Policy");
  await bench.see(".quick-input-title", "Run which policy?");
  await bench.pick("to-order", "to-order ID");
  await bench.see(".quick-input-title", "to-order ID");
  await page.keyboard.type("2\n");
  await bench.see(VARIABLES, /Hill Hostel/);

  await page.keyboard.press("F5");
  await bench.see(STATE, "fault");
  await page.locator(".repl a.link", { hasText: "app/main.cove:12:16" }).click({ modifiers: ["Control"] });
  await bench.see(".tab.active", "main.cove");
  await bench.see(".statusbar-item", "Ln 12, Col 16");
}

/** @param {Workbench} bench */
async function typingWithAutoSave(bench) {
  const { page } = bench;
  const [shipping, main] = [bench.read(SHIPPING), bench.read(MAIN)];
  await stopAt(bench, SHIPPING, 27);
  await bench.open(SHIPPING, 21);
  await page.keyboard.press("End");
  await page.keyboard.press("Shift+Home");
  for (const keys of ["self.perBox = self.perBox * ", "percent ", "/ 100"]) {
    await bench.typeAndPause(SHIPPING, keys);
  }
  assert.equal(bench.read(SHIPPING), shipping.replace("percent / 100 * self.perBox", "self.perBox * percent / 100"));

  await bench.open(MAIN, 7);
  for (const keys of ["// One ", "two\n"]) {
    await bench.typeAndPause(MAIN, keys);
  }
  assert.equal(bench.read(MAIN), main.replace("/// Prints", "// One two\n/// Prints"));
  await bench.see(".tab.active", "main.cove");
  assert.equal(await page.locator(".notification-toast").count(), 0);
  assert.equal(await page.locator(CONSOLE, { hasText: /reload|error/ }).count(), 0);

  await page.keyboard.press("F10");
  await bench.see(CONSOLE, "reloaded shipping.Packing.resize");
  await bench.see(FRAMES, /main\.cove.*13:/);
  await bench.command("Remove All Breakpoints");
  await page.keyboard.press("F5");
  await bench.see(CONSOLE, "takings:");
}

/** @param {Workbench} bench */
async function savingWhileRunning(bench) {
  const { page } = bench;
  bench.write("app/invoice.cove", "");
  bench.write(MAIN, "export fn main() {\n  var turns = 0\n  while true {\n    turns = flip(turns)\n  }\n}\n\nfn flip(n: Int) -> Int {\n  1 - n\n}\n");
  await bench.openFolder();
  await bench.open(MAIN);
  await bench.see(".statusbar-item", "Cove");
  await page.keyboard.press("F5");
  await page.locator(".debug-toolbar .codicon-debug-pause").waitFor();
  await bench.open(MAIN);
  await bench.typeAndPause(MAIN, "// One.\n// Two.\n");
  await bench.breakAt(MAIN, 6);
  await bench.see(FRAMES, /app\.main.*6:5/);
  assert.equal(await bench.highlighted(), "turns = flip(turns)");

  // This edit is refused, so the step goes into the text that was compiled.
  await bench.open(MAIN, 11);
  await bench.typeAndPause(MAIN, "  nope \n");
  await page.keyboard.press("F11");
  await bench.see(CONSOLE, "your edit is not applied");
  await bench.see(FRAMES, /app\.flip.*9:3/);
  await bench.until("the old line is highlighted", async () => (await bench.highlighted()) === "1 - n");
  await stopDebugging(bench);
}

/** @param {Workbench} bench */
async function restartOnBrokenCode(bench) {
  const { page } = bench;
  const restart = () => page.locator(".debug-toolbar .codicon-debug-restart").click();
  await stopAt(bench, MAIN, 12);
  await bench.open(MAIN, 7);
  await bench.typeAndPause(MAIN, "oops \n");
  await restart();
  await bench.see(".notification-toast", "cannot restart: app/main.cove:7:1");
  await bench.see(FRAMES, /app\.main.*13:5/);
  await page.keyboard.press("F5");
  await bench.see(VARIABLES, /Hill Hostel/);

  await bench.open(MAIN, 7);
  await bench.typeAndPause(MAIN, "// ");
  await restart();
  await bench.see(VARIABLES, /Harbour Cafe/);
  assert.equal(await bench.highlighted(), "let bill = invoice(order, catalog)?");

  await bench.open(MAIN, 7);
  await bench.typeAndPause(MAIN, "again \n");
  await restart();
  await bench.see(FRAMES, /app\.main.*14:5/);
  await stopDebugging(bench);
}

/** @param {Workbench} bench */
async function startAndStop(bench) {
  await bench.page.keyboard.press("F5");
  await bench.see(STATE, "fault");
  await stopDebugging(bench);
}

/**
 * @param {Workbench} bench
 * @param {string[]} files
 */
async function startFromEach(bench, files) {
  for (const file of files) {
    await bench.open(file);
    await startAndStop(bench);
  }
}

/** @param {Workbench} bench */
async function startFromAnyFile(bench) {
  await bench.openFolder(bench.parent);
  await startFromEach(bench, ["cove.toml", SHIPPING]);

  await bench.page.keyboard.press("Control+Shift+D");
  await bench.page.locator("a", { hasText: "create a launch.json file" }).click();
  await bench.see(".tab.active", "launch.json");
  await bench.see(".view-line", "cove");
  await startAndStop(bench);
  await startFromEach(bench, [SHIPPING, "cove.toml"]);
}

/** @param {Workbench} bench */
async function startWithFileVariable(bench) {
  const configuration = { type: "cove", request: "launch", name: "This file", program: "${file}" };
  bench.write(".vscode/launch.json", JSON.stringify({ version: "0.2.0", configurations: [configuration] }));
  await bench.openFolder();
  await startFromEach(bench, [SHIPPING, "cove.toml"]);

  bench.write("cove.toml", `${bench.read("cove.toml")}\n[run.again]\nentry = "app.main"\nallow = ["console"]\n`);
  await bench.open(SHIPPING);
  await bench.page.keyboard.press("F5");
  await bench.see(".quick-input-title", "Debug which run?");
  await bench.pick("again", "again");
  await bench.see(STATE, "fault");
}

/** @param {Workbench} bench */
async function debugConsole(bench) {
  const { page } = bench;
  /** @param {string} entry */
  const enter = async (entry) => {
    await page.keyboard.type(`${entry} `);
    await page.keyboard.press("Enter");
  };
  bench.write(".cove/mine.cove", POLICIES);
  const main = bench.read(MAIN);
  await stopAt(bench, MAIN, 14);
  await page.locator(".repl-input-wrapper").click();
  await enter(":origin takings");
  await bench.see(STATE, "in the past");
  await bench.see(FRAMES, /app\.main.*10:/);
  await enter("40 + 2");
  await bench.see(CONSOLE, /^42$/);
  await enter(":continue");
  await bench.see(FRAMES, /app\.main.*14:/);
  await enter("let base = 600");
  await enter("base + 7");
  await bench.see(CONSOLE, /^607$/);

  await enter(":dither");
  await page.locator(".debug-toolbar .codicon-debug-pause").click();
  await bench.see(STATE, "pause");
  assert.equal(bench.read(MAIN), main);

  await bench.open(MAIN, 13);
  await bench.command("Add Conditional Breakpoint");
  await page.locator(".breakpoint-widget").waitFor();
  await enter("takngs > 0");
  await bench.see(".notification-toast", /is not set.*takngs/);
}

/**
 * Types the start of a name, and takes the completion that is offered first.
 * @param {Workbench} bench
 * @param {string} start
 * @param {string} name
 */
async function complete(bench, start, name) {
  await bench.page.keyboard.type(start, { delay: 50 });
  await bench.see(".suggest-widget.visible .monaco-list-row.focused", name);
  await bench.page.keyboard.press("Tab");
}

/**
 * @param {Workbench} bench
 * @param {string} title
 */
async function clickLastLens(bench, title) {
  await bench.page.locator(".codelens-decoration a", { hasText: title }).last().click();
}

/** @param {Workbench} bench */
async function writeTestDebugAndMend(bench) {
  const { page } = bench;
  const [file, type] = ["app/tip.cove", (/** @type {string} */ text) => page.keyboard.type(text, { delay: 20 })];
  bench.write(file, "");
  await bench.openFolder();
  await bench.open(file);
  await bench.see(".statusbar-item", "Cove");
  await type("fn tip(bill: ");
  await complete(bench, "Invo", "Invoice");
  await type(") -> Int {\nlet share = ");
  await complete(bench, "bill.goo", "goods");
  await type(" / 100\nshaer");
  await page.locator(".squiggly-error").first().waitFor();
  // The first diagnostic may be about text that has since changed.
  await bench.until("the fix is offered", async () => {
    await page.keyboard.press("Escape");
    await page.keyboard.press("Control+Period");
    await page.waitForTimeout(2000);
    return page.locator(".action-widget", { hasText: /Write .?share/ }).isVisible();
  });
  await page.keyboard.press("Enter");
  await page.locator(".squiggly-error").first().waitFor({ state: "detached" });

  await page.keyboard.press("Control+End");
  await type("\n\ntest fn tipsATenth() -> Result<Unit, Error> {\nlet order = Order(");
  await bench.see(".parameter-hints-widget", "customer: String");
  await complete(bench, "id", "id:");
  await type('1, customer: "Ann", lines: [], handling: [])\nlet given = tip(Invoice(order, 500, 0, 0))\n');
  await complete(bench, "assertEq", "assertEqual");
  await type("(given, 50)");
  await clickLastLens(bench, "Run");
  await bench.see(".test-error-content-widget", /5\s!=\s50/);
  await page.locator(".glyph-margin-widgets .codicon-testing-failed-icon").waitFor();
  await page.screenshot({ path: path.join(repository, "target/screenshots/failed.png") });
  await page.keyboard.press("Escape");

  await clickLastLens(bench, "Debug");
  await bench.see(FRAMES, /app\.tipsATenth.*tip\.cove.*9:/);
  await bench.see(".view-line", /given\s=\s5$/);
  await page.locator(VARIABLES, { hasText: /^given/ }).click({ button: "right" });
  await page.locator(".monaco-menu .action-item", { hasText: "Why?" }).click({ delay: 200 });
  await page.locator(".customview-tree .monaco-list-row", { hasText: "bill.goods / 100" }).first().click();
  await bench.see(FRAMES, /app\.tip.*tip\.cove.*[23]:/);
  await bench.see(STATE, "in the past");
  await page.locator(".view-line", { hasText: /given\s=\s5$/ }).first().waitFor({ state: "detached" });
  await bench.see(".view-line", /bill\s=\sInvoice\(order/);
  await page.screenshot({ path: path.join(repository, "target/screenshots/past.png") });
  await stopDebugging(bench);

  await bench.open(file, 2);
  await page.keyboard.press("End");
  await page.keyboard.press("Backspace");
  await clickLastLens(bench, "Run");
  await page.locator(".glyph-margin-widgets .codicon-testing-passed-icon").waitFor();
}

/** @param {Workbench} bench */
async function testingView(bench) {
  const { page } = bench;
  await bench.openFolder(bench.parent);
  await bench.open("app/invoice.cove", 53);
  await bench.see(".codelens-decoration", "Debug");
  await bench.command("Test: Run All Tests with Coverage");
  await page.locator(".coverage-deco-gutter.coverage-deco-miss").first().waitFor();
  await page.locator(".coverage-deco-gutter.coverage-deco-hit").first().waitFor();
  await page.screenshot({ path: path.join(repository, "target/screenshots/coverage.png") });

  await bench.breakAt("app/invoice.cove", 45);
  await bench.open("app/invoice.cove", 53);
  for (const start of [() => page.keyboard.press("F5"), () => bench.command("Test: Debug Test at Cursor")]) {
    await start();
    await bench.see(FRAMES, "app.largeOrdersAreDiscounted");
    await stopDebugging(bench);
    await bench.open("app/invoice.cove", 53);
  }
}

/** @param {Workbench} bench */
async function navigateRenameAndRun(bench) {
  const { page } = bench;
  await bench.openFolder();
  await bench.open("app/invoice.cove", 48);
  await bench.see(".codelens-decoration", "Debug");
  await page.keyboard.press("Control+ArrowRight");
  await page.keyboard.press("Control+ArrowRight");
  await page.keyboard.press("F2");
  await page.locator(".rename-box input").fill("amount");
  await page.keyboard.press("Enter");
  await bench.until("the other file is changed", () => bench.read(MAIN).includes("amount("));

  await bench.open("app/invoice.cove", 49);
  await page.keyboard.press("End");
  for (let step = 0; step < 7; step++) await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("F12");
  await bench.see(".tab.active", "numbers.cove");

  await bench.open(MAIN);
  await page.locator(".codelens-decoration a", { hasText: "Run" }).first().click();
  await bench.see(".terminal-wrapper, .notification-toast, .single-terminal-tab", /app\.main/);
}

/** @param {Workbench} bench */
async function openRecording(bench) {
  fs.copyFileSync(path.join(repository, "examples/bookings/crash.coverec"), path.join(bench.orders, "crash.coverec"));
  await bench.openFolder();
  // A fresh window takes a moment to learn of the extension.
  await bench.open(MAIN);
  await bench.see(".codelens-decoration", "Debug");
  await bench.page.locator(".explorer-item", { hasText: "crash.coverec" }).click();
  await bench.see(FRAMES, /averagePrice/);
  await bench.see(".tab.active", "hall.cove");
  await bench.see(VARIABLES, /seatsTaken: 0/);
}

const TRIALS = [
  openRecording,
  writeTestDebugAndMend,
  testingView,
  navigateRenameAndRun,
  stepsAndPolicies,
  typingWithAutoSave,
  savingWhileRunning,
  restartOnBrokenCode,
  startFromAnyFile,
  startWithFileVariable,
  debugConsole,
];

const names = process.argv.slice(2);
const chosen = TRIALS.filter((trial) => names.length === 0 || names.includes(trial.name));
assert(chosen.length >= names.length, `the trials are ${TRIALS.map((trial) => trial.name).join(", ")}`);
void runTrials(chosen, path.join(repository, "target/screenshots"));
