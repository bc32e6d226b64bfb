// Model-written.
const input = {accounts: "*", regions: "*", list: true};

const found = await each("ec2:DescribeInstances", {
  Filters: [{Name: "instance-state-name", Values: ["pending", "running", "stopping", "stopped"]}],
}, {
  accounts: input.accounts, regions: input.regions,
  select: "Reservations[].Instances[].[InstanceId, InstanceType, State.Name, Tags[?Key=='Name'].Value | [0]]",
});
return {
  total: found.reduce((sum, place) => sum + place.data.length, 0),
  placesChecked: found.length,
  unchecked,
  places: found.filter(place => place.data.length).map(({account, region, data}) =>
    ({account, region, count: data.length, instances: input.list ? data : undefined})),
};
