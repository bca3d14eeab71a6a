// Tries the packaged extension in real VS Code: code-server on loopback, in headless Chromium.
//
//     .ci/editors && node tests/editors/vscode.js SCREENSHOTS
//
// It needs `code-server`, Node.js 22 and `chromium` on PATH, so CI does not run it. It works on a copy
// of examples/orders, and leaves a picture of each step in the directory SCREENSHOTS.

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { chromium } = require("../../debugger/vscode/node_modules/playwright-core");

/** @typedef {import("../../debugger/vscode/node_modules/playwright-core").Page} Page */

const repository = path.resolve(__dirname, "../..");
const screenshots = path.resolve(process.argv[2] ?? path.join(repository, "target/screenshots"));
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "cove-vscode-"));
const orders = path.join(scratch, "orders");
const password = randomUUID();

const POLICY = `use std.debug.Session

/// Runs until the order with this id is being invoiced.
export fn toOrder(var session: Session, id: Int) -> Result<Unit, Error> {
  while session.until("invoice").isOk() && session.evaluate("order.id")?.asInt() != Some(id) {}
  Ok(())
}
`;

/** None of these is about Cove: the extension has to work as it comes. */
const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Light Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "extensions.autoCheckUpdates": false,
  "files.autoSave": "off",
};

function startServer() {
  fs.cpSync(path.join(repository, "examples/orders"), orders, { recursive: true });
  const files = { "orders/.cove/to_order.cove": POLICY, "data/User/settings.json": JSON.stringify(SETTINGS) };
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(scratch, name)), { recursive: true });
    fs.writeFileSync(path.join(scratch, name), text);
  }
  const PATH = path.join(repository, "target/debug") + path.delimiter + process.env.PATH;
  const homes = { XDG_CONFIG_HOME: scratch, XDG_DATA_HOME: scratch };
  // Without VSCODE_CLI, extensions get the PATH of a login shell instead.
  const env = { ...process.env, ...homes, PATH, VSCODE_CLI: "1", PASSWORD: password, EXTENSIONS_GALLERY: "{}" };
  const own = ["--user-data-dir", path.join(scratch, "data"), "--extensions-dir", path.join(scratch, "extensions")];
  execFileSync("code-server", [...own, "--install-extension", path.join(repository, "debugger/vscode/cove.vsix")], { env });
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust", "--disable-proxy"];
  return spawn("code-server", [...own, ...quiet, "--bind-addr", "127.0.0.1:0"], { env, detached: true });
}

/**
 * @param {import("node:stream").Readable} log
 * @returns {Promise<string>}
 */
function addressIn(log) {
  return new Promise((resolve, reject) => {
    log.on("data", (text) => String(text).match(/http:\/\/127\.0\.0\.1:\d+/)?.forEach(resolve));
    log.on("end", () => reject(new Error("code-server has not started")));
  });
}

/** @param {Page} page */
async function debugOrders(page) {
  /** @type {(selector: string, text: string | RegExp) => Promise<void>} */
  const see = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
  /** @type {(name: string) => Promise<void>} */
  const picture = async (name) => {
    await page.mouse.move(900, 560);
    await page.waitForTimeout(1500);
    await page.screenshot({ path: path.join(screenshots, `${name}.png`) });
  };
  /** @type {(text: string, offer: string) => Promise<void>} */
  const pick = async (text, offer) => {
    await page.locator(".quick-input-box input").fill(text);
    await see(".quick-input-list .monaco-list-row.focused", offer);
    await page.keyboard.press("Enter");
  };
  /** @type {(text: string, offer: string) => Promise<void>} */
  const palette = async (text, offer) => {
    await page.keyboard.press("F1");
    await pick(text, offer);
  };
  const [frames, variables] = [".debug-call-stack .stack-frame", ".debug-variables .expression"];

  await see(".explorer-item", "cove.toml");
  await palette("app/main.cove", "main.cove");
  await see(".statusbar-item", "Cove");
  // The gutter offers a breakpoint only once the extension's contributions have been read.
  for (let tries = 0; (await page.locator(".codicon-debug-hint").count()) === 0; tries++) {
    const number = await page.locator(".line-numbers", { hasText: /^12$/ }).boundingBox();
    assert(number && tries < 100);
    await page.mouse.move(number.x - 8 - (tries % 2), number.y + number.height / 2);
    await page.waitForTimeout(500);
  }
  await page.mouse.down();
  await page.mouse.up();
  await page.locator(".codicon-debug-breakpoint").first().waitFor();
  await page.keyboard.press("F5");
  await see(frames, /app\.main.*12:5/);
  await see(variables, /takings.*0/);
  await picture("1-breakpoint");

  await page.keyboard.press("F11");
  await see(frames, "app.invoice");
  await page.locator(variables, { hasText: /^order/ }).click();
  await see(variables, /^customer.*"Harbour Cafe"/);
  assert.deepEqual(await page.locator(`${frames} .label`).allInnerTexts(), ["app.invoice", "app.main"]);
  await picture("2-step-in");

  await page.locator(".debug-toolbar .codicon-debug-step-back").click();
  await page.locator(frames, { hasText: "app.invoice" }).waitFor({ state: "detached" });
  await see(frames, /app\.main.*12:5/);
  await picture("3-step-back");

  await palette(">Remove All Breakpoints", "Remove All Breakpoints");
  await palette(">Cove: Run Policy", "Run Policy");
  await see(".quick-input-title", "Run which policy?");
  await pick("to-order", "to-order ID");
  await see(".quick-input-title", "to-order ID");
  await page.keyboard.type("2\n");
  await see(variables, /Hill Hostel/);
  await picture("4-policy");

  await palette("app/main.cove", "main.cove");
  await see(".tab.active", "main.cove");
  await palette(":20", "20");
  await page.keyboard.type("  let _edited = 1\n");
  await page.keyboard.press("Control+s");
  await see(".repl .value", "reloaded app.todaysOrders");
  await picture("5-reload");

  await page.keyboard.press("F5");
  await see(variables, /perBox.*0/);
  await page.locator(frames, { hasText: "shipping.boxesFor" }).click();
  await see(".exception-widget", "zero");
  await picture("6-fault");
}

async function main() {
  const server = startServer();
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage({ viewport: { width: 1100, height: 660 } });
  try {
    const address = await addressIn(server.stdout);
    await page.route((url) => url.hostname !== "127.0.0.1", (route) => route.abort());
    page.setDefaultTimeout(60_000);
    await page.goto(`${address}/?folder=${encodeURIComponent(orders)}`);
    await page.locator("input[type=password]").fill(password);
    await page.keyboard.press("Enter");
    await debugOrders(page);
    console.log(`VS Code has debugged the example; the pictures are in ${screenshots}`);
  } catch (error) {
    await page.screenshot({ path: path.join(screenshots, "failure.png") });
    throw error;
  } finally {
    await browser.close();
    if (server.pid) process.kill(-server.pid);
    fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

void main();
