// Model-written.
const input = {idleDays: 30, regions: "*", onlyIds: null};

const disks = await read("compute:compute.disks.aggregatedList", {}, {select: "items.*.disks[] || `[]`"});
const run = Date.now().toString(36);
await Promise.all((disks ?? []).map(async disk => {
  const {name, labels = {}} = disk, zone = disk.zone?.split("/").pop(), region = zone?.replace(/-[^-]+$/, "") ?? disk.region.split("/").pop();
  const isIdle = Date.now() - Date.parse(disk.lastDetachTimestamp ?? disk.creationTimestamp) > input.idleDays * 864e5;
  if (disk.users?.length || disk.status !== "READY" || !isIdle || input.regions !== "*" && !input.regions.includes(region)) return;
  if (input.onlyIds?.includes(disk.id) === false) return;
  if (Object.keys(labels).some(label => /^(keep$|goog-)/.test(label)) || /kubernetes\.io|gke\.io/.test(disk.description) || disk.asyncPrimaryDisk || disk.asyncSecondaryDisks)
    return kept.push({disk: name, why: "labelled keep, managed by Kubernetes, Terraform or a Google service, or replicated"});
  const snapshot = `final-${name.slice(0, 26)}-${disk.id}-${run}`;
  const saved = await sdk.wait(await sdk.request(call("compute:compute.snapshots.insert",
    {body: {name: snapshot, snapshotType: "STANDARD", sourceDisk: disk.selfLink, storageLocations: [region], labels}})));
  await retire({disk: name, location: zone ?? region, GiB: Number(disk.sizeGb), snapshot}, saved,
    zone ? call("compute:compute.disks.delete", {zone, disk: name}) : call("compute:compute.regionDisks.delete", {region, disk: name}));
}));
return {unchecked, uncertain, kept, deleted};
