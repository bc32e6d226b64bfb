// The console writes to a fixed buffer, which the host reads from outside. So lines outlive a script that is cut off.
// Layout: three 32-bit counters, then the lines in UTF-8, each ended by the byte 0xff.

const [USED, DROPPED_LINES, CUT_CHARACTERS] = [0, 1, 2];
const logBuffer = new ArrayBuffer(12 + LIMITS.logBytes);
const logCounters = new Uint32Array(logBuffer, 0, 3);
const logText = new Uint8Array(logBuffer, 12);
let logLines = 0;

// The host finds the buffer by this mark, which exists nowhere else in memory.
for (let i = 0; i < 32; i++) logText[i] = 0xff - 7 * i;

function log(prefix, values) {
  if (logLines >= LIMITS.logLines || logCounters[USED] >= LIMITS.logBytes - 1) {
    logCounters[DROPPED_LINES]++;
    return;
  }
  let line = prefix;
  for (let i = 0; i < values.length; i++) line += (i ? " " : "") + show(values[i]);

  let end = logCounters[USED];
  const room = LIMITS.logBytes - end - 1;
  const bytes = utf8(line.slice(0, room));
  const length = bytes.length < room ? bytes.length : room;
  for (let i = 0; i < length; i++) logText[end++] = bytes.charCodeAt(i);
  logText[end++] = 0xff;
  logCounters[USED] = end;
  logLines++;
  if (length === room) {
    const kept = fromUtf8(bytes.slice(0, room)).replace(/\ufffd$/, "");
    logCounters[CUT_CHARACTERS] += line.length - kept.length;
  }
}

const console = {};
for (const level of ["log", "info", "debug", "dir", "table"]) console[level] = (...values) => log("", values);
for (const level of ["warn", "error"]) console[level] = (...values) => log(`[${level}] `, values);
