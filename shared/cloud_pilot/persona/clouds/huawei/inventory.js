// Model-written.
const input = {accounts: "*", regions: "*"};

const found = await each("ecs:ListServersDetails", {}, {...input, select: "servers[].{id: id, name: name, type: flavor.id, state: status}"});
const instances = found.flatMap(({account, region, data}) => (data ?? []).map(vm => ({account, region, ...vm})));
return {total: instances.length, unchecked, instances};
