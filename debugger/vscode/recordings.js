// Opening a `.coverec` file starts to debug it.

const path = require("node:path");
const vscode = require("vscode");

const PAGE = `<!DOCTYPE html>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'">
<p>This is a recording of a Cove program. It holds its own sources, and debugging it touches nothing.</p>
<p><a href="command:cove.debugRecording">Debug it</a></p>`;

/** @returns {vscode.Disposable[]} */
function registerRecordings() {
  /** @type {vscode.CustomReadonlyEditorProvider} */
  const provider = {
    openCustomDocument: (uri) => ({ uri, dispose() {} }),
    resolveCustomEditor({ uri }, { webview }) {
      webview.options = { enableCommandUris: ["cove.debugRecording"] };
      webview.html = PAGE;
      if (!vscode.debug.activeDebugSession) void debugRecording(uri);
    },
  };
  return [
    vscode.window.registerCustomEditorProvider("cove.recording", provider),
    vscode.commands.registerCommand("cove.debugRecording", () => debugRecording(openRecording())),
  ];
}

/** @returns {vscode.Uri | undefined} The recording in the active tab. */
function openRecording() {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return input instanceof vscode.TabInputCustom && input.viewType === "cove.recording" ? input.uri : undefined;
}

/** @param {vscode.Uri | undefined} uri */
async function debugRecording(uri) {
  if (!uri) return;
  const name = path.basename(uri.fsPath);
  await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(uri), { type: "cove", request: "launch", name, replay: uri.fsPath });
}

module.exports = { openRecording, registerRecordings };
