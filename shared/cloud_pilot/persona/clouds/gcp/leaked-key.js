// Model-written.
const input = {email: "NAME@PROJECT.iam.gserviceaccount.com", keyId: "PRIVATE_KEY_ID", disableAccount: false, accounts: "*"};

const owner = `serviceAccounts/${input.email}`, contained = [input.keyId], remaining = [], used = {};
await write("iam:iam.projects.serviceAccounts.keys.disable", {name: `${owner}/keys/${input.keyId}`, body: {}});
if (input.disableAccount) {
  await write("iam:iam.projects.serviceAccounts.disable", {name: owner, body: {}});
  contained.push(input.email);
} else remaining.push("Tokens made with the key work until they expire, usually within an hour.");
const filter = `timestamp>="${new Date(Date.now() - 7 * 864e5).toISOString()}" AND logName:"cloudaudit.googleapis.com"
  AND protoPayload.authenticationInfo.serviceAccountKeyName:"${input.keyId}"`;
const logs = await each("logging:logging.entries.list", {body: {filter, orderBy: "timestamp desc", pageSize: 1000}}, {accounts: input.accounts});
for (const {account, data} of logs) for (const {protoPayload: p} of data.entries ?? []) {
  const use = `${p.methodName} in ${account} from ${p.requestMetadata?.callerIp}`;
  used[use] = (used[use] ?? 0) + 1;
}
return {contained, remaining, unchecked, used};
