// Model-written.
const input = {principalId: null, storageKey: null, accounts: "*"};

const {principalId, storageKey, accounts} = input, contained = [], remaining = [], used = {};
if (!principalId && !storageKey) throw new Error("Set input.principalId or input.storageKey.");
if (storageKey) {
  const {resourceGroupName, accountName, keyName} = storageKey;
  await write("Microsoft.Storage:StorageAccounts_RegenerateKey", {resourceGroupName, accountName, body: {keyName}});
  contained.push(`${keyName} of ${accountName}`);
}
if (principalId) {
  const found = await each("Microsoft.Authorization:RoleAssignments_ListForSubscription", {$filter: `principalId eq '${principalId}'`}, {accounts});
  // One on a management group shows in each subscription below it.
  const assignments = new Map(found.flatMap(({account, data}) => data.value.map(assignment => [assignment.id, {...assignment, account}])));
  if (!assignments.size) remaining.push("No role assignment was found. Is this the service principal's object id?");
  for (const {account, id, name, properties: {scope}} of assignments.values()) {
    const done = await sdk.request(call("Microsoft.Authorization:RoleAssignments_Delete", {scope, roleAssignmentName: name}, {account}));
    (done.success ? contained : remaining).push(id);
  }
  remaining.push("A person must delete the secret in Entra ID. Rights through groups, Key Vault access policies and Graph last until then.");
  const $filter = `eventTimestamp ge '${new Date(Date.now() - 7 * 864e5).toISOString()}' and caller eq '${principalId}'`;
  for (const {account, data} of await each("Microsoft.Insights:ActivityLogs_List", {$filter}, {accounts})) for (const e of data.value) {
    const use = `${e.operationName.value} in ${account} from ${e.httpRequest?.clientIpAddress ?? "an unknown address"}`;
    used[use] = (used[use] ?? 0) + 1;
  }
}
return {contained, remaining, unchecked, used};
