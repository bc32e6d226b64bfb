// Model-written.
const input = {region: "<region>", logGroup: "<log group>", pattern: "{ $.status >= 500 }", since: "<2027-01-04T02:10:00Z>"};

const since = Date.parse(input.since), minute = 60000, {region} = input;
if (!since) throw new Error("input.since must be a time such as 2027-01-04T02:10:00Z");
const [errors, sample, trails] = await Promise.all([
  read("logs:FilterLogEvents", {
    logGroupName: input.logGroup, filterPattern: input.pattern, startTime: since - 30 * minute, endTime: since + 30 * minute,
  }, {region, select: "events[].[timestamp, message]"}),
  read("logs:FilterLogEvents", {logGroupName: input.logGroup, startTime: since, limit: 3}, {region, select: "events[].message"}),
  each("cloudtrail:LookupEvents", {
    LookupAttributes: [{AttributeKey: "ReadOnly", AttributeValue: "false"}],
    StartTime: new Date(since - 120 * minute), EndTime: new Date(since + 10 * minute),
  }, {
    regions: [...new Set([region, "us-east-1"])],
    select: "Events[].{time: EventTime, who: Username, source: EventSource, call: EventName, resources: Resources[].ResourceName}",
  }),
]);
const perMinute = {};
for (const [time] of errors?.sort((a, b) => a[0] - b[0]) ?? []) {
  const key = new Date(time).toISOString().slice(0, 16);
  perMinute[key] = (perMinute[key] ?? 0) + 1;
}
const routine = ["CreateLogStream", "UpdateInstanceInformation"];
return {
  // The sample is meant to be short. If it is empty too, the search did not get far enough to tell.
  unchecked: unchecked.filter(({params}) => !(params?.limit && sample?.length)), sample,
  errorsPerMinute: errors && perMinute,
  firstErrors: errors && errors.filter(([time]) => time >= since).slice(0, 10).map(([, message]) => message),
  changes: trails.flatMap(({region, data}) => (data ?? []).map(event => ({region, ...event})))
    .filter(event => !routine.includes(event.call)).sort((a, b) => Date.parse(b.time) - Date.parse(a.time)),
};
