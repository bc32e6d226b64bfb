// Model-written.
const input = {keyId: "ACCESS_KEY_ID", regions: "*"};

const {keyId, regions} = input, users = (await read("ims:ListUsers", {}))?.Users.User ?? [], used = {};
const holds = await Promise.all(users.map(async ({UserPrincipalName}) =>
  (await read("ims:ListAccessKeys", {UserPrincipalName}))?.AccessKeys.AccessKey.some(key => key.AccessKeyId === keyId)));
const owner = users[holds.indexOf(true)]?.UserPrincipalName;
if (!owner) throw new Error(`No RAM user that could be read has ${keyId}. It may be another account's, or the root account's, which its owner must disable in the console.`);
await write("ims:UpdateAccessKey", {UserPrincipalName: owner, UserAccessKeyId: keyId, Status: "Inactive"});
// Only each region's newest page, so that a busy key cannot hold this up.
const trails = await each("actiontrail:LookupEvents", {LookupAttribute: [{Key: "EventAccessKeyId", Value: keyId}], MaxResults: "50"}, {regions});
for (const {region, data} of trails) for (const e of data.Events ?? []) {
  const use = `${e.serviceName}:${e.eventName} in ${region} from ${e.sourceIpAddress}`;
  used[use] = (used[use] ?? 0) + 1;
}
return {contained: [`${keyId} of ${owner}`], remaining: ["Sessions of roles that the key assumed work until they expire, or the role loses its policies."], unchecked, used};
