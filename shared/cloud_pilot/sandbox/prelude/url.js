// URL and URLSearchParams, for ordinary URLs: no international host names, and IP addresses stay as written.

const DEFAULT_PORTS = { __proto__: null, "http:": "80", "https:": "443", "ws:": "80", "wss:": "443", "ftp:": "21" };
const URL_PARTS = /^([a-z][a-z\d+.-]*:)?(?:\/\/([^/?#]*))?([^?#]*)(\?[^#]*)?(#.*)?$/is;
const AUTHORITY = /^(?:([^:]*)(?::(.*))?@)?(\[[\da-f:.]+\]|[^\s:@[\]<>\\^|]*)(?::(\d*))?$/i;

const percent = (text, unsafe) =>
  utf8(toText(text)).replace(unsafe, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`);
const formEncode = (text) => percent(text, /[^\w*.\- ]/g).replaceAll(" ", "+");
const formDecode = (text) =>
  fromUtf8(utf8(text.replaceAll("+", " ")).replace(/%[\da-f]{2}/gi, (code) => unescape(code)));

function parseQuery(query) {
  const fields = query.replace(/^\?/, "").split("&").filter(Boolean);
  return fields.map((field) => /^([^=]*)=?(.*)$/s.exec(field).slice(1).map(formDecode));
}

function withoutDots(path) {
  const kept = [];
  const segments = path.replace(/^\//, "").split("/");
  for (const segment of segments) {
    if (segment === "..") kept.pop();
    else if (segment !== ".") kept.push(segment);
  }
  if (/^\.\.?$/.test(segments.at(-1))) kept.push("");
  return `/${kept.join("/")}`;
}

// Ties a URLSearchParams to its URL: loads the pairs of `query`, and names what to call when they change.
let bindParams;

class URLSearchParams {
  #pairs;
  #changed;

  static {
    bindParams = (params, query, changed) => {
      params.#pairs = parseQuery(query);
      params.#changed = changed;
    };
  }

  constructor(init = "") {
    if (Object(init) !== init) this.#pairs = parseQuery(toText(init ?? ""));
    else this.#pairs = [...(init[Symbol.iterator] ? init : Object.entries(init))].map(([k, v]) => [`${k}`, `${v}`]);
  }

  #update(pairs) {
    this.#pairs = pairs;
    this.#changed?.();
  }

  get size() { return this.#pairs.length; }
  get(name) { return this.getAll(name)[0] ?? null; }
  getAll(name) { return this.#pairs.filter(([k]) => k === `${name}`).map(([, v]) => v); }
  has(name, value) { return this.getAll(name).some((v) => value === undefined || v === `${value}`); }
  sort() { this.#update(this.#pairs.sort(([a], [b]) => (a > b) - (a < b))); }
  entries() { return this.#pairs.values().map((pair) => [...pair]); }
  keys() { return this.entries().map(([k]) => k); }
  values() { return this.entries().map(([, v]) => v); }
  forEach(callback, self) { for (const [k, v] of this) callback.call(self, v, k, this); }
  toString() { return this.#pairs.map((pair) => pair.map(formEncode).join("=")).join("&"); }
  [Symbol.iterator]() { return this.entries(); }

  append(name, value) {
    this.#pairs.push([`${name}`, `${value}`]);
    this.#changed?.();
  }

  delete(name, value) {
    this.#update(this.#pairs.filter(([k, v]) => k !== `${name}` || (value !== undefined && v !== `${value}`)));
  }

  set(name, value) {
    const first = this.#pairs.find(([k]) => k === `${name}`);
    if (!first) return this.append(name, value);
    first[1] = `${value}`;
    this.#update(this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]));
  }
}

class URL {
  #protocol;
  #hasHost;
  #port;
  #path;
  #search;
  #hash;
  #params = new URLSearchParams();

  static canParse(url, base) { return URL.parse(url, base) !== null; }

  static parse(url, base) {
    try {
      return new URL(url, base);
    } catch {
      return null;
    }
  }

  constructor(url, base) {
    let [, protocol, authority, path, search, hash] = URL_PARTS.exec(toText(url).trim());
    if (!protocol && base !== undefined) {
      const from = URL_PARTS.exec(new URL(base).href);
      protocol = from[1];
      if (authority === undefined) {
        authority = from[2];
        if (!path) [path, search] = [from[3], search ?? from[4]];
        else if (path[0] !== "/") path = from[3].replace(/[^/]*$/, "") + path;
      }
    }
    const server = AUTHORITY.exec(authority ?? "");
    this.protocol = protocol ?? "";
    if (!protocol || !server || server[4] > 65535 || (this.#isWeb && !server[3])) {
      throw new TypeError(`Invalid URL: ${url}`);
    }
    this.#hasHost = authority !== undefined;
    this.username = server[1] ?? "";
    this.password = server[2] ?? "";
    this.hostname = this.#isWeb ? server[3].toLowerCase() : server[3];
    this.port = server[4] ?? "";
    this.pathname = path;
    this.search = search ?? "";
    this.hash = hash ?? "";
  }

  get #isWeb() { return this.#protocol in DEFAULT_PORTS; }
  get protocol() { return this.#protocol; }
  set protocol(value) { this.#protocol = toText(value).toLowerCase().replace(/:?$/, ":"); }
  get port() { return this.#port === DEFAULT_PORTS[this.#protocol] ? "" : this.#port; }
  set port(value) { this.#port = value === "" ? "" : toText(Number(value)); }
  get host() { return this.hostname + (this.port && `:${this.port}`); }
  get origin() { return this.#isWeb ? `${this.#protocol}//${this.host}` : "null"; }
  get pathname() { return this.#path; }
  get search() { return this.#search && `?${this.#search}`; }
  get searchParams() { return this.#params; }
  get hash() { return this.#hash && `#${this.#hash}`; }
  set hash(value) { this.#hash = percent(value, /[^!-~]|["<>`]/g).replace(/^#/, ""); }
  toString() { return this.href; }
  toJSON() { return this.href; }

  set host(value) {
    const server = AUTHORITY.exec(value);
    if (server) [this.hostname, this.port] = [server[3], server[4] ?? this.port];
  }

  set pathname(value) {
    const path = percent(value, /[^!-~]|["#<>?`{}]/g);
    this.#path = this.#isWeb || (this.#hasHost && path) ? withoutDots(path) : path;
  }

  set search(value) {
    this.#search = percent(value, /[^!-~]|["#'<>]/g).replace(/^\?/, "");
    bindParams(this.#params, this.search, () => (this.#search = toText(this.#params)));
  }

  get href() {
    const user = this.username + (this.password && `:${this.password}`);
    const server = this.#hasHost ? `//${user && `${user}@`}${this.host}` : "";
    return this.#protocol + server + this.#path + this.search + this.hash;
  }
}
