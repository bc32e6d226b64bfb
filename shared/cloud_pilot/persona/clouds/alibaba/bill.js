// Model-written.
const input = {accounts: "*", monthsAgo: 1};

const {before, after, add, report} = twoMonths(input.monthsAgo);
for (const [side, BillingCycle] of Object.entries({before, after}))
  for (const {account, data} of await each("bssopenapi:QueryBillOverview", {BillingCycle}, {accounts: input.accounts}))
    for (const item of data.Data?.Items?.Item ?? []) add(account, `${item.ProductCode} ${item.Item}`, item.Currency, side, item.PretaxAmount);
return report();
