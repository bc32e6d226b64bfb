// Model-written.
const input = {idleDays: 30, regions: null};

const disks = await read("compute:compute.disks.aggregatedList", {}, {select: "items.*.disks[] || `[]`"}), deleted = [], kept = [];
const run = Date.now().toString(36);
await Promise.all((disks ?? []).map(async disk => {
  const {name, labels = {}} = disk, zone = disk.zone?.split("/").pop(), region = zone?.replace(/-[^-]+$/, "") ?? disk.region.split("/").pop();
  const isIdle = Date.now() - Date.parse(disk.lastDetachTimestamp ?? disk.creationTimestamp) > input.idleDays * 864e5;
  if (disk.users?.length || disk.status !== "READY" || !isIdle || input.regions?.includes(region) === false) return;
  if ("keep" in labels || disk.description?.includes("kubernetes.io") || disk.asyncPrimaryDisk || disk.asyncSecondaryDisks)
    return kept.push({disk: name, why: "labelled keep, owned by Kubernetes, or replicated"});
  const snapshot = `final-${name.slice(0, 26)}-${disk.id}-${run}`;
  let step = await sdk.wait(await sdk.request(call("compute:compute.snapshots.insert",
    {body: {name: snapshot, snapshotType: "STANDARD", sourceDisk: disk.selfLink, storageLocations: [region], labels}})));
  if (step.success) step = await sdk.wait(await (zone
    ? sdk.request(call("compute:compute.disks.delete", {zone, disk: name}))
    : sdk.request(call("compute:compute.regionDisks.delete", {region, disk: name}))));
  step.success ? deleted.push({disk: name, GiB: Number(disk.sizeGb), snapshot}) : kept.push({disk: name, why: step.error.message});
}));
return {unchecked, kept, deleted};
