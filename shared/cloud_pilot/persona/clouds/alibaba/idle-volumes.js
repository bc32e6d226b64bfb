// Model-written.
const input = {idleDays: 30, regions: "*", onlyIds: null};

const found = await each("ecs:DescribeDisks", {Status: "Available", DiskType: "data"}, {regions: input.regions});
await Promise.all(found.flatMap(({region, data}) => data.Disks.Disk.map(async ({DiskId, ...disk}) => {
  if (!(Date.now() - Date.parse(disk.DetachedTime || disk.CreationTime) > input.idleDays * 864e5) || input.onlyIds?.includes(DiskId) === false) return;
  if (disk.DiskChargeType !== "PostPaid") return kept.push({disk: DiskId, why: "a subscription, which cannot be deleted"});
  if (disk.Tags?.Tag?.some(tag => /^(keep$|kubernetes\.io|(k8s|ack)\.aliyun\.com)/i.test(tag.TagKey))) return kept.push({disk: DiskId, why: "tagged keep, or owned by Kubernetes"});
  const snapshot = await sdk.request(call("ecs:CreateSnapshot", {DiskId, SnapshotName: `final-${DiskId}`}, {region}));
  await retire({region, disk: DiskId, GiB: disk.Size, snapshot: snapshot.data?.SnapshotId}, await sdk.wait(snapshot), call("ecs:DeleteDisk", {DiskId}, {region}));
})));
return {unchecked, uncertain, kept, deleted};
