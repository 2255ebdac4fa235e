// Node loads this first in each process. As witness.py does, it reports where the answer's code ended the tests.
"use strict";

const fs = require("fs");
const path = require("path");

const job = JSON.parse(fs.readFileSync(path.join(__dirname, "job.json"), "utf8"));
const workspace = fs.realpathSync(job.workspace);
const program = path.relative(workspace, process.argv[1] ?? workspace);

function isAnswer(call) {
  const file = call.getFileName() ?? "";
  const lines = job.answer[path.relative(workspace, file.startsWith("file:") ? require("url").fileURLToPath(file) : file)];
  return lines !== undefined && lines[0] <= call.getLineNumber() && call.getLineNumber() <= lines[1];
}

const isTests = job.scripts.some((script) => [program, `${program}.js`].includes(script));
if (isTests || /^_?(mocha|jest|jasmine)(\.js)?$/.test(path.basename(program))) {
  // Whoever called process.exit is still on the stack.
  process.on("exit", () => {
    const { prepareStackTrace } = Error;
    Error.stackTraceLimit = Infinity;
    Error.prepareStackTrace = (_, calls) => calls;
    const calls = new Error().stack;
    Error.prepareStackTrace = prepareStackTrace;
    if (calls.some(isAnswer)) fs.appendFileSync(path.join(__dirname, "report"), "cut it exited before its end\n");
  });
}
