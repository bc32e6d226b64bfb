const {results, failed} = await sdk.each({
  service: "ec2", action: "DescribeInstances",
  accounts: "*", regions: ["eu-central-1", "us-east-1", "ap-southeast-2"],
  select: "Reservations[].Instances[].[Tags[?Key=='Name'].Value | [0], InstanceType]",
});
const servers = results.flatMap(r => r.data.map(s => `${r.account}/${r.region} ${s.join(" ")}`));
return {servers, failed};
