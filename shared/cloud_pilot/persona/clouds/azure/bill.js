// Model-written.
const input = {accounts: "*", monthsAgo: 1, type: "AmortizedCost"};

const {month, after, add, report} = twoMonths(input.monthsAgo);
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
return report();
