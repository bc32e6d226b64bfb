// Model-written.
const input = {project: "<PROJECT>", logstore: "<LOGSTORE>", hours: 3};

const to = Math.floor(Date.now() / 1000), from = to - input.hours * 3600, iso = seconds => new Date(seconds * 1000).toISOString().replace(".000", "");
const query = "status >= 500 | select from_unixtime(__time__ - __time__ % 300) as t, status, count(*) as errors group by t, status order by t limit 10000";
const [logs, trail] = await Promise.all([
  read("sls:GetLogsV2", {project: input.project, logstore: input.logstore, body: {from, to, query}}),
  read("actiontrail:LookupEvents", {StartTime: iso(from), EndTime: iso(to), Direction: "FORWARD", LookupAttribute: [{Key: "EventRW", Value: "Write"}]}),
]);
if (logs?.meta?.progress === "Incomplete") unchecked.push({why: "the log search did not finish, so the counts are too low"});
const changes = (trail?.Events ?? []).map(e => ({at: e.eventTime, who: e.userIdentity?.userName ?? e.userIdentity?.principalId,
  what: `${e.serviceName}:${e.eventName}`, resource: e.resourceName, error: e.errorCode}));
return {unchecked, errors: logs?.data, changes};
