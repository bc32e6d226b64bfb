// Model-written.
const input = {keyId: "<ACCESS_KEY_ID>"};

const {keyId} = input, users = (await read("ims:ListUsers", {}))?.Users.User ?? [];
const holds = await Promise.all(users.map(async ({UserPrincipalName}) =>
  (await read("ims:ListAccessKeys", {UserPrincipalName}))?.AccessKeys.AccessKey.some(key => key.AccessKeyId === keyId)));
const owner = users[holds.indexOf(true)]?.UserPrincipalName;
if (!owner) throw new Error(`No RAM user that could be read has ${keyId}. It may be another account's, or the root account's, which its owner must disable in the console.`);
await write("ims:UpdateAccessKey", {UserPrincipalName: owner, UserAccessKeyId: keyId, Status: "Inactive"});
return {contained: [`${keyId} of ${owner}`], remaining: ["Sessions of roles that the key assumed work until they expire, or the role loses its policies."], unchecked};
