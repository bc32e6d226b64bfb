// Model-written.
const input = {accounts: "*", regions: "*", staleDays: 90, skip: 0, atOnce: 25};

// An account that cannot be reached is unchecked once, and not once for each call.
const reached = await each("sts:GetCallerIdentity", {}, {accounts: input.accounts, select: "Account"});
const names = [...new Set([...reached, ...unchecked].map(({account}) => account))].sort(), end = input.skip + input.atOnce;
const accounts = names.slice(input.skip, end).filter(name => reached.some(({account}) => account === name));
const progress = end < names.length ? {accountsLeft: names.length - end, runAgainWith: {skip: end}} : {};
if (!accounts.length) return {...progress, unchecked, accountsChecked: 0};
const {regions} = input, found = [], staleKeys = [];
const note = (kind, places) => places.forEach(({account, region, data}) => data?.forEach(what => found.push({kind, account, region, what})));
const all = (select) => ({accounts, regions, select});
const within = (places, act) => Promise.all(places.flatMap(({account, region, data}) => (data ?? []).map(item => act(item, {account, region}))));

const open = "IpPermissions[?IpRanges[?CidrIp=='0.0.0.0/0'] || Ipv6Ranges[?CidrIpv6=='::/0']]";
note("open security group", await each("ec2:DescribeSecurityGroups", {}, all(`SecurityGroups[?${open}].{id: GroupId, rules: ${open}.[IpProtocol, FromPort, ToPort]}`)));
note("public address", await each("ec2:DescribeNetworkInterfaces", {},
  all("NetworkInterfaces[?Association.PublicIp].{ip: Association.PublicIp, of: Attachment.InstanceId || Description, groups: Groups[].GroupId}")));
note("public snapshot", await each("ec2:DescribeSnapshots", {OwnerIds: ["self"], RestorableByUserIds: ["all"]}, all("Snapshots[].SnapshotId")));
note("public image", await each("ec2:DescribeImages", {Owners: ["self"]}, all("Images[?Public].ImageId")));
note("public database", await each("rds:DescribeDBInstances", {}, all("DBInstances[?PubliclyAccessible].DBInstanceIdentifier")));
await within(await each("lambda:ListFunctions", {}, all("Functions[].FunctionName")), async (FunctionName, where) => {
  const data = await read("lambda:ListFunctionUrlConfigs", {FunctionName}, {...where, select: "FunctionUrlConfigs[?AuthType=='NONE'].FunctionArn"});
  note("function URL without sign-in", [{...where, data}]);
});
await within(await each("s3:ListBuckets", {}, {accounts, select: "Buckets[].Name"}), async (Bucket, {account}) => {
  const policy = await read("s3:GetBucketPolicyStatus", {Bucket}, {account, select: "PolicyStatus.IsPublic", absent: ["NoSuchBucketPolicy"]});
  const acl = await read("s3:GetBucketAcl", {Bucket}, {account, select: "Grants[?contains(Grantee.URI || '', '/global/')].Permission"});
  if (!policy && !acl?.length) return;
  const block = await read("s3:GetPublicAccessBlock", {Bucket}, {account, select: "PublicAccessBlockConfiguration", absent: ["NoSuchPublicAccessBlockConfiguration"]});
  found.push({kind: "public bucket", account, what: {name: Bucket, policy, acl, block}});
});

const age = time => Math.floor((Date.now() - Date.parse(time)) / 86400000);
note("root access key", await each("iam:GetAccountSummary", {}, {accounts, select: "[SummaryMap.AccountAccessKeysPresent][?@ > `0`]"}));
await within(await each("iam:ListUsers", {}, {accounts, select: "Users[].UserName"}), async (UserName, {account}) => {
  const keys = await read("iam:ListAccessKeys", {UserName}, {account, select: "AccessKeyMetadata[?Status=='Active']"});
  for (const {AccessKeyId, CreateDate} of keys ?? []) {
    if (age(CreateDate) < input.staleDays) continue;
    const use = await read("iam:GetAccessKeyLastUsed", {AccessKeyId}, {account});
    const lastUsed = use ? use.AccessKeyLastUsed?.LastUsedDate ?? "never" : "unknown";
    staleKeys.push({account, user: UserName, key: AccessKeyId, ageDays: age(CreateDate), lastUsed});
  }
});
const notLookedAt = "single S3 objects, access points, RDS snapshots, Redshift, OpenSearch, IPv6 addresses, prefix lists, API Gateway, CloudFront, EKS endpoints, the policies of queues, topics, keys and registries, role trust, passwords";
return {...progress, accountsChecked: accounts.length, unchecked, notLookedAt, found, staleKeys};
