// Model-written.
const input = {group: "<LOG_GROUP_NAME>", stream: "<LOG_STREAM_NAME>", keywords: "502", hours: 3};

const to = Date.now(), from = to - input.hours * 3600e3;
const streams = await read("lts:ListLogStreams", {log_group_name: input.group, log_stream_name: input.stream});
const stream = streams?.log_streams.find(found => found.log_stream_name === input.stream);
if (streams && !stream) unchecked.push({why: `${input.group} has no stream ${input.stream}`});
const logs = stream && await read("lts:ListLogs", {log_group_id: stream.log_group_id, log_stream_id: stream.log_stream_id,
  body: {start_time: String(from), end_time: String(to), keywords: input.keywords, is_count: true, is_desc: false, highlight: false, limit: 50}});
if (logs?.isQueryComplete === false) unchecked.push({why: "the log search did not finish"});
const trail = await read("cts:ListTraces", {trace_type: "system", from, to});
const changes = (trail?.traces ?? []).filter(t => !t.read_only).sort((a, b) => a.time - b.time).map(t =>
  ({at: new Date(t.time).toISOString(), who: t.user?.name, what: `${t.service_type}:${t.trace_name}`, resource: t.resource_name || t.resource_id, rating: t.trace_rating}));
return {unchecked, errors: logs && {count: logs.count, earliest: (logs.logs ?? []).map(line => line.content)}, changes};
