// The Testing view: packages, their files and their tests, with results and coverage.

const path = require("node:path");
const vscode = require("vscode");
const { runTests } = require("./results");
const { locationOf } = require("./server");

/** @typedef {import("./server").Runnable} Runnable */

/** How long typing must pause before the tests are looked for again, in milliseconds. */
const PAUSE = 300;

class Tests {
  /**
   * @param {InstanceType<typeof import("./server").Server>} server
   * @param {(folder: vscode.WorkspaceFolder | undefined) => Promise<string>} executable
   * @param {(runnable: Runnable) => Promise<void>} debug Ends when the session does.
   */
  constructor(server, executable, debug) {
    this.server = server;
    this.executable = executable;
    /** @type {WeakMap<vscode.TestItem, Runnable>} */
    this.runnables = new WeakMap();
    /** @type {WeakMap<vscode.FileCoverage, vscode.StatementCoverage[]>} */
    this.details = new WeakMap();
    /** @type {Map<string, NodeJS.Timeout>} */
    this.timers = new Map();

    const controller = (this.controller = vscode.tests.createTestController("cove", "Cove"));
    const { Run, Debug, Coverage } = vscode.TestRunProfileKind;
    controller.refreshHandler = () => this.find();
    this.profile = controller.createRunProfile("Run", Run, (request, token) => this.run(request, token), true);
    const coverage = controller.createRunProfile("Coverage", Coverage, (request, token) => this.run(request, token), true);
    coverage.loadDetailedCoverage = async (_run, file) => this.details.get(file) ?? [];
    controller.createRunProfile("Debug", Debug, async (request, token) => {
      for (const [, runnable] of this.chosen(request)) if (!token.isCancellationRequested) await debug(runnable);
    }, true);

    const watcher = vscode.workspace.createFileSystemWatcher("**/{*.cove,cove.toml}");
    const follow = (/** @type {vscode.TextDocument} */ document) => document.languageId === "cove" && this.findSoon(document.uri);
    this.listeners = [
      controller,
      watcher,
      ...[watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete].map((on) => on(() => this.findSoon())),
      server.restarted.event(() => this.findSoon()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.findSoon()),
      vscode.workspace.onDidOpenTextDocument(follow),
      vscode.workspace.onDidChangeTextDocument((change) => follow(change.document)),
    ];
    this.findSoon();
  }

  /** @param {vscode.Uri} [uri] */
  findSoon(uri) {
    const key = String(uri);
    clearTimeout(this.timers.get(key));
    this.timers.set(key, setTimeout(() => void this.find(uri), PAUSE));
  }

  /**
   * Brings the tests of one file up to date, or all. Those that are still there keep their items.
   * @param {vscode.Uri} [uri]
   */
  async find(uri) {
    const found = (await this.server.runnables(uri)).filter((runnable) => runnable.isTest);
    const current = new Set(found.map((runnable) => this.itemOf(runnable)));
    for (const item of leaves(this.controller.items)) {
      if (current.has(item) || (uri && String(item.uri) !== String(uri))) continue;
      // A file or a package goes with its last test.
      let gone = item;
      while (gone.parent?.children.size === 1) gone = gone.parent;
      (gone.parent?.children ?? this.controller.items).delete(gone.id);
    }
  }

  /**
   * Makes the item, and those of its file and package, if need be.
   * @param {Runnable} runnable
   */
  itemOf(runnable) {
    const { uri, range } = locationOf(runnable);
    /** @type {(within: vscode.TestItemCollection, id: string, label: string, uri?: vscode.Uri) => vscode.TestItem} */
    const child = (within, id, label, uri) => {
      const item = within.get(id) ?? this.controller.createTestItem(id, label, uri);
      within.add(item);
      return item;
    };
    let within = this.controller.items;
    if (runnable.program === runnable.cwd) within = child(within, runnable.cwd, path.basename(runnable.cwd)).children;
    const file = child(within, uri.fsPath, path.relative(runnable.cwd, uri.fsPath), uri);
    const item = child(file.children, runnable.name, runnable.name.slice(runnable.name.lastIndexOf(".") + 1), uri);
    item.range = range;
    this.runnables.set(item, runnable);
    return item;
  }

  /**
   * @param {vscode.TestRunRequest} request
   * @returns {Array<[vscode.TestItem, Runnable]>}
   */
  chosen({ include, exclude }) {
    const unwanted = new Set(leaves(exclude ?? []));
    return leaves(include ?? this.controller.items).flatMap((item) => {
      const runnable = this.runnables.get(item);
      return runnable && !unwanted.has(item) ? [[item, runnable]] : [];
    });
  }

  /** @param {Runnable} runnable */
  async runOne(runnable) {
    await vscode.workspace.saveAll(false);
    await this.run(new vscode.TestRunRequest([this.itemOf(runnable)], undefined, this.profile));
  }

  /**
   * @param {vscode.TestRunRequest} request
   * @param {vscode.CancellationToken} [token]
   */
  async run(request, token) {
    const [run, chosen, stop] = [this.controller.createTestRun(request), this.chosen(request), new AbortController()];
    for (const source of [token, run.token]) source?.onCancellationRequested(() => stop.abort());
    chosen.forEach(([item]) => run.enqueued(item));
    const wantsCoverage = request.profile?.kind === vscode.TestRunProfileKind.Coverage;
    try {
      for (const program of new Set(chosen.map(([, runnable]) => runnable.program))) {
        const tests = chosen.filter(([, runnable]) => runnable.program === program);
        if (!stop.signal.aborted) await this.runPackage(run, tests, wantsCoverage, stop.signal);
      }
    } finally {
      run.end();
    }
  }

  /**
   * @param {vscode.TestRun} run
   * @param {Array<[vscode.TestItem, Runnable]>} tests All of one package.
   * @param {boolean} wantsCoverage
   * @param {AbortSignal} signal
   */
  async runPackage(run, tests, wantsCoverage, signal) {
    const [[first, { cwd, program }]] = tests;
    const items = new Map(tests.map(([item, { name }]) => [name, item]));
    const isAll = leaves([first.parent?.parent ?? first.parent ?? first]).length === items.size;
    const cove = await this.executable(vscode.workspace.getWorkspaceFolder(vscode.Uri.file(cwd)));
    items.forEach((item) => run.started(item));
    const { results, coverage, errors } = await runTests(cove, {
      cwd,
      program,
      only: isAll ? [] : [...items.keys()],
      wantsCoverage,
      signal,
      onLine: (line) => run.appendOutput(`${line}\r\n`),
      onPassed: (name) => [items.get(name)].forEach((item) => item && run.passed(item)),
    });
    for (const [name, item] of items) {
      const result = results.find((it) => it.name === name);
      if (!result && signal.aborted) run.skipped(item);
      else if (!result) run.errored(item, new vscode.TestMessage(errors));
      else if (result.failure) run.failed(item, messageOf(result.failure), result.seconds * 1000);
      else run.passed(item, result.seconds * 1000);
    }
    for (const [file, lines] of coverage) {
      const details = [...lines].map(([line, { isReached, branches }]) => {
        const ways = branches.map((isTaken) => new vscode.BranchCoverage(isTaken));
        return new vscode.StatementCoverage(isReached, new vscode.Position(line - 1, 0), ways);
      });
      const summary = vscode.FileCoverage.fromDetails(vscode.Uri.file(file), details);
      this.details.set(summary, details);
      run.addCoverage(summary);
    }
  }

  dispose() {
    this.timers.forEach((timer) => clearTimeout(timer));
    this.listeners.forEach((listener) => listener.dispose());
  }
}

/**
 * The tests among these items, and below them.
 * @param {vscode.TestItemCollection | readonly vscode.TestItem[]} items
 * @returns {vscode.TestItem[]}
 */
function leaves(items) {
  const all = "get" in items ? [...items].map(([, item]) => item) : items;
  return all.flatMap((item) => (item.children.size > 0 ? leaves(item.children) : [item]));
}

/** @param {import("./results").Failure} failure */
function messageOf({ message, path: file, line, actual, expected, report }) {
  const isComparison = actual !== null && expected !== null;
  const shown = isComparison ? vscode.TestMessage.diff(message, expected, actual) : new vscode.TestMessage(`${message}\n\n${report}`);
  shown.location = new vscode.Location(vscode.Uri.file(file), new vscode.Position(line - 1, 0));
  return shown;
}

module.exports = { Tests };
