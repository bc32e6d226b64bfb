// Model-written.
const input = {accounts: "*", regions: "*", staleDays: 90};

const all = path => ({accounts: input.accounts, regions: input.regions, select: path + " || `[]`"}), once = path => ({...all(path), regions: undefined});
const [rules, addresses, buckets, users] = (await Promise.all([
  each("vpc:ListSecurityGroupRules", {direction: "ingress"}, all("security_group_rules")),
  each("eip:ListPublicips", {}, all("publicips")),
  each("obs:ListBuckets", {}, once("Buckets.Bucket")),
  each("iam:KeystoneListUsers", {}, once("users")),
])).map(found => found.flatMap(({account, region, data}) => data.map(item => ({...item, at: {account, region}}))));
const exposed = [], staleKeys = [], report = (at, resource, how) => exposed.push({...at, resource, how});
for (const rule of rules) {
  // A rule with no source at all admits everyone.
  const isOpen = rule.remote_ip_prefix ? rule.remote_ip_prefix.endsWith("/0") : !rule.remote_group_id && !rule.remote_address_group_id;
  if (isOpen && rule.action === "allow" && rule.enabled !== false)
    report(rule.at, rule.security_group_id, `admits anyone to ${rule.protocol || "any protocol"} ${rule.multiport || "on all ports"}`);
}
for (const ip of addresses) if (ip.associate_instance_id) report(ip.at, ip.associate_instance_id, `public address ${ip.public_ip_address}`);
await Promise.all(buckets.map(async ({at: {account}, Name, Location}) => {
  const at = {account, region: Location};
  if ((await read("obs:GetBucketPublicStatus", {bucket_name: Name}, at))?.IsPublic) report(at, Name, "public by its ACL or policy");
}));
await Promise.all(users.map(async ({at, id, name}) => {
  for (const key of (await read("iam:ListPermanentAccessKeys", {user_id: id}, at))?.credentials ?? []) {
    if (key.status !== "active" || Date.now() - Date.parse(key.create_time) <= input.staleDays * 864e5) continue;
    const use = await read("iam:ShowPermanentAccessKey", {access_key: key.access}, at);
    staleKeys.push({account: at.account, owner: name, key: key.access, created: key.create_time, lastUsed: use?.credential.last_use_time || "not recorded"});
  }
}));
const notCovered = ["subprojects", "object ACLs", "API Gateway and FunctionGraph triggers", "address groups, and deny rules that outrank an open rule"];
return {unchecked, notCovered, exposed, staleKeys};
