// Model-written.
const input = {email: "<NAME@PROJECT.iam.gserviceaccount.com>", keyId: "<PRIVATE_KEY_ID>", disableAccount: false};

const owner = `serviceAccounts/${input.email}`, contained = [input.keyId], remaining = [];
await write("iam:iam.projects.serviceAccounts.keys.disable", {name: `${owner}/keys/${input.keyId}`, body: {}});
if (input.disableAccount) {
  await write("iam:iam.projects.serviceAccounts.disable", {name: owner, body: {}});
  contained.push(input.email);
} else remaining.push("Tokens made with the key work until they expire, usually within an hour.");
return {contained, remaining, unchecked};
