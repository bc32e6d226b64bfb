// Model-written.
const input = {table: "<PROJECT.DATASET.gcp_billing_export_v1_XXXXXX_XXXXXX_XXXXXX>", monthsAgo: 1};

const {month, before, after, add, report} = twoMonths(input.monthsAgo);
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
return report();
