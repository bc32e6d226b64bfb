// Model-written.
const input = {accounts: "*", monthsAgo: 1, mainland: false};

const {before, after, add, report} = twoMonths(input.monthsAgo);
for (const [side, bill_cycle] of Object.entries({before, after})) {
  // Without `method`, a master account's bill would count its members a second time.
  const bills = await (input.mainland
    ? each("bss:ShowCustomerMonthlySum", {bill_cycle, method: "oneself"}, {accounts: input.accounts})
    : each("bssintl:ShowCustomerMonthlySum", {bill_cycle, method: "oneself"}, {accounts: input.accounts}));
  for (const {account, data} of bills) for (const line of data.bill_sums ?? [])
    add(account, line.service_type_code + (line.charging_mode === 1 ? " prepaid" : ""), data.currency, side, line.consume_amount);
}
return report();
