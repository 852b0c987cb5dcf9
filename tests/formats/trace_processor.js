// Runs the trace processor of Perfetto's web interface, which expects to be a browser's worker.
// Usage: node trace_processor.js DIRECTORY < requests > replies, both TraceProcessorRpcStream.
"use strict";

const fs = require("fs");
const path = require("path");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], path.basename(name)));
const replies = [];

const worker = vm.createContext({
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(_method, name) {
      this.response = read(name);
    }
    send() {}
  },
  location: { href: "file:///" },
  console: new console.Console(process.stderr),
  crypto: require("crypto").webcrypto,
  performance,
  setTimeout,
  clearTimeout,
  TextDecoder,
  Uint8Array,
  URL,
});
worker.self = worker;
vm.runInContext(read("engine_bundle.js").toString(), worker);

setImmediate(() => {
  const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
  worker.onmessage({ data: port });
  port.onmessage({ data: fs.readFileSync(0) });
  process.stdout.write(Buffer.concat(replies), () => process.exit());
});
