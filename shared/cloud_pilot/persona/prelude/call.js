// Model-written.
const unchecked = [];
const call = (name, params, {absent, ...more} = {}) => ({service: name.split(":")[0], action: name.split(":")[1], params, ...more});
