// Connects VS Code to `cove dap`, which does all the debugging.

const { execFile } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { promisify } = require("node:util");
const vscode = require("vscode");

/** @typedef {{ name: string, usage: string, doc: string, takesArguments: boolean }} Policy */

/**
 * The sessions whose programs are stopped.
 * @type {Set<vscode.DebugSession>}
 */
const stopped = new Set();

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("cove", { createDebugAdapterDescriptor: adapter }),
    vscode.debug.registerDebugConfigurationProvider("cove", { resolveDebugConfiguration: complete }),
    vscode.debug.registerDebugAdapterTrackerFactory("cove", { createDebugAdapterTracker: track }),
    vscode.debug.onDidTerminateDebugSession((session) => stopped.delete(session)),
    vscode.workspace.onDidSaveTextDocument(reload),
    vscode.commands.registerCommand("cove.runPolicy", runPolicy),
  );
}

/**
 * @param {vscode.DebugSession} session
 * @returns {Promise<vscode.DebugAdapterExecutable>}
 */
async function adapter(session) {
  const executable = vscode.workspace.getConfiguration("cove", session.workspaceFolder).get("path", "cove");
  // If an adapter cannot be started, VS Code ends the session without saying why.
  await promisify(execFile)(executable, ["--version"]).catch(() => {
    throw new Error(`Cannot run "${executable}". Put it on PATH, or name it in the setting cove.path.`);
  });
  return new vscode.DebugAdapterExecutable(executable, ["dap"]);
}

/**
 * Fills in what a configuration leaves out. With no launch.json, that is everything.
 * @param {vscode.WorkspaceFolder | undefined} folder
 * @param {Partial<vscode.DebugConfiguration>} given
 * @returns {Promise<vscode.DebugConfiguration | undefined>}
 */
async function complete(folder, given) {
  const defaults = { type: "cove", request: "launch", name: "Cove", cwd: folder?.uri.fsPath, reloadOnSave: true };
  const target = given.program || given.test ? {} : await chooseTarget(folder);
  return target && { ...defaults, ...target, ...given };
}

/**
 * The open file if it has a `main`, and otherwise a run of its package.
 * @param {vscode.WorkspaceFolder | undefined} folder
 * @returns {Promise<{ program: string, cwd: string } | undefined>}
 */
async function chooseTarget(folder) {
  const document = vscode.window.activeTextEditor?.document;
  const file = document?.languageId === "cove" && !document.isUntitled ? document.fileName : undefined;
  const root = packageAround(file ? path.dirname(file) : folder?.uri.fsPath);
  const runs = root ? runsOf(root) : [];
  if (file && (runs.length === 0 || /^\s*(export\s+)?(async\s+)?fn\s+main\b/m.test(document?.getText() ?? ""))) {
    return { program: file, cwd: root ?? path.dirname(file) };
  }
  if (!root || runs.length === 0) {
    void vscode.window.showErrorMessage("Open a .cove file, or a package with a run, to debug it.");
    return undefined;
  }
  const program = runs.length === 1 ? runs[0] : await vscode.window.showQuickPick(runs, { title: "Debug which run?" });
  return program ? { program, cwd: root } : undefined;
}

/**
 * @param {string | undefined} directory
 * @returns {string | undefined}
 */
function packageAround(directory) {
  if (!directory || fs.existsSync(path.join(directory, "cove.toml"))) return directory;
  const parent = path.dirname(directory);
  return parent === directory ? undefined : packageAround(parent);
}

/**
 * @param {string} root
 * @returns {string[]}
 */
function runsOf(root) {
  const manifest = fs.readFileSync(path.join(root, "cove.toml"), "utf8");
  return [...manifest.matchAll(/^\s*\[\s*run\.["']?([^\]"']+?)["']?\s*\]/gm)].map((header) => header[1]);
}

/**
 * VS Code does not say whether a session is stopped, so this follows its messages.
 * @param {vscode.DebugSession} session
 * @returns {vscode.DebugAdapterTracker}
 */
function track(session) {
  const moves = ["continue", "reverseContinue", "next", "stepIn", "stepOut", "stepBack", "restartFrame", "restart"];
  return {
    /** @param {{ event?: string, command?: string, success?: boolean }} message */
    onDidSendMessage({ event, command, success }) {
      if (event === "stopped") stopped.add(session);
      if (event === "continued" || event === "terminated" || (success && moves.includes(command ?? ""))) {
        stopped.delete(session);
      }
    },
  };
}

/** @param {vscode.TextDocument} document */
async function reload(document) {
  if (document.languageId !== "cove") return;
  for (const session of [...stopped].filter((one) => one.configuration.reloadOnSave)) {
    await enter(session, "reload");
  }
}

async function runPolicy() {
  const session = vscode.debug.activeDebugSession;
  if (session?.type !== "cove") return;
  /** @type {{ policies: Policy[] }} */
  const { policies } = await session.customRequest("policies");
  if (policies.length === 0) {
    void vscode.window.showInformationMessage("No policies are loaded. Put them in the package's .cove/ folder.");
    return;
  }
  const items = policies.map((policy) => ({ label: policy.usage, detail: policy.doc.split("\n\n")[0], policy }));
  const policy = (await vscode.window.showQuickPick(items, { title: "Run which policy?", matchOnDetail: true }))?.policy;
  const rest = policy?.takesArguments ? await vscode.window.showInputBox({ title: policy.usage, prompt: policy.doc }) : "";
  if (policy && rest !== undefined) await enter(session, `${policy.name} ${rest}`);
}

/**
 * Runs a command in the selected frame, as if it had been typed in the debug console.
 * @param {vscode.DebugSession} session
 * @param {string} command
 */
async function enter(session, command) {
  const item = vscode.debug.activeStackItem;
  const frameId = item instanceof vscode.DebugStackFrame && item.session === session ? item.frameId : undefined;
  try {
    /** @type {{ result: string }} */
    const { result } = await session.customRequest("evaluate", { expression: `:${command}`, context: "repl", frameId });
    if (result) vscode.debug.activeDebugConsole.appendLine(result);
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    vscode.debug.activeDebugConsole.appendLine(message);
    void vscode.window.showWarningMessage(`${command.trim()}: ${message.split("\n")[0]}`);
  }
}

module.exports = { activate };
