// Model-written.
const input = {days: 14, metric: "UnblendedCost", top: 10};

const day = ago => new Date(Date.now() - ago * 86400000).toISOString().slice(0, 10);
const [start, middle, end] = [day(2 * input.days + 1), day(input.days + 1), day(1)];
const cents = amount => Math.round(amount * 100) / 100;
const compare = async (...keys) => {
  const days = await read("ce:GetCostAndUsage", {
    TimePeriod: {Start: start, End: end}, Granularity: "DAILY", Metrics: [input.metric],
    GroupBy: keys.map(Key => ({Type: "DIMENSION", Key})),
  }, {select: "ResultsByTime"});
  if (!days) return null;
  const rows = {}, total = {before: 0, after: 0};
  for (const {TimePeriod: {Start}, Groups = []} of days) for (const {Keys, Metrics} of Groups) {
    const {Amount, Unit} = Metrics[input.metric], period = Start < middle ? "before" : "after";
    const row = rows[Keys.join(" / ")] ??= {before: 0, after: 0, daily: {}};
    row[period] += +Amount, total[period] += +Amount, row.daily[Start] = +Amount, total.currency = Unit;
  }
  const moved = Object.entries(rows).map(([what, {before, after, daily}]) => ({
    what, before: cents(before), after: cents(after), change: cents(after - before),
    // The first day that is over halfway from the old daily mean to the new one.
    from: after > before ? Object.keys(daily).sort().find(d => d >= middle && daily[d] > (before + after) / 2 / input.days) : undefined,
  })).filter(row => row.change).sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  return {
    ...total, before: cents(total.before), after: cents(total.after), largest: moved.slice(0, input.top),
    otherChange: cents(moved.slice(input.top).reduce((sum, row) => sum + row.change, 0)),
  };
};
return {
  periods: {start, middle, end},
  byUsage: await compare("SERVICE", "USAGE_TYPE"), byAccount: await compare("LINKED_ACCOUNT", "RECORD_TYPE"), unchecked,
};
