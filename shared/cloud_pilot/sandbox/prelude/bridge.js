// The script's side of the conversation with the host: events come in, and a report of JSON lines goes out.
// It is a convenience, not a guard. The host checks all that it is told.

const waiting = { __proto__: null };
let lastCallId = 0;
let outbox = "";
let failure = "";
let lateError;

function describe(kind, error) {
  let stack = "";
  try {
    if (isError(error)) stack = toText(error.stack);
  } catch {}
  const text = toText(show(error)).slice(0, LIMITS.errorChars + 1);
  return `["${kind}",${stringify(text)},${stringify(stack.slice(0, 4000))}]\n`;
}

function fail(error) {
  failure ||= describe("threw", error);
}

// Calls a function whose result nobody can await, so that its failure is the script's.
async function supervise(callback, self, values) {
  try {
    await apply(callback, self, values);
  } catch (error) {
    fail(error);
  }
}

// The engine does not report unhandled rejections. These are the places where a Promise is certain to be dropped.
const AsyncFunction = supervise.constructor;
for (const { prototype } of [Array, Map, Set]) {
  const { forEach } = prototype;
  prototype.forEach = function (callback, self) {
    const step = callback instanceof AsyncFunction ? (...values) => supervise(callback, self, values) : callback;
    apply(forEach, this, [step, self]);
  };
}
const enqueue = queueMicrotask;
globalThis.queueMicrotask = (callback) => enqueue(() => supervise(callback, undefined, []));

// Whatever runs after the return was not awaited. Its errors can be seen as they are made, though not who catches them.
function noteLateError(error, frames) {
  lateError ??= error;
  return frames.map((frame) => `    at (${frame.getFileName()}:${frame.getLineNumber()}:0)\n`).join("");
}

// Without await, `answer.error` would be undefined, and a call that failed would pass for one that worked.
class Call extends NativePromise {}
Call.prototype.constructor = NativePromise;
for (const key of ["success", "data", "error", "metadata", "results", "failed"]) {
  defineProperty(Call.prototype, key, {
    get() {
      throw new TypeError(`${key} was read from a Promise. Put await before the sdk call.`);
    },
  });
}

function call(method, argument) {
  const json = toJson(argument, `sdk.${method}: argument`, true) ?? "null";
  const id = ++lastCallId;
  outbox += `["call",${id},"${method}",${json}]\n`;
  return new Call((resolve) => (waiting[id] = resolve));
}

// Given a write's own answer, it waits for what the cloud has still to do, if anything.
function wait(argument) {
  if (typeof argument?.success !== "boolean") return call("wait", argument);
  return argument.metadata?.wait ? call("wait", argument.metadata.wait) : NativePromise.resolve(argument);
}

const errorText = hidden(function () {
  return `${this.code}: ${this.message}`;
});

function makePrintable(outcome) {
  const error = outcome?.error;
  if (typeof error === "object" && error !== null) defineProperty(error, "toString", errorText);
}

// A result of sdk.each is an answer too. What differs between a preview and its run stays out of its JSON, which a
// later write may hold.
function makeAnswer(result) {
  const { unlisted } = result;
  delete result.unlisted;
  for (const key in unlisted) defineProperty(result, key, hidden(unlisted[key]));
}

function answer(id, value) {
  if (isArray(value?.results)) for (let i = 0; i < value.results.length; i++) makeAnswer(value.results[i]);
  makePrintable(value);
  if (isArray(value?.failed)) for (let i = 0; i < value.failed.length; i++) makePrintable(value.failed[i]);
  waiting[id](value);
  delete waiting[id];
}

async function start(seed, startTime, script) {
  randomState.set(seed);
  const origin = clock();
  globalThis.performance = { timeOrigin: Date.now(), now: () => clock() - origin };
  if (startTime !== null) pinClock(startTime);
  const result = await script();
  if (result === undefined) outbox += '["undefined"]\n';
  const json = toJson(result, "result", false) ?? "null";
  outbox += `["returned",${json}]\n`;
  NativeError.prepareStackTrace = noteLateError;
}

function report() {
  let lines = outbox;
  outbox = "";
  if (lateError) lines += describe("late", lateError);
  if (lateError) lateError = false;
  // Calls made in the turn that failed are never sent.
  return failure || `${lines}["idle",${untilNextTimer()}]\n`;
}

function bridge(event) {
  try {
    if (event === undefined) return report();
    if (isError(event)) fail(event);
    else if (event[0] === "start") supervise(start, undefined, [event[1], event[2], event[3]]);
    else if (event[0] === "answer") answer(event[1], event[2]);
    else fireTimer();
  } catch (error) {
    fail(error);
  }
  return failure;
}

Object.assign(globalThis, {
  sdk: {
    request: (argument) => call("request", argument),
    each: (argument) => call("each", argument),
    wait,
  },
  console,
  sleep,
  setTimeout,
  setInterval,
  clearTimeout,
  clearInterval: clearTimeout,
  structuredClone,
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams,
});
