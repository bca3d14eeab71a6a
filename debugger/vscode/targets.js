// Asks `cove dap` what the `program` of a launch could mean, before there is a session to ask in.

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/** @typedef {{ program: string, cwd: string }} Target */
/** @typedef {{ success: boolean, body: { targets: Target[] } }} Response */

/**
 * If the program means nothing where it is, it is looked for in the packages further down.
 * @param {string} cove
 * @param {Target} wanted
 * @param {() => Promise<string[]>} packagesBelow
 * @returns {Promise<Target[]>}
 */
async function findTargets(cove, wanted, packagesBelow) {
  const [direct] = await ask(cove, [wanted]);
  if (!direct.success) return [];
  if (direct.body.targets.length > 0) return direct.body.targets;
  const isPath = fs.existsSync(path.resolve(wanted.cwd, wanted.program));
  const inEach = (await packagesBelow()).map((cwd) => ({ program: isPath ? "cove.toml" : wanted.program, cwd }));
  return (await ask(cove, inEach)).flatMap((response) => (response.success ? response.body.targets : []));
}

/**
 * Sends a `targets` request for each, to an adapter of its own.
 * @param {string} cove
 * @param {Target[]} questions
 * @returns {Promise<Response[]>}
 */
async function ask(cove, questions) {
  if (questions.length === 0) return [];
  const adapter = spawn(cove, ["dap"], { stdio: ["pipe", "pipe", "ignore"] });
  for (const [index, question] of questions.entries()) {
    const request = JSON.stringify({ seq: index + 1, type: "request", command: "targets", arguments: question });
    adapter.stdin.write(`Content-Length: ${Buffer.byteLength(request)}\r\n\r\n${request}`);
  }
  /** @type {Response[]} */
  const responses = [];
  let unread = Buffer.alloc(0);
  for await (const bytes of adapter.stdout) {
    unread = Buffer.concat([unread, bytes]);
    for (let message; (message = firstMessage(unread)); unread = message.rest) {
      responses.push(JSON.parse(message.body));
    }
    if (responses.length === questions.length) adapter.stdin.end();
  }
  if (responses.length < questions.length) throw new Error(`"${cove} dap" has ended without an answer.`);
  return responses;
}

/**
 * @param {Buffer} bytes
 * @returns {{ body: string, rest: Buffer<ArrayBuffer> } | undefined} Nothing until the message is whole.
 */
function firstMessage(bytes) {
  const header = /^Content-Length: (\d+)\r\n\r\n/.exec(bytes.toString("latin1"));
  const end = header ? header[0].length + Number(header[1]) : Infinity;
  if (!header || bytes.length < end) return undefined;
  return { body: bytes.toString("utf8", header[0].length, end), rest: Buffer.from(bytes.subarray(end)) };
}

module.exports = { findTargets };
