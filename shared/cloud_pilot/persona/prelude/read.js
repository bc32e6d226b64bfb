// Model-written.
const read = async (name, params, more) => {
  const r = await sdk.request(call(name, params, more)), {select, absent = [], ...where} = more ?? {};
  if (r.success ? r.metadata?.truncated || r.metadata?.failures : !absent.includes(r.error.code))
    unchecked.push({call: name, ...where, params, why: r.error?.code ?? r.metadata.failures?.join() ?? "truncated"});
  return r.success ? r.data : absent.includes(r.error.code) ? false : null;
};
