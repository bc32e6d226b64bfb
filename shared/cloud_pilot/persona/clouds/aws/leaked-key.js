// Model-written.
const input = {keyId: "<AKIA...>"};

const AccessKeyId = input.keyId;
if (!AccessKeyId.startsWith("AKIA")) throw new Error("This takes a user's key id, AKIA... For ASIA..., revoke its role's sessions.");
const owner = await read("iam:GetAccessKeyLastUsed", {AccessKeyId});
if (!owner?.UserName) throw new Error("Nothing was contained: the key's user could not be read. Is it in another account?");
const {UserName} = owner;
const keys = await read("iam:ListAccessKeys", {UserName}, {select: "AccessKeyMetadata[].{key: AccessKeyId, status: Status, created: CreateDate}"});
// Neither step waits on the other's success: each is worth having alone.
const disabled = await sdk.request(call("iam:UpdateAccessKey", {UserName, AccessKeyId, Status: "Inactive"}));
const denied = await sdk.request(call("iam:PutUserPolicy", {
  UserName, PolicyName: `quarantine-${AccessKeyId.slice(-6)}`,
  PolicyDocument: JSON.stringify({Version: "2012-10-17", Statement: [{Effect: "Deny", Action: "*", Resource: "*"}]}),
}));
return {
  user: UserName, lastUsed: owner.AccessKeyLastUsed, otherKeys: keys && keys.filter(each => each.key !== AccessKeyId),
  disable: disabled.error ?? "ok", quarantine: denied.error ?? "ok", unchecked,
};
