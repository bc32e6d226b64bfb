// TextEncoder and TextDecoder, for UTF-8. The engine's URI functions do the conversion, at native speed.

const { escape, unescape, encodeURIComponent, decodeURIComponent } = globalThis;

// The UTF-8 of a text, one character for each byte.
const utf8 = (text) => unescape(encodeURIComponent(text.toWellFormed()));

// Matches a whole sequence (captured), or else as much of a broken one as a single U+FFFD stands for.
const SEQUENCE = new RegExp(
  "([\xc2-\xdf][\x80-\xbf]" +
    "|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]" +
    "|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]{2})" +
    "|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf]" +
    "|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]?|[\x80-\xff]",
  "g",
);

function fromUtf8(binary, fatal) {
  try {
    return decodeURIComponent(escape(binary));
  } catch {
    if (fatal) throw new TypeError("The data is not valid UTF-8.");
    return decodeURIComponent(escape(binary.replace(SEQUENCE, (_, whole) => whole ?? "\xef\xbf\xbd")));
  }
}

class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return Uint8Array.fromBase64(btoa(utf8(toText(text))));
  }
}

class TextDecoder {
  encoding = "utf-8";

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`TextDecoder reads only UTF-8 here, not ${label}.`);
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  decode(source = new Uint8Array(), { stream = false } = {}) {
    if (stream) throw new TypeError("TextDecoder cannot stream here. Join the bytes and decode them once.");
    if (!isView(source) && !(source instanceof ArrayBuffer)) {
      throw new TypeError("decode() takes bytes. For base64, pass Uint8Array.fromBase64(text).");
    }
    const text = fromUtf8(atob(bytesOf(source).toBase64()), this.fatal);
    return text[0] === "\ufeff" && !this.ignoreBOM ? text.slice(1) : text;
  }
}
