const ec2 = async (action, params) => (await sdk.request({service: "ec2", action, params})).data;
const {VpcId} = (await ec2("CreateVpc", {CidrBlock: "10.30.0.0/16"})).Vpc;
await ec2("CreateSubnet", {VpcId, CidrBlock: "10.30.1.0/24"});
await ec2("CreateVolume", {AvailabilityZone: "eu-central-1a", Size: 200, VolumeType: "gp3"});
return VpcId;
