// Model-written.
const input = {hours: 3};

const from = new Date(Date.now() - input.hours * 3600e3).toISOString(), to = new Date().toISOString();
const query = `AppRequests | where toint(ResultCode) >= 500
  | summarize errors = sum(ItemCount), firstSeen = min(TimeGenerated), lastSeen = max(TimeGenerated) by AppRoleName, Name, ResultCode
  | order by errors desc`;
const workspaces = await read("Microsoft.OperationalInsights:Workspaces_List", {});
if (workspaces && !workspaces.value?.length) unchecked.push({why: "this subscription has no workspace, so no log was searched"});
const errors = await Promise.all((workspaces?.value ?? []).map(async ({id, name}) => {
  const data = await read("Microsoft.OperationalInsights:Query_Execute", {resourceId: id, body: {query, timespan: `${from}/${to}`}});
  if (data?.error) unchecked.push({workspace: name, why: data.error});
  return (data?.tables ?? []).flatMap(({columns, rows}) =>
    rows.map(row => ({workspace: name, ...Object.fromEntries(columns.map((column, i) => [column.name, row[i]]))})));
}));
const log = await read("Microsoft.Insights:ActivityLogs_List", {$filter: `eventTimestamp ge '${from}' and eventTimestamp le '${to}'`});
const changes = (log?.value ?? [])
  .filter(e => e.category?.value === "Administrative" && ["Succeeded", "Failed"].includes(e.status?.value))
  .map(e => ({at: e.eventTimestamp, who: e.caller, what: e.operationName.value, resource: e.resourceId, status: e.status.value}))
  .sort((a, b) => a.at.localeCompare(b.at));
const diffs = await read("Microsoft.ResourceGraph:Resources", {body: {query: `resourcechanges
  | extend changedAt = todatetime(properties.changeAttributes.timestamp) | where changedAt > datetime(${from})
  | project id, changedAt, target = tostring(properties.targetResourceId), changes = properties.changes | order by changedAt asc`}});
return {unchecked, errors: errors.flat(), changes, diffs: diffs?.data.map(({id, ...diff}) => diff)};
