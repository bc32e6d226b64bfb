// Model-written.
const input = {keyId: "<ACCESS_KEY_ID>", regions: "*"};

const {keyId, regions} = input, used = {};
const trails = await each("actiontrail:LookupEvents", {LookupAttribute: [{Key: "EventAccessKeyId", Value: keyId}], MaxResults: "50"}, {regions});
for (const {region, data} of trails) for (const e of data.Events ?? []) {
  const use = `${e.serviceName}:${e.eventName} in ${region} from ${e.sourceIpAddress}`;
  used[use] = (used[use] ?? 0) + 1;
}
return {unchecked, used};
