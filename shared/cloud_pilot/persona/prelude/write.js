// Model-written.
const write = async (name, params, more) => {
  const r = await sdk.request(call(name, params, more));
  if (!r.success) throw new Error(`${name}: ${r.error.message}`);
  return r.data;
};
