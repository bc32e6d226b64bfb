// Timers. The host only learns how long it is until the next one, and fires one for each turn.

const clock = performance.now.bind(performance);
const timers = []; // soonest last
let lastTimerId = 0;

function schedule(timer) {
  timer.due = clock() + timer.delay;
  timer.wakes = slept + timer.delay;
  let [low, high] = [0, timers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timers[middle].due > timer.due) low = middle + 1;
    else high = middle;
  }
  timers.splice(low, 0, timer);
  return timer.id;
}

function addTimer(callback, delay, values, repeats) {
  if (typeof callback !== "function") throw new TypeError("A timer takes a function as its first argument.");
  const bounded = delay > 0 ? Math.min(Number(delay), 2 ** 31) : 0;
  return schedule({ id: ++lastTimerId, callback, delay: bounded, values, repeats, due: 0 });
}

const setTimeout = (callback, delay, ...values) => addTimer(callback, delay, values, false);
const setInterval = (callback, delay, ...values) => addTimer(callback, delay, values, true);
const sleep = (delay) => new NativePromise((resolve) => setTimeout(resolve, delay));

function clearTimeout(id) {
  const index = timers.findLastIndex((timer) => timer.id === id);
  if (index >= 0) timers.splice(index, 1);
}

function fireTimer() {
  const timer = timers.pop();
  slept = Math.max(slept, timer.wakes);
  if (timer.repeats) schedule(timer);
  supervise(timer.callback, undefined, timer.values);
}

const untilNextTimer = () => (timers.length ? timers[timers.length - 1].due - clock() : null);
