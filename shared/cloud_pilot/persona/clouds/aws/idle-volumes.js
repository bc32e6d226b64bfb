// Model-written.
const input = {minAgeDays: 30, onlyIds: null, keepTags: "^(keep$|kubernetes\\.io/|ebs\\.csi\\.|aws:cloudformation:)"};

const volumes = await read("ec2:DescribeVolumes", {Filters: [{Name: "status", Values: ["available"]}]}, {select: "Volumes"});
if (unchecked.length) throw new Error(`The volumes could not all be listed: ${unchecked[0].why}`);
const skipped = (input.onlyIds ?? []).filter(id => !volumes.some(each => each.VolumeId === id)).map(id => [id, "attached, or not here"]);
const chosen = volumes.filter(({VolumeId, CreateTime, Tags = []}) => {
  if (input.onlyIds && !input.onlyIds.includes(VolumeId)) return false;
  const tag = Tags.find(({Key}) => new RegExp(input.keepTags, "i").test(Key));
  const why = tag ? `tag ${tag.Key}` : !(Date.now() - Date.parse(CreateTime) >= input.minAgeDays * 86400000) && "too new";
  if (why) skipped.push([VolumeId, why]);
  return !why;
});
// 64 waits run at once, and all of them have to end within the run.
const timeoutMs = Math.floor(660000 / Math.ceil(chosen.length / 64));
await Promise.all(chosen.map(async ({VolumeId, VolumeType, Size, AvailabilityZone, Tags = []}) => {
  const own = Tags.filter(({Key}) => !Key.startsWith("aws:"));
  let saved = await sdk.request(call("ec2:CreateSnapshot", {
    VolumeId, Description: `Before deleting ${VolumeId}: ${VolumeType}, ${Size} GiB, ${AvailabilityZone}`,
    TagSpecifications: own.length ? [{ResourceType: "snapshot", Tags: own}] : undefined,
  }));
  const snapshot = saved.data?.SnapshotId;
  if (saved.success) saved = await sdk.wait({service: "ec2", waiter: "SnapshotCompleted", params: {SnapshotIds: [snapshot]}, timeoutMs});
  await retire({disk: VolumeId, snapshot}, saved, call("ec2:DeleteVolume", {VolumeId}));
}));
return {chosen: chosen.length, gib: chosen.reduce((sum, each) => sum + each.Size, 0), uncertain, kept, skipped, deleted};
