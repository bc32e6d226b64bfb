// Model-written.
const input = {accounts: "*", monthsAgo: 1, mainland: false};

const month = back => new Date(Date.UTC(new Date().getUTCFullYear(), new Date().getUTCMonth() - back - input.monthsAgo));
const [before, after] = [1, 0].map(back => month(back).toISOString().slice(0, 7)), lines = {};
const add = (account, service, currency, side, cost) =>
  (lines[[account, service, currency]] ??= {account, service, currency, before: 0, after: 0})[side] += cost;
for (const [side, bill_cycle] of Object.entries({before, after})) {
  // Without `method`, a master account's bill would count its members a second time.
  const bills = await (input.mainland
    ? each("bss:ShowCustomerMonthlySum", {bill_cycle, method: "oneself"}, {accounts: input.accounts})
    : each("bssintl:ShowCustomerMonthlySum", {bill_cycle, method: "oneself"}, {accounts: input.accounts}));
  for (const {account, data} of bills) for (const line of data.bill_sums ?? [])
    add(account, line.service_type_code + (line.charging_mode === 1 ? " prepaid" : ""), data.currency, side, line.consume_amount);
}
const cents = amount => Math.round(amount * 100) / 100;
const services = Object.values(lines).map(l => ({...l, before: cents(l.before), after: cents(l.after), rise: cents(l.after - l.before)}));
return {before, after, days: [1, 0].map(back => (month(back - 1) - month(back)) / 864e5), unchecked, services: services.sort((a, b) => b.rise - a.rise)};
