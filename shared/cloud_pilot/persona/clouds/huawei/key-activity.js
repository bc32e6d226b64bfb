// Model-written.
const input = {keyId: "<ACCESS_KEY_ID>", regions: "*"};

const {keyId, regions} = input, used = {};
const trails = await each("cts:ListTraces", {trace_type: "system", access_key_id: keyId, from: Date.now() - 7 * 864e5, to: Date.now(), limit: 200}, {regions});
for (const {region, data} of trails) for (const t of data.traces ?? []) {
  const use = `${t.service_type}:${t.trace_name} in ${region} from ${t.source_ip}`;
  used[use] = (used[use] ?? 0) + 1;
}
return {unchecked, used};
