// Model-written.
const input = {principalId: "<OBJECT_ID>", accounts: "*"};

const {principalId, accounts} = input, used = {};
const $filter = `eventTimestamp ge '${new Date(Date.now() - 7 * 864e5).toISOString()}' and caller eq '${principalId}'`;
for (const {account, data} of await each("Microsoft.Insights:ActivityLogs_List", {$filter}, {accounts})) for (const e of data.value) {
  const use = `${e.operationName.value} in ${account} from ${e.httpRequest?.clientIpAddress ?? "an unknown address"}`;
  used[use] = (used[use] ?? 0) + 1;
}
return {unchecked, used};
