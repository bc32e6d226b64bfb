// Model-written.
const input = {idleDays: 30, regions: "*"};

const found = await each("ecs:DescribeDisks", {Status: "Available", DiskType: "data"}, {regions: input.regions}), deleted = [], kept = [];
await Promise.all(found.flatMap(({region, data}) => data.Disks.Disk.map(async ({DiskId, ...disk}) => {
  if (!(Date.now() - Date.parse(disk.DetachedTime || disk.CreationTime) > input.idleDays * 864e5)) return;
  if (disk.DiskChargeType !== "PostPaid") return kept.push({disk: DiskId, why: "a subscription, which cannot be deleted"});
  if (disk.Tags?.Tag?.some(tag => /^(keep$|(k8s|ack)\.aliyun\.com)/i.test(tag.TagKey))) return kept.push({disk: DiskId, why: "tagged keep, or owned by Kubernetes"});
  const snapshot = await sdk.request(call("ecs:CreateSnapshot", {DiskId, SnapshotName: `final-${DiskId}`}, {region}));
  let step = await sdk.wait(snapshot);
  if (step.success) step = await sdk.wait(await sdk.request(call("ecs:DeleteDisk", {DiskId}, {region})));
  step.success ? deleted.push({region, disk: DiskId, GiB: disk.Size, snapshot: snapshot.data.SnapshotId}) : kept.push({disk: DiskId, why: step.error.message});
})));
return {unchecked, kept, deleted};
