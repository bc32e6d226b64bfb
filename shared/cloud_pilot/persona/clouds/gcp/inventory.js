// Model-written.
const input = {accounts: "*"};

const found = await each("compute:compute.instances.aggregatedList", {fields: "unreachables,items/*/instances(name,zone,machineType,status)"},
  {accounts: input.accounts, select: "items.*.instances[] || `[]`"});
const last = url => url.split("/").pop();
const instances = found.flatMap(({account, data}) => data.map(vm => ({account, zone: last(vm.zone), name: vm.name, type: last(vm.machineType), state: vm.status})));
return {total: instances.length, unchecked, instances};
