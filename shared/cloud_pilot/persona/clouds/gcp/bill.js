// Model-written.
const input = {table: "PROJECT.DATASET.gcp_billing_export_v1_XXXXXX_XXXXXX_XXXXXX", monthsAgo: 1};

const month = back => new Date(Date.UTC(new Date().getUTCFullYear(), new Date().getUTCMonth() - back - input.monthsAgo));
const [before, after] = [1, 0].map(back => month(back).toISOString().slice(0, 7)), lines = {};
const add = (account, service, currency, side, cost) =>
  (lines[[account, service, currency]] ??= {account, service, currency, before: 0, after: 0})[side] += cost;
const [first, second] = [before, after].map(name => name.replace("-", ""));
const query = `SELECT project.id, service.description, currency, invoice.month,
    SUM(cost) + SUM(IFNULL((SELECT SUM(c.amount) FROM UNNEST(credits) c), 0))
  FROM \`${input.table}\` WHERE _PARTITIONTIME >= '${month(2).toISOString().slice(0, 10)}' AND invoice.month IN ('${first}', '${second}')
  GROUP BY 1, 2, 3, 4`;
const data = await read("bigquery:bigquery.jobs.query", {body: {query, useLegacySql: false, timeoutMs: 20000, maximumBytesBilled: "100000000000"}});
if (data && (!data.jobComplete || data.pageToken)) unchecked.push({job: data.jobReference, why: "bigquery.jobs.getQueryResults has the rest"});
for (const row of data?.rows ?? []) {
  const [project, service, currency, invoice, cost] = row.f.map(field => field.v);
  add(project, service, currency, invoice === second ? "after" : "before", Number(cost));
}
const cents = amount => Math.round(amount * 100) / 100;
const services = Object.values(lines).map(l => ({...l, before: cents(l.before), after: cents(l.after), rise: cents(l.after - l.before)}));
return {before, after, days: [1, 0].map(back => (month(back - 1) - month(back)) / 864e5), unchecked, services: services.sort((a, b) => b.rise - a.rise)};
