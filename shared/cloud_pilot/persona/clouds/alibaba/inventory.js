// Model-written.
const input = {accounts: "*", regions: "*"};

const found = await each("ecs:DescribeInstances", {}, {...input,
  select: "Instances.Instance[].{id: InstanceId, name: InstanceName, type: InstanceType, state: Status, billing: InstanceChargeType}"});
const instances = found.flatMap(({account, region, data}) => (data ?? []).map(vm => ({account, region, ...vm})));
return {total: instances.length, unchecked, instances};
