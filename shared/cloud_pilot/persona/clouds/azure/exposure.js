// Model-written.
const input = {accounts: "*", staleDays: 90};

const all = {accounts: input.accounts}, exposed = [], staleKeys = [];
const [groups, addresses, stores, servers] = (await Promise.all([
  each("Microsoft.Network:NetworkSecurityGroups_ListAll", {}, all), each("Microsoft.Network:PublicIPAddresses_ListAll", {}, all),
  each("Microsoft.Storage:StorageAccounts_List", {}, all), each("Microsoft.Sql:Servers_List", {}, all),
])).map(found => found.flatMap(({account, data}) => data.value.map(item => ({...item, account, resourceGroupName: item.id.split("/")[4]}))));
for (const {account, id, properties} of groups) for (const {name, properties: rule} of properties.securityRules ?? []) {
  const isOpen = [rule.sourceAddressPrefix, ...rule.sourceAddressPrefixes ?? []].some(source => /^(\*|internet|any|.*\/0)$/i.test(source));
  if (isOpen && /^inbound$/i.test(rule.direction) && /^allow$/i.test(rule.access))
    exposed.push({account, resource: id, how: `rule ${name} admits anyone to ${rule.destinationPortRange || rule.destinationPortRanges}`});
}
for (const {account, id, properties: ip} of addresses)
  if (ip.ipConfiguration) exposed.push({account, resource: ip.ipConfiguration.id, how: `public address ${ip.ipAddress ?? id}`});
await Promise.all(stores.map(async ({account, id, name, kind, resourceGroupName, properties}) => {
  for (const key of properties.allowSharedKeyAccess === false ? [] : ["key1", "key2"]) {
    const created = properties.keyCreationTime?.[key] ?? properties.creationTime; // Old keys have no date of their own.
    if (Date.now() - Date.parse(created) > input.staleDays * 864e5) staleKeys.push({account, owner: id, key, created});
  }
  if (properties.allowBlobPublicAccess === false || kind === "FileStorage") return;
  const containers = await read("Microsoft.Storage:BlobContainers_List", {resourceGroupName, accountName: name}, {account});
  for (const {id, properties: {publicAccess}} of containers?.value ?? [])
    if (["Blob", "Container"].includes(publicAccess)) exposed.push({account, resource: id, how: `anonymous access: ${publicAccess}`});
}));
await Promise.all(servers.filter(server => server.properties.publicNetworkAccess !== "Disabled").map(async ({account, id, name, resourceGroupName}) => {
  const rules = await read("Microsoft.Sql:FirewallRules_ListByServer", {resourceGroupName, serverName: name}, {account});
  for (const {properties: {startIpAddress: start, endIpAddress: end}} of rules?.value ?? [])
    if (start === "0.0.0.0") exposed.push({account, resource: id, how: end === start ? "admits every Azure customer" : `admits ${start} to ${end}`});
}));
const notCovered = ["Entra application secrets and certificates", "SAS tokens", "when a storage key was last used", "keys of other services",
  "App Service, Container Apps, Front Door, AKS API servers", "databases other than Azure SQL", "deny rules that outrank an open rule"];
return {unchecked, notCovered, exposed, staleKeys};
