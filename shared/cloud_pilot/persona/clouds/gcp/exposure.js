// Model-written.
const input = {accounts: "*", staleDays: 90};

const all = path => ({accounts: input.accounts, select: path + " || `[]`"}), exposed = [], staleKeys = [];
const [policies, firewalls, machines, balancers, databases, owners, uses] = (await Promise.all([
  each("cloudasset:cloudasset.searchAllIamPolicies", {query: "policy:(allUsers OR allAuthenticatedUsers)"}, all("results")),
  each("compute:compute.firewalls.list", {}, all("items")),
  each("compute:compute.instances.aggregatedList", {fields: "unreachables,items/*/instances(selfLink,networkInterfaces)"}, all("items.*.instances[]")),
  each("compute:compute.forwardingRules.aggregatedList", {}, all("items.*.forwardingRules[]")),
  each("sqladmin:sql.instances.list", {}, all("items")),
  each("iam:iam.projects.serviceAccounts.list", {}, all("accounts")),
  each("policyanalyzer:policyanalyzer.projects.locations.activityTypes.activities.query",
    {parent: "locations/global/activityTypes/serviceAccountKeyLastAuthentication"}, all("activities")),
])).map(found => found.flatMap(({account, data}) => data.map(item => ({...item, account}))));
const isAnyone = range => range.endsWith("/0");
for (const {account, resource, policy} of policies) for (const {role, members} of policy.bindings)
  for (const member of members.filter(name => /^all(Authenticated)?Users$/.test(name))) exposed.push({account, resource, how: `${member} has ${role}`});
for (const {account, selfLink, direction, disabled, allowed, sourceRanges} of firewalls)
  if (direction === "INGRESS" && !disabled && allowed && sourceRanges?.some(isAnyone))
    exposed.push({account, resource: selfLink, how: `admits anyone to ${allowed.map(a => `${a.IPProtocol} ${a.ports ?? "all"}`).join("; ")}`});
for (const {account, selfLink, networkInterfaces} of machines)
  for (const access of networkInterfaces.flatMap(nic => [...nic.accessConfigs ?? [], ...nic.ipv6AccessConfigs ?? []]))
    exposed.push({account, resource: selfLink, how: `public address ${access.natIP ?? access.externalIpv6 ?? "when it runs"}`});
for (const {account, selfLink, loadBalancingScheme, IPAddress} of balancers)
  if (loadBalancingScheme?.startsWith("EXTERNAL")) exposed.push({account, resource: selfLink, how: `public address ${IPAddress}`});
for (const {account, selfLink, settings} of databases)
  if (settings.ipConfiguration?.authorizedNetworks?.some(network => isAnyone(network.value))) exposed.push({account, resource: selfLink, how: "admits anyone"});
const lastUse = new Map(uses.map(use => [use.fullResourceName.split("/").pop(), use.activity?.lastAuthenticatedTime]));
await Promise.all(owners.map(async ({account, name, email}) => {
  for (const key of (await read("iam:iam.projects.serviceAccounts.keys.list", {name, keyTypes: ["USER_MANAGED"]}, {account}))?.keys ?? []) {
    const id = key.name.split("/").pop();
    if (!key.disabled && Date.now() - Date.parse(key.validAfterTime) > input.staleDays * 864e5)
      staleKeys.push({account, owner: email, key: id, created: key.validAfterTime, lastUsed: lastUse.get(id) ?? "not recorded"});
  }
}));
const notCovered = ["object ACLs", "API keys and HMAC keys", "GKE control planes", "Cloud SQL in a region that is down", "Cloud Run services with the invoker check off",
  "firewall policies, and deny rules that outrank an open rule"];
return {unchecked, notCovered, exposed, staleKeys};
