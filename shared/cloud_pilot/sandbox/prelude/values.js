// Turns a script's values into JSON without losing anything silently.
// The files of this folder share one private scope, in which the host defines LIMITS.

// Taken now, so that a script that replaces them changes only its own behaviour.
const { stringify } = JSON;
const { isArray } = Array;
const { isError } = Error;
const { isFinite, isSafeInteger } = Number;
const { isView } = ArrayBuffer;
const { apply, defineProperty } = Reflect;
const { Error: NativeError, Promise: NativePromise, String: toText } = globalThis;

const hidden = (value) => ({ __proto__: null, value, writable: true, configurable: true });

function bytesOf(source) {
  return isView(source) ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength) : new Uint8Array(source);
}

// `exact` refuses what JSON cannot hold, where a result or a log line can make do with its name.
function toJson(root, name, exact) {
  const levels = { __proto__: null };
  let depth = 0;

  function refuse(key, problem) {
    let path = name;
    for (let level = 1; level <= depth; level++) {
      const step = level < depth ? levels[level].key : key;
      path += isArray(levels[level - 1].holder) ? `[${step}]` : `.${step}`;
    }
    throw new TypeError(`${path.length > 120 ? `${path.slice(0, 120)}...` : path} ${problem}`);
  }

  function named(key, text) {
    return exact ? refuse(key, `is ${text}, which cannot be sent. Check how it was computed.`) : text;
  }

  function fromObject(key, value) {
    if (value instanceof NativePromise) refuse(key, "is a Promise. Add await, or await Promise.all(...) for a list.");
    if (value instanceof Uint8Array || value instanceof ArrayBuffer || value instanceof DataView) {
      return { $base64: bytesOf(value).toBase64() };
    }
    if (value instanceof Map) {
      for (const entry of value.keys()) {
        if (Object(entry) === entry) refuse(key, "is a Map with objects as keys. Use [...map] instead.");
      }
      return Object.fromEntries(value);
    }
    if (value instanceof Set || value instanceof Iterator || isView(value)) return [...value];
    if (value instanceof Number && !isFinite(+value)) return named(key, toText(value));
    if (value instanceof RegExp || value instanceof URLSearchParams) return toText(value);
    return isError(value) ? { name: value.name, message: value.message } : value;
  }

  return stringify(root, function (key, value) {
    const type = typeof value;
    if (type === "string" || type === "boolean" || (type === "number" && isFinite(value))) return value;

    // JSON.stringify says when it enters an object, but not when it leaves one.
    while (depth > 0 && levels[depth - 1].holder !== this) depth--;
    if (value === null) return this[key] instanceof Date ? named(key, "Invalid Date") : null;
    if (type === "number") return named(key, toText(value));
    if (type === "bigint") return isSafeInteger(Number(value)) ? Number(value) : toText(value);
    if (type === "undefined") return value;
    if (type !== "object") return named(key, `[${type}]`);

    for (let level = 0; level < depth; level++) {
      if (levels[level].source === value) refuse(key, "is a circular reference, which JSON cannot hold.");
    }
    if (depth >= LIMITS.depth) refuse(key, `is nested more than ${LIMITS.depth} levels deep. Flatten it.`);
    const holder = isArray(value) || value.constructor === Object ? value : fromObject(key, value);
    levels[depth++] = { key, source: value, holder };
    return holder;
  });
}

// Any value as a line of text. It never throws.
function show(value) {
  try {
    if (typeof value !== "object" || isError(value)) return toText(value);
    return value instanceof NativePromise ? "[Promise: add await]" : toJson(value, "value", false);
  } catch (error) {
    return isError(error) ? `[${error.message}]` : "[unprintable]";
  }
}
