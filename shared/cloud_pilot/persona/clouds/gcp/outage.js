// Model-written.
const input = {hours: 3, filter: "httpRequest.status>=500"};

const since = `timestamp>="${new Date(Date.now() - input.hours * 3600e3).toISOString()}"`;
const entries = async filter => (await read("logging:logging.entries.list",
  {body: {filter: `${since} AND (${filter})`, orderBy: "timestamp asc", pageSize: 1000}}))?.entries ?? [];
const [failures, audit] = await Promise.all([
  entries(input.filter),
  entries('log_id("cloudaudit.googleapis.com/activity") AND NOT protoPayload.authenticationInfo.principalEmail=~"^system:"'),
]);
const errors = {};
for (const {timestamp, resource: {type, labels = {}}, httpRequest, jsonPayload} of failures) {
  const source = labels.service_name ?? labels.backend_service_name ?? labels.container_name ?? type;
  const kind = {source, revision: labels.revision_name, status: httpRequest?.status, detail: jsonPayload?.statusDetails};
  (errors[JSON.stringify(kind)] ??= {...kind, firstSeen: timestamp, errors: 0}).errors++;
}
const changes = audit.map(({timestamp, protoPayload: p}) =>
  ({at: timestamp, who: p.authenticationInfo?.principalEmail, what: p.methodName, resource: p.resourceName, error: p.status?.message}));
return {unchecked, errors: Object.values(errors), changes};
