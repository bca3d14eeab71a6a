// The grammar, run by the tokenizer that VS Code uses.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

/** Each is a line, a piece of it, and the innermost scope of that piece. */
const CASES = [
  ["export fn total<T>(x: T) {", "total", "entity.name.function"],
  ["let wait = 250ms", "250ms", "constant.numeric"],
  ["for i in 0..count {", "count", "variable.other"],
  ["job.await()", "await", "entity.name.function"],
  ['"{if n == 1 { "a" } else { "b" }} after"', "else", "keyword.control"],
  ['"{if n == 1 { "a" } else { "b" }} after"', " after", "string.quoted.double"],
  ['"\\{plain\\}"', "plain", "string.quoted.double"],
  ['"""id="{n}"""" + rest', "rest", "variable.other"],
  ["/* a /* b */ c */ Order", "Order", "entity.name.type"],
  ["let quote = '\"' // why", "// why", "comment.line.double-slash"],
];

test("highlighting", async () => {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const file = require.resolve("../cove.tmLanguage.json");
  const grammar = await new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(fs.readFileSync(file, "utf8"), file),
  }).loadGrammar("source.cove");
  for (const [line, piece, scope] of CASES) {
    const tokens = grammar?.tokenizeLine(line, null).tokens ?? [];
    const token = tokens.find((one) => line.slice(one.startIndex, one.endIndex) === piece);
    assert.equal(token?.scopes.at(-1), `${scope}.cove`, `${piece} in ${line}`);
  }
});
