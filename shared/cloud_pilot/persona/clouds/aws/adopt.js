// Model-written.
const input = {vpcId: "<vpc-...>"};

const Filters = [{Name: "vpc-id", Values: [input.vpcId]}];
const vpc = await read("ec2:DescribeVpcs", {VpcIds: [input.vpcId]}, {select: "Vpcs[0]"});
const subnets = await read("ec2:DescribeSubnets", {Filters}, {select: "Subnets"});
const gateways = await read("ec2:DescribeInternetGateways", {Filters: [{Name: "attachment.vpc-id", Values: [input.vpcId]}]}, {select: "InternetGateways"});
if (unchecked.length) throw new Error(`${unchecked[0].call} failed: ${unchecked[0].why}`);
// A tag is text, so it must not open one of HCL's templates.
const text = value => JSON.stringify(value).replace(/([$%])\{/g, "$1$1{");
const block = (type, name, id, {Tags = []}, ...lines) => {
  const tags = Tags.filter(({Key}) => !Key.startsWith("aws:")).map(({Key, Value}) => `${text(Key)} = ${text(Value)}`);
  if (tags.length) lines.push(`tags = { ${tags.join(", ")} }`);
  return `import {\n  to = ${type}.${name}\n  id = ${text(id)}\n}\nresource "${type}" "${name}" {\n  ${lines.join("\n  ")}\n  lifecycle { prevent_destroy = true }\n}\n`;
};
const hcl = [
  block("aws_vpc", "main", vpc.VpcId, vpc, `cidr_block = ${text(vpc.CidrBlock)}`, `instance_tenancy = ${text(vpc.InstanceTenancy)}`),
  ...subnets.map(each => block("aws_subnet", each.SubnetId, each.SubnetId, each, "vpc_id = aws_vpc.main.id", `cidr_block = ${text(each.CidrBlock)}`,
    `availability_zone = ${text(each.AvailabilityZone)}`, `map_public_ip_on_launch = ${each.MapPublicIpOnLaunch}`)),
  ...gateways.map(each => block("aws_internet_gateway", "main", each.InternetGatewayId, each, "vpc_id = aws_vpc.main.id")),
].join("\n");
const notYetAdopted = {
  routeTables: await read("ec2:DescribeRouteTables", {Filters}, {select: "RouteTables[].RouteTableId"}),
  natGateways: await read("ec2:DescribeNatGateways", {Filter: Filters}, {select: "NatGateways[].NatGatewayId"}),
  securityGroups: await read("ec2:DescribeSecurityGroups", {Filters}, {select: "SecurityGroups[].GroupId"}),
  networkAcls: await read("ec2:DescribeNetworkAcls", {Filters}, {select: "NetworkAcls[].NetworkAclId"}),
};
return {hcl, notYetAdopted, notLookedAt: "IPv6, further address ranges, endpoints, peering, flow logs", unchecked};
