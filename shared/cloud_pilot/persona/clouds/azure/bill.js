// Model-written.
const input = {accounts: "*", monthsAgo: 1, type: "AmortizedCost"};

const month = back => new Date(Date.UTC(new Date().getUTCFullYear(), new Date().getUTCMonth() - back - input.monthsAgo));
const [before, after] = [1, 0].map(back => month(back).toISOString().slice(0, 7)), lines = {};
const add = (account, service, currency, side, cost) =>
  (lines[[account, service, currency]] ??= {account, service, currency, before: 0, after: 0})[side] += cost;
const bills = await each("Microsoft.CostManagement:Query_Usage", {
  scope: "/subscriptions/{subscriptionId}",
  body: {
    type: input.type, timeframe: "Custom", timePeriod: {from: month(1).toISOString(), to: new Date(month(-1) - 1000).toISOString()},
    dataset: {granularity: "Daily", aggregation: {totalCost: {name: "Cost", function: "Sum"}}, grouping: [{type: "Dimension", name: "ServiceName"}]},
  },
}, {accounts: input.accounts});
for (const {account, data} of bills) {
  const {columns = [], rows = []} = data.properties ?? {};
  const [cost, day, service, currency] = [/cost/i, /^UsageDate$/, /^ServiceName$/, /^Currency$/].map(name => columns.findIndex(c => name.test(c.name)));
  for (const row of rows) add(account, row[service], row[currency], String(row[day]).startsWith(after.replace("-", "")) ? "after" : "before", row[cost]);
}
const cents = amount => Math.round(amount * 100) / 100;
const services = Object.values(lines).map(l => ({...l, before: cents(l.before), after: cents(l.after), rise: cents(l.after - l.before)}));
return {before, after, days: [1, 0].map(back => (month(back - 1) - month(back)) / 864e5), unchecked, services: services.sort((a, b) => b.rise - a.rise)};
