// Connects VS Code to `cove dap`, which does all the debugging, and puts the other parts together.

const { execFile } = require("node:child_process");
const path = require("node:path");
const { promisify } = require("node:util");
const vscode = require("vscode");
const { registerQuestions } = require("./questions");
const { openRecording, registerRecordings } = require("./recordings");
const { Server, locationOf } = require("./server");
const { findTargets } = require("./targets");
const { Tests } = require("./tests");

/** @typedef {{ name: string, usage: string, doc: string, takesArguments: boolean }} Policy */
/** @typedef {import("./server").Runnable} Runnable */

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  const server = new Server(() => executable(undefined));
  const tests = new Tests(server, executable, debug);
  context.subscriptions.push(
    server,
    tests,
    vscode.commands.registerCommand("cove.restartServer", () => server.restart()),
    vscode.commands.registerCommand("cove.run", (runnable) => (runnable.isTest ? tests.runOne(runnable) : run(runnable))),
    vscode.commands.registerCommand("cove.debug", debug),
    vscode.debug.registerDebugAdapterDescriptorFactory("cove", { createDebugAdapterDescriptor: adapter }),
    vscode.debug.registerDebugConfigurationProvider("cove", {
      resolveDebugConfiguration: withDefaults,
      resolveDebugConfigurationWithSubstitutedVariables: async (folder, given) => withTarget(folder, await withTest(server, given)),
    }),
    vscode.commands.registerCommand("cove.runPolicy", runPolicy),
    ...registerQuestions(enter),
    ...registerRecordings(),
  );
}

/**
 * @param {vscode.DebugSession} session
 * @returns {Promise<vscode.DebugAdapterExecutable>}
 */
async function adapter(session) {
  return new vscode.DebugAdapterExecutable(await executable(session.workspaceFolder), ["dap"]);
}

/**
 * @param {vscode.WorkspaceFolder | undefined} folder
 * @returns {Promise<string>}
 */
async function executable(folder) {
  const cove = vscode.workspace.getConfiguration("cove", folder).get("path", "cove");
  // If an adapter cannot be started, VS Code ends the session without saying why.
  await promisify(execFile)(cove, ["--version"]).catch(() => {
    throw new Error(`Cannot run "${cove}". Put it on PATH, or name it in the setting cove.path.`);
  });
  return cove;
}

/**
 * With no launch.json, the configuration that is given is empty.
 * @param {vscode.WorkspaceFolder | undefined} folder
 * @param {Partial<vscode.DebugConfiguration>} given
 * @returns {vscode.DebugConfiguration}
 */
function withDefaults(folder, given) {
  return { type: "cove", request: "launch", name: "Cove", reloadOnSave: true, workspaceFolder: folder?.uri.fsPath, ...given };
}

/**
 * If nothing is named, and the caret is in a test, that test is meant.
 * @param {InstanceType<typeof Server>} server
 * @param {vscode.DebugConfiguration} given
 * @returns {Promise<vscode.DebugConfiguration>}
 */
async function withTest(server, given) {
  const editor = vscode.window.activeTextEditor;
  if (given.program || given.test || given.replay || given.request === "attach" || editor?.document.languageId !== "cove") return given;
  const runnables = await server.runnables(editor.document.uri);
  const test = runnables.find((it) => it.isTest && locationOf(it).range.contains(editor.selection.active));
  return test ? { ...given, test: test.name, program: test.program, cwd: test.cwd } : given;
}

/**
 * Runs a program in a terminal.
 * @param {Runnable} runnable
 */
async function run(runnable) {
  const { name, program, cwd } = runnable;
  const folder = vscode.workspace.getWorkspaceFolder(locationOf(runnable).uri);
  const execution = new vscode.ProcessExecution(await executable(folder), ["run", program], { cwd });
  await vscode.tasks.executeTask(new vscode.Task({ type: "process" }, folder ?? vscode.TaskScope.Workspace, name, "cove", execution));
}

/**
 * Debugs a program or a test, and waits for the session to end.
 * @param {Runnable} runnable
 */
async function debug(runnable) {
  const { name, isTest, program, cwd } = runnable;
  const folder = vscode.workspace.getWorkspaceFolder(locationOf(runnable).uri);
  /** @type {vscode.Disposable | undefined} */
  let listener;
  const ended = new Promise((resolve) => {
    listener = vscode.debug.onDidTerminateDebugSession((session) => session.name === name && resolve(undefined));
  });
  const configuration = { type: "cove", request: "launch", name, program, cwd, test: isTest ? name : undefined };
  if (await vscode.debug.startDebugging(folder, configuration)) await ended;
  listener?.dispose();
}

/**
 * Settles what to run, and where. If that could be several things, the user picks one.
 * @param {vscode.WorkspaceFolder | undefined} folder
 * @param {vscode.DebugConfiguration} given
 * @returns {Promise<vscode.DebugConfiguration | undefined>}
 */
async function withTarget(folder, given) {
  const replay = given.replay ?? (given.program || given.test ? undefined : openRecording()?.fsPath);
  if (given.request === "attach") return given;
  if (replay) return { cwd: folder?.uri.fsPath, ...given, replay };
  const uri = vscode.window.activeTextEditor?.document.uri;
  const open = uri?.scheme === "file" ? uri.fsPath : undefined;
  const cwd = path.resolve(folder?.uri.fsPath ?? path.dirname(open ?? "."), String(given.cwd ?? ""));
  const program = String(given.program ?? open ?? cwd);
  const targets = await findTargets(await executable(folder), { program, cwd }, () => packagesIn(cwd));
  if (given.test) return { ...given, cwd: given.cwd || given.program ? cwd : (targets[0]?.cwd ?? cwd) };
  // With none, the adapter says what is wrong.
  if (targets.length < 2) return { ...given, ...(targets.at(0) ?? { program, cwd }) };
  const items = targets.map((target) => ({ label: target.program, description: path.relative(cwd, target.cwd), target }));
  const picked = await vscode.window.showQuickPick(items, { title: "Debug which run?", matchOnDescription: true });
  return picked && { ...given, ...picked.target };
}

/**
 * @param {string} directory
 * @returns {Promise<string[]>}
 */
async function packagesIn(directory) {
  const manifests = await vscode.workspace.findFiles(new vscode.RelativePattern(directory, "**/cove.toml"));
  return manifests.map((manifest) => path.dirname(manifest.fsPath)).sort();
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
