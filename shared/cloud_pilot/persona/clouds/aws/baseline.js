// Model-written.
const input = {accounts: "*", regions: "*"};

const gaps = [], all = select => ({...input, select});
const note = (gap, places) => places.forEach(({account, region, data}) => data && gaps.push({gap, account, region, ids: data === true ? undefined : data}));
const some = places => places.filter(({data}) => data?.length);
note("no root MFA", await each("iam:GetAccountSummary", {}, {accounts: input.accounts, select: "SummaryMap.AccountMFAEnabled != `1`"}));
note("no GuardDuty detector", await each("guardduty:ListDetectors", {}, all("!DetectorIds")));
note("new volumes are not encrypted by default", await each("ec2:GetEbsEncryptionByDefault", {}, all("!EbsEncryptionByDefault")));
note("IMDSv1 allowed", some(await each("ec2:DescribeInstances", {},
  all("Reservations[].Instances[] | [?State.Name!='terminated' && MetadataOptions.HttpTokens!='required' && MetadataOptions.HttpEndpoint!='disabled'].InstanceId"))));
note("unencrypted databases", some(await each("rds:DescribeDBInstances", {}, all("DBInstances[?!StorageEncrypted].DBInstanceIdentifier"))));
for (const {account, data} of await each("cloudtrail:DescribeTrails", {}, {accounts: input.accounts, select: "trailList[?IsMultiRegionTrail]"})) {
  const states = await Promise.all((data ?? []).map(trail => read("cloudtrail:GetTrailStatus", {Name: trail.TrailARN}, {account, region: trail.HomeRegion})));
  if (states.every(state => state && (!state.IsLogging || state.LatestDeliveryError))) gaps.push({gap: "no trail delivers for all regions", account});
}
return {unchecked, gaps};
