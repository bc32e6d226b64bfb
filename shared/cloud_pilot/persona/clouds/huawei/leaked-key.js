// Model-written.
const input = {keyId: "ACCESS_KEY_ID", regions: "*"};

const {keyId, regions} = input, used = {};
const found = await read("iam:ShowPermanentAccessKey", {access_key: keyId});
if (!found) throw new Error(`${keyId} could not be read in this account. The warnings say why.`);
await write("iam:UpdatePermanentAccessKey", {access_key: keyId, body: {credential: {status: "inactive"}}});
// Only each region's newest page, so that a busy key cannot hold this up.
const trails = await each("cts:ListTraces", {trace_type: "system", access_key_id: keyId, from: Date.now() - 7 * 864e5, to: Date.now(), limit: 200}, {regions});
for (const {region, data} of trails) for (const t of data.traces ?? []) {
  const use = `${t.service_type}:${t.trace_name} in ${region} from ${t.source_ip}`;
  used[use] = (used[use] ?? 0) + 1;
}
return {contained: [`${keyId} of user ${found.credential.user_id}`], remaining: ["Temporary keys made with it, also for agencies, may work for up to 24 hours."], unchecked, used};
