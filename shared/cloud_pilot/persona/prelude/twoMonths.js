// Model-written.
const twoMonths = monthsAgo => {
  const month = back => new Date(Date.UTC(new Date().getUTCFullYear(), new Date().getUTCMonth() - back - monthsAgo));
  const [before, after] = [1, 0].map(back => month(back).toISOString().slice(0, 7)), lines = {}, cents = amount => Math.round(amount * 100) / 100;
  const add = (account, service, currency, side, cost) =>
    (lines[[account, service, currency]] ??= {account, service, currency, before: 0, after: 0})[side] += cost;
  // A month that was not read whole would look like a rise or a fall, so its account is left out.
  const report = () => ({before, after, days: [1, 0].map(back => (month(back - 1) - month(back)) / 864e5), unchecked,
    services: Object.values(lines).filter(l => !unchecked.some(({account}) => account && account === l.account))
      .map(l => ({...l, before: cents(l.before), after: cents(l.after), rise: cents(l.after - l.before)})).sort((a, b) => b.rise - a.rise)});
  return {month, before, after, add, report};
};
