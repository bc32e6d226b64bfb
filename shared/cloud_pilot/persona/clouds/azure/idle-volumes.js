// Model-written.
const input = {idleDays: 30, regions: "*", onlyIds: null};

const listed = await read("Microsoft.Compute:Disks_List", {});
const run = Date.now().toString(36); // Under a name that exists, Azure could keep the old snapshot and report success.
await Promise.all((listed?.value ?? []).map(async ({id, name, location, sku, tags, properties: disk}) => {
  const isIdle = Date.now() - Date.parse(disk.LastOwnershipUpdateTime ?? disk.timeCreated) > input.idleDays * 864e5;
  if (disk.diskState !== "Unattached" || !isIdle || input.regions !== "*" && !input.regions.includes(location)) return;
  if (input.onlyIds?.some(only => only.toLowerCase() === id.toLowerCase()) === false) return;
  if (Object.keys(tags ?? {}).some(tag => /^(keep$|kubernetes\.io|k8s-azure|ASR-)/i.test(tag))) return kept.push({disk: name, why: "tagged keep, or owned by Kubernetes or Site Recovery"});
  if (/^(Ultra|PremiumV2)/.test(sku.name)) return kept.push({disk: name, why: "its snapshot goes on copying after it reports success"});
  const resourceGroupName = id.split("/")[4], snapshotName = `${name.replaceAll(".", "-").slice(0, 54)}-final-${disk.uniqueId.slice(0, 8)}-${run}`;
  const saved = await sdk.wait(await sdk.request(call("Microsoft.Compute:Snapshots_CreateOrUpdate", {resourceGroupName, snapshotName,
    body: {location, tags: tags ?? {}, properties: {incremental: true, creationData: {createOption: "Copy", sourceResourceId: id}}}})));
  await retire({disk: name, group: resourceGroupName, GiB: disk.diskSizeGB, snapshot: snapshotName}, saved,
    call("Microsoft.Compute:Disks_Delete", {resourceGroupName, diskName: name}));
}));
return {unchecked, uncertain, kept, deleted};
