// Real VS Code with the packaged extension and no settings: code-server on loopback, in headless Chromium.

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { chromium } = require("../../debugger/vscode/node_modules/playwright-core");

/** @typedef {import("../../debugger/vscode/node_modules/playwright-core").Page} Page */

const repository = path.resolve(__dirname, "../..");

/** One window, on a folder of its own that holds a copy of examples/orders. */
class Workbench {
  /**
   * @param {Page} page
   * @param {string} address
   * @param {string} parent The folder that `orders` is in.
   */
  constructor(page, address, parent) {
    this.page = page;
    this.address = address;
    this.parent = parent;
    this.orders = path.join(parent, "orders");
  }

  /** @param {string} folder */
  async openFolder(folder = this.orders) {
    await this.page.goto(`${this.address}/?folder=${encodeURIComponent(folder)}`);
    await this.page.locator(".explorer-item").first().waitFor();
  }

  /** @param {string} file */
  read(file) {
    return fs.readFileSync(path.join(this.orders, file), "utf8");
  }

  /**
   * @param {string} file
   * @param {string} text
   */
  write(file, text) {
    fs.mkdirSync(path.dirname(path.join(this.orders, file)), { recursive: true });
    fs.writeFileSync(path.join(this.orders, file), text);
  }

  /**
   * @param {string} selector
   * @param {string | RegExp} text
   */
  async see(selector, text) {
    await this.page.locator(selector, { hasText: text }).first().waitFor();
  }

  /**
   * @param {string} what
   * @param {() => boolean | Promise<boolean>} holds
   */
  async until(what, holds) {
    for (let tries = 0; !(await holds()); tries++) {
      assert(tries < 300, `never saw that ${what}`);
      await this.page.waitForTimeout(200);
    }
  }

  /**
   * @param {string} text
   * @param {string} offer
   */
  async pick(text, offer) {
    await this.page.locator(".quick-input-box input").fill(text);
    await this.see(".quick-input-list .monaco-list-row.focused", offer);
    await this.page.keyboard.press("Enter");
  }

  /** @param {string} title */
  async command(title) {
    await this.page.keyboard.press("F1");
    await this.pick(`>${title}`, title);
  }

  /**
   * @param {string} file
   * @param {number} line
   */
  async open(file, line = 1) {
    await this.page.keyboard.press("F1");
    await this.pick(`${file}:${line}`, path.basename(file));
    await this.see(".tab.active", path.basename(file));
    await this.see(".statusbar-item", `Ln ${line},`);
  }

  /**
   * @param {string} file
   * @param {number} line
   */
  async breakAt(file, line) {
    await this.open(file, line);
    await this.see(".statusbar-item", "Cove");
    await this.page.keyboard.press("F9");
    await this.page.locator(".glyph-margin-widgets [class*=codicon-debug-breakpoint]").first().waitFor();
  }

  /**
   * Types at the caret, and waits until the file has saved itself.
   * @param {string} file
   * @param {string} keys
   */
  async typeAndPause(file, keys) {
    const before = this.read(file);
    await this.page.keyboard.type(keys);
    await this.until(`${file} is saved`, () => this.read(file) !== before);
    // Time for whatever the save would set off.
    await this.page.waitForTimeout(2000);
  }

  /** The printable ASCII of the line that is highlighted as the next to run. */
  async highlighted() {
    const mark = await this.page.locator(".debug-top-stack-frame-line").first().boundingBox();
    for (const line of await this.page.locator(".editor-instance .view-line").all()) {
      if ((await line.boundingBox())?.y === mark?.y) return (await line.innerText()).replace(/[^!-~]+/g, " ").trim();
    }
    return "";
  }
}

/**
 * @param {string} scratch
 * @param {string} password
 */
function startServer(scratch, password) {
  const PATH = path.join(repository, "target/debug") + path.delimiter + process.env.PATH;
  const homes = { XDG_CONFIG_HOME: scratch, XDG_DATA_HOME: scratch, XDG_CACHE_HOME: scratch };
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

/**
 * Gives each trial a window, and leaves a picture of how it ends.
 * @param {Array<(bench: Workbench) => Promise<void>>} trials
 * @param {string} screenshots
 */
async function runTrials(trials, screenshots) {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "cove-vscode-"));
  const password = randomUUID();
  const server = startServer(scratch, password);
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const address = await addressIn(server.stdout);
    const context = await browser.newContext({ viewport: { width: 1400, height: 900 } });
    await context.route((url) => url.hostname !== "127.0.0.1", (route) => route.abort());
    await context.request.post(`${address}/login`, { form: { password } });
    context.setDefaultTimeout(40_000);
    for (const trial of trials) {
      const bench = new Workbench(await context.newPage(), address, path.join(scratch, trial.name));
      fs.cpSync(path.join(repository, "examples/orders"), bench.orders, { recursive: true });
      try {
        await trial(bench);
        console.log(`ok ${trial.name}`);
      } catch (error) {
        console.log(`FAILED ${trial.name}`, error);
        process.exitCode = 1;
      }
      await bench.page.screenshot({ path: path.join(screenshots, `${trial.name}.png`) });
      await bench.page.close({ runBeforeUnload: true });
    }
  } finally {
    await browser.close();
    if (server.pid) process.kill(-server.pid);
    fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

module.exports = { Workbench, repository, runTrials };
