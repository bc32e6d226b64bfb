// Model-written.
const input = {idleDays: 30, regions: "*", onlyIds: null};

const found = await each("evs:ListVolumes", {status: "available"}, {regions: input.regions});
await Promise.all(found.flatMap(({region, data}) => data.volumes.map(async ({id, name, size, tags, metadata, created_at, updated_at}) => {
  if (!(Date.now() - Date.parse(`${(updated_at || created_at).slice(0, 19)}Z`) > input.idleDays * 864e5) || input.onlyIds?.includes(id) === false) return;
  if (metadata?.orderID) return kept.push({disk: id, why: "yearly or monthly, so it has to be unsubscribed"});
  if (name?.startsWith("pvc-") || Object.keys(tags ?? {}).some(tag => /^(keep$|CCE-)/i.test(tag))) return kept.push({disk: id, why: "tagged keep, or owned by Kubernetes"});
  // Never CreateSnapshot here: a legacy snapshot is deleted with its disk.
  const snapshot = await sdk.request(call("evs:CreateStandardSnapshot", {body: {snapshot: {volume_id: id, name: `final-${id}`}}}, {region}));
  let saved = await sdk.wait(snapshot);
  if (saved.success) saved = await sdk.wait({service: "evs", waiter: "StandardSnapshotAvailable", region, params: {snapshot_id: snapshot.data.snapshot_id}});
  await retire({region, disk: id, GiB: size, snapshot: snapshot.data?.snapshot_id}, saved, call("evs:DeleteVolume", {volume_id: id}, {region}));
})));
return {unchecked, uncertain, kept, deleted};
