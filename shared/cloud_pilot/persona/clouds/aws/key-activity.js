// Model-written.
const input = {keyId: "<AKIA...>", regions: "*", days: 7};

const places = await each("cloudtrail:LookupEvents", {
  LookupAttributes: [{AttributeKey: "AccessKeyId", AttributeValue: input.keyId}],
  StartTime: new Date(Date.now() - input.days * 86400000),
}, {regions: input.regions, select: "Events[].[EventTime, CloudTrailEvent]"});
const seen = {};
for (const {region, data} of places) for (const [time, text] of data ?? []) {
  const {eventSource, eventName, sourceIPAddress: from, errorCode: error, requestParameters} = JSON.parse(text);
  const what = {region, call: `${eventSource} ${eventName}`, from, error, role: requestParameters?.roleArn};
  const row = seen[JSON.stringify(what)] ??= {...what, count: 0, first: time, last: time};
  row.count++;
  if (time < row.first) row.first = time;
  if (time > row.last) row.last = time;
}
return {unchecked, notLookedAt: "data events, such as reads of S3 objects", activity: Object.values(seen)};
