// structuredClone, for the kinds of value that a script can make.

function structuredClone(root) {
  const copies = new Map();

  function emptyLike(value) {
    if (value instanceof Date || value instanceof RegExp) return new value.constructor(value);
    if (value instanceof ArrayBuffer) return value.slice(0);
    if (value instanceof Map) return new Map();
    if (value instanceof Set) return new Set();
    if (isView(value)) {
      return new value.constructor(clone(value.buffer), value.byteOffset, value.length ?? value.byteLength);
    }
    if (isError(value)) return Object.setPrototypeOf(new NativeError(value.message), Object.getPrototypeOf(value));
    return isArray(value) ? new Array(value.length) : {};
  }

  function clone(value) {
    if (typeof value === "function" || typeof value === "symbol" || value instanceof NativePromise) {
      throw new DOMException("A function, symbol or Promise cannot be cloned.", "DataCloneError");
    }
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    const copy = emptyLike(value);
    copies.set(value, copy);
    if (value instanceof Map) for (const [key, item] of value) copy.set(clone(key), clone(item));
    else if (value instanceof Set) for (const item of value) copy.add(clone(item));
    else if (!isView(value)) {
      for (const key of Object.keys(value)) {
        defineProperty(copy, key, { ...hidden(clone(value[key])), enumerable: true });
      }
    }
    return copy;
  }

  return clone(root);
}
