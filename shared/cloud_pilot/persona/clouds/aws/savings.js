// Model-written.
const input = {accounts: "*", regions: "*"};

const found = [], all = select => ({...input, select});
const note = (kind, places) => places.forEach(({account, region, data}) => data?.length && found.push({kind, account, region, items: data}));
note("unattached volumes (GiB)", await each("ec2:DescribeVolumes", {}, all("Volumes[?State=='available'].[VolumeId, Size]")));
note("unused addresses", await each("ec2:DescribeAddresses", {}, all("Addresses[?!AssociationId].PublicIp")));
note("stopped instances", await each("ec2:DescribeInstances", {Filters: [{Name: "instance-state-name", Values: ["stopped"]}]}, all("Reservations[].Instances[].InstanceId")));
note("logs kept for ever (bytes)", await each("logs:DescribeLogGroups", {}, all("logGroups[?!retentionInDays].[logGroupName, storedBytes]")));
return {unchecked, found};
