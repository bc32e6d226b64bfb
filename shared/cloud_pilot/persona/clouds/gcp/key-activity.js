// Model-written.
const input = {keyId: "<PRIVATE_KEY_ID>", accounts: "*"};

const used = {};
const filter = `timestamp>="${new Date(Date.now() - 7 * 864e5).toISOString()}" AND logName:"cloudaudit.googleapis.com"
  AND protoPayload.authenticationInfo.serviceAccountKeyName:"${input.keyId}"`;
const logs = await each("logging:logging.entries.list", {body: {filter, orderBy: "timestamp desc", pageSize: 1000}}, {accounts: input.accounts});
for (const {account, data} of logs) for (const {protoPayload: p} of data.entries ?? []) {
  const use = `${p.methodName} in ${account} from ${p.requestMetadata?.callerIp}`;
  used[use] = (used[use] ?? 0) + 1;
}
return {unchecked, used};
