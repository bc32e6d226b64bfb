// Model-written.
const input = {accounts: "*"};

const {accounts} = input;
const [machines, states] = await Promise.all([
  each("Microsoft.Compute:VirtualMachines_ListAll", {}, {accounts, select: "value[].{id: id, name: name, region: location, type: properties.hardwareProfile.vmSize}"}),
  each("Microsoft.Compute:VirtualMachines_ListAll", {statusOnly: "true"}, {accounts, select: "value[].[id, properties.instanceView.statuses[].code]"}),
]);
const power = new Map(states.flatMap(({data}) => data).map(([id, codes]) => [id.toLowerCase(), codes?.find(code => code.startsWith("PowerState/"))?.split("/")[1]]));
const instances = machines.flatMap(({account, data}) =>
  data.map(({id, ...machine}) => ({account, group: id.split("/")[4], ...machine, state: power.get(id.toLowerCase())})));
return {total: instances.length, unchecked, instances};
