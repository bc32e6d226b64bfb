// Model-written.
const input = {accounts: "*", regions: "*", staleDays: 90};

const all = path => ({accounts: input.accounts, regions: input.regions, select: path + " || `[]`"}), once = path => ({...all(path), regions: undefined});
const [groups, machines, addresses, balancers, buckets, users] = (await Promise.all([
  each("ecs:DescribeSecurityGroups", {}, all("SecurityGroups.SecurityGroup")),
  each("ecs:DescribeInstances", {}, all("Instances.Instance[].{id: InstanceId, ips: PublicIpAddress.IpAddress}")),
  each("vpc:DescribeEipAddresses", {}, all("EipAddresses.EipAddress")),
  each("slb:DescribeLoadBalancers", {AddressType: "internet"}, all("LoadBalancers.LoadBalancer")),
  each("oss:ListBuckets", {}, once("ListAllMyBucketsResult.Buckets.Bucket")),
  each("ims:ListUsers", {}, once("Users.User")),
])).map(found => found.flatMap(({account, region, data}) => data.map(item => ({...item, at: {account, region}}))));
const exposed = [], staleKeys = [], report = (at, resource, how) => exposed.push({...at, resource, how});
for (const vm of machines) if (vm.ips?.length) report(vm.at, vm.id, `public address ${vm.ips}`);
for (const ip of addresses) if (ip.InstanceId) report(ip.at, ip.InstanceId, `public address ${ip.IpAddress}`);
for (const lb of balancers) report(lb.at, lb.LoadBalancerId, `public address ${lb.Address}`);
await Promise.all(groups.map(async ({at, SecurityGroupId}) => {
  const group = await read("ecs:DescribeSecurityGroupAttribute", {SecurityGroupId, Direction: "ingress"}, at);
  for (const rule of group?.Permissions?.Permission ?? [])
    if (/^accept$/i.test(rule.Policy) && [rule.SourceCidrIp, rule.Ipv6SourceCidrIp].some(range => range?.endsWith("/0")))
      report(at, SecurityGroupId, `admits anyone to ${rule.IpProtocol} ${rule.PortRange}`);
}));
await Promise.all(buckets.map(async ({at: {account}, Name: bucket, Location}) => {
  const at = {account, region: Location.replace(/^oss-/, "")};
  const grant = (await read("oss:GetBucketAcl", {bucket}, at))?.AccessControlPolicy.AccessControlList.Grant;
  if (grant?.startsWith("public")) report(at, bucket, `ACL ${grant}`);
  const policy = await read("oss:GetBucketPolicyStatus", {bucket}, {...at, absent: ["NoSuchBucketPolicy"]});
  if (policy?.PolicyStatus?.IsPublic) report(at, bucket, "public bucket policy");
}));
await Promise.all(users.map(async ({at, UserPrincipalName}) => {
  for (const key of (await read("ims:ListAccessKeys", {UserPrincipalName}, at))?.AccessKeys.AccessKey ?? []) {
    if (key.Status !== "Active" || Date.now() - Date.parse(key.CreateDate) <= input.staleDays * 864e5) continue;
    const use = await read("ims:GetAccessKeyLastUsed", {UserPrincipalName, UserAccessKeyId: key.AccessKeyId}, at);
    staleKeys.push({account: at.account, owner: UserPrincipalName, key: key.AccessKeyId, created: key.CreateDate, lastUsed: use?.AccessKeyLastUsed?.LastUsedDate || "not recorded"});
  }
}));
const notCovered = ["the root account's keys", "object ACLs, and Block Public Access, which overrides a public ACL or policy",
  "public endpoints and IP lists of databases", "ACK API servers, Function Compute triggers", "prefix lists, and drop rules that outrank an open rule"];
return {unchecked, notCovered, exposed, staleKeys};
