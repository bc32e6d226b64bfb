// Model-written.
const input = {keyId: "<ACCESS_KEY_ID>"};

const {keyId} = input;
const found = await read("iam:ShowPermanentAccessKey", {access_key: keyId});
if (!found) throw new Error(`${keyId} could not be read in this account. The warnings say why.`);
await write("iam:UpdatePermanentAccessKey", {access_key: keyId, body: {credential: {status: "inactive"}}});
return {contained: [`${keyId} of user ${found.credential.user_id}`], remaining: ["Temporary keys made with it, also for agencies, may work for up to 24 hours."], unchecked};
