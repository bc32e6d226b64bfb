// A clock that a second run can repeat: it stands at the given time, and moves only as timers fire.

let slept = 0;

function pinClock(start) {
  const Native = Date;
  const now = () => start + Math.floor(slept);
  function Pinned(...values) {
    if (!new.target) return new Native(now()).toString();
    return Reflect.construct(Native, values.length ? values : [now()], new.target);
  }
  globalThis.Date = Object.assign(Pinned, { prototype: Native.prototype, now, parse: Native.parse, UTC: Native.UTC });
  globalThis.performance = { timeOrigin: start, now: () => slept };
}
