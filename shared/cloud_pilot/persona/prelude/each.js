// Model-written.
const each = async (name, params, more) => {
  const {results, failed} = await sdk.each(call(name, params, more));
  unchecked.push(...failed.map(({error, ...where}) => ({call: name, ...where, why: error.code})));
  for (const {account, region, truncated, failures} of results)
    if (truncated || failures) unchecked.push({call: name, account, region, why: failures?.join() ?? "truncated"});
  return results;
};
