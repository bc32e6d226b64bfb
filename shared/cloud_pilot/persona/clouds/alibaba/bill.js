// Model-written.
const input = {accounts: "*", monthsAgo: 1};

const month = back => new Date(Date.UTC(new Date().getUTCFullYear(), new Date().getUTCMonth() - back - input.monthsAgo));
const [before, after] = [1, 0].map(back => month(back).toISOString().slice(0, 7)), lines = {};
const add = (account, service, currency, side, cost) =>
  (lines[[account, service, currency]] ??= {account, service, currency, before: 0, after: 0})[side] += cost;
for (const [side, BillingCycle] of Object.entries({before, after}))
  for (const {account, data} of await each("bssopenapi:QueryBillOverview", {BillingCycle}, {accounts: input.accounts}))
    for (const item of data.Data?.Items?.Item ?? []) add(account, `${item.ProductCode} ${item.Item}`, item.Currency, side, item.PretaxAmount);
const cents = amount => Math.round(amount * 100) / 100;
const services = Object.values(lines).map(l => ({...l, before: cents(l.before), after: cents(l.after), rise: cents(l.after - l.before)}));
return {before, after, days: [1, 0].map(back => (month(back - 1) - month(back)) / 864e5), unchecked, services: services.sort((a, b) => b.rise - a.rise)};
