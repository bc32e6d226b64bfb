// Model-written.
const input = {principalId: null, storageKey: null, accounts: "*"};

const {principalId, storageKey, accounts} = input, contained = [], remaining = [];
if (!principalId && !storageKey) throw new Error("Set input.principalId or input.storageKey.");
const note = (what, {success, error}) => success ? contained.push(what) : remaining.push(`${what}: ${error.message}`);
if (storageKey) {
  const {resourceGroupName, accountName, keyName} = storageKey;
  note(`${keyName} of ${accountName}`, await sdk.request(call("Microsoft.Storage:StorageAccounts_RegenerateKey", {resourceGroupName, accountName, body: {keyName}})));
}
if (principalId) {
  const found = await each("Microsoft.Authorization:RoleAssignments_ListForSubscription", {$filter: `principalId eq '${principalId}'`}, {accounts});
  // One on a management group shows in each subscription below it.
  const assignments = new Map(found.flatMap(({account, data}) => data.value
    .filter(({properties}) => properties.principalId?.toLowerCase() === principalId.toLowerCase()).map(assignment => [assignment.id, {...assignment, account}])));
  if (unchecked.length) remaining.push("Its roles in the subscriptions in `unchecked` could not all be listed, and may still work.");
  else if (!assignments.size) remaining.push("No role assignment was found. Is this the service principal's object id?");
  for (const {account, id, name, properties: {scope}} of assignments.values())
    note(id, await sdk.request(call("Microsoft.Authorization:RoleAssignments_Delete", {scope, roleAssignmentName: name}, {account})));
  remaining.push("A person must delete the secret in Entra ID. Rights through groups, Key Vault access policies and Graph last until then.");
}
return {contained, remaining, unchecked};
