// Connects VS Code to `cove lsp`, which knows the code.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/**
 * A test, a `main` or the entry of a run.
 * @typedef {object} Runnable
 * @property {string} name `module.function`.
 * @property {boolean} isTest
 * @property {{ uri: string, range: import("vscode-languageclient").Range }} location
 * @property {string} cwd
 * @property {string} program For a test, the path of its package. Otherwise, what `cove run` takes.
 */

/** One server for the whole window. It starts again when the setting `cove.path` changes. */
class Server {
  /** @param {() => Promise<string>} executable */
  constructor(executable) {
    this.executable = executable;
    this.client = this.start();
    this.restarted = new vscode.EventEmitter();
    this.listener = vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("cove.path")) this.restart();
    });
  }

  /** @returns {Promise<LanguageClient | undefined>} Nothing if it cannot be started, which the user is told. */
  async start() {
    // The manifest is there so that the server knows its unsaved text.
    const documentSelector = [
      { language: "cove", scheme: "file" },
      { language: "cove", scheme: "untitled" },
      { pattern: "**/cove.toml", scheme: "file" },
    ];
    try {
      const client = new LanguageClient("cove", "Cove", { command: await this.executable(), args: ["lsp"] }, { documentSelector });
      await client.start();
      return client;
    } catch (error) {
      void vscode.window.showErrorMessage(error instanceof Error ? error.message : String(error));
      return undefined;
    }
  }

  restart() {
    this.client = this.stop().then(() => this.start());
    this.restarted.fire(undefined);
  }

  async stop() {
    // One that has died cannot be stopped, and need not be.
    await (await this.client)?.dispose().catch(() => undefined);
  }

  /**
   * @param {vscode.Uri} [uri] Without one, those of all packages in the open folders.
   * @returns {Promise<Runnable[]>}
   */
  async runnables(uri) {
    const client = await this.client;
    if (!client?.isRunning()) return [];
    return (await client.sendRequest("cove/runnables", { uri: uri?.toString() })) ?? [];
  }

  dispose() {
    this.listener.dispose();
    this.restarted.dispose();
    void this.stop();
  }
}

/** @param {Runnable} runnable */
function locationOf({ location: { uri, range } }) {
  const { start, end } = range;
  return new vscode.Location(vscode.Uri.parse(uri), new vscode.Range(start.line, start.character, end.line, end.character));
}

module.exports = { Server, locationOf };
