// Model-written.
const each = async (name, params, more) => {
  const {results, failed} = await sdk.each(call(name, params, more));
  unchecked.push(...failed.map(({error, ...where}) => ({call: name, ...where, why: error.code})));
  return results;
};
