// Asks the run the debugger's questions from menus, and shows the last answer as rows to click.

const vscode = require("vscode");

/** @typedef {{ moment: string, task: number, cells: string[] }} Row */
/** @typedef {{ title: string, headings: string[], showsTasks: boolean, rows: Row[], omitted: number }} Listing */
/** @typedef {(session: vscode.DebugSession, command: string) => Promise<void>} Enter */
/** @typedef {{ uri: vscode.Uri, lineNumber: number }} GutterLine */

/**
 * @param {Enter} enter Runs a command as the debug console would.
 * @returns {vscode.Disposable[]}
 */
function registerQuestions(enter) {
  const answers = new Answers();
  /** @param {string | undefined} command */
  const run = async (command) => {
    const session = vscode.debug.activeDebugSession;
    if (session?.type === "cove" && command) await enter(session, command);
  };
  /** @param {string | undefined} command */
  const ask = async (command) => {
    await run(command);
    await vscode.commands.executeCommand("cove.answers.focus");
  };
  return [
    answers.view,
    vscode.commands.registerCommand("cove.why", async (/** @type {{ variable?: { evaluateName?: string } }} */ item) => {
      const place = item?.variable?.evaluateName ?? (await vscode.window.showInputBox({ title: "Why? Name a variable, field or element" }));
      await ask(place && `why ${place}`);
    }),
    vscode.commands.registerCommand("cove.allCalls", (clicked) => ask(aboutLine("calls", clicked))),
    vscode.commands.registerCommand("cove.allHits", (clicked) => ask(aboutLine("hits", clicked))),
    vscode.commands.registerCommand("cove.allOutput", () => ask("output")),
    vscode.commands.registerCommand("cove.gotoMoment", (/** @type {string} */ moment) => run(`goto ${moment}`)),
    vscode.debug.registerDebugAdapterTrackerFactory("cove", {
      createDebugAdapterTracker: (session) => ({
        // A question may also be typed in the console, and a restart drops the answer.
        onDidSendMessage: (/** @type {{ command?: string, event?: string }} */ message) => {
          if (message.command === "evaluate" || message.event === "stopped") void answers.fetch(session);
        },
        onWillStopSession: () => answers.show(undefined),
      }),
    }),
  ];
}

/**
 * The command about the line whose number was clicked, or else the line of the cursor.
 * @param {string} question
 * @param {Partial<GutterLine>} [clicked]
 * @returns {string | undefined}
 */
function aboutLine(question, clicked) {
  if (clicked?.uri && clicked.lineNumber) return `${question} ${clicked.uri.fsPath}:${clicked.lineNumber}`;
  const editor = vscode.window.activeTextEditor;
  return editor && `${question} ${editor.document.uri.fsPath}:${editor.selection.active.line + 1}`;
}

/** @implements {vscode.TreeDataProvider<Row>} */
class Answers {
  /** @type {Listing | undefined} */
  #listing;
  /** @type {vscode.EventEmitter<void>} */
  #changes = new vscode.EventEmitter();
  onDidChangeTreeData = this.#changes.event;
  view = vscode.window.createTreeView("cove.answers", { treeDataProvider: this });

  /** @param {vscode.DebugSession} session */
  async fetch(session) {
    /** @type {{ listing?: Listing } | undefined} */
    const body = await session.customRequest("listing").then(undefined, () => undefined);
    // To show the same rows afresh would lose the one that is selected.
    if (body && JSON.stringify(body.listing) !== JSON.stringify(this.#listing)) this.show(body.listing);
  }

  /** @param {Listing | undefined} listing */
  show(listing) {
    this.#listing = listing;
    this.view.description = listing?.omitted ? `${listing.title} (and ${listing.omitted} more)` : listing?.title;
    this.view.message = listing?.rows.length === 0 ? "None so far." : undefined;
    this.#changes.fire();
  }

  /** @param {Row} [parent] */
  getChildren(parent) {
    return parent ? [] : (this.#listing?.rows ?? []);
  }

  /** @param {Row} row */
  getTreeItem({ moment, task, cells }) {
    const [first, ...others] = cells;
    const item = new vscode.TreeItem(first ?? "");
    item.description = [...others, ...(this.#listing?.showsTasks ? [`task ${task}`] : [])].join(" · ");
    item.tooltip = cells.map((cell, index) => `${this.#listing?.headings[index]}: ${cell}`).join("\n");
    item.command = { command: "cove.gotoMoment", title: "Go to This Moment", arguments: [moment] };
    return item;
  }
}

module.exports = { registerQuestions };
