// Model-written.
const input = {idleDays: 30, regions: null};

const listed = await read("Microsoft.Compute:Disks_List", {}), deleted = [], kept = [];
const run = Date.now().toString(36); // Under a name that exists, Azure could keep the old snapshot and report success.
await Promise.all((listed?.value ?? []).map(async ({id, name, location, sku, tags, properties: disk}) => {
  const isIdle = Date.now() - Date.parse(disk.LastOwnershipUpdateTime ?? disk.timeCreated) > input.idleDays * 864e5;
  if (disk.diskState !== "Unattached" || !isIdle || input.regions?.includes(location) === false) return;
  if (Object.keys(tags ?? {}).some(tag => /^(keep$|kubernetes\.io|ASR-)/i.test(tag))) return kept.push({disk: name, why: "tagged keep, or owned by Kubernetes or Site Recovery"});
  if (/^(Ultra|PremiumV2)/.test(sku.name)) return kept.push({disk: name, why: "its snapshot goes on copying after it reports success"});
  const resourceGroupName = id.split("/")[4], snapshotName = `${name.replaceAll(".", "-").slice(0, 54)}-final-${disk.uniqueId.slice(0, 8)}-${run}`;
  let step = await sdk.wait(await sdk.request(call("Microsoft.Compute:Snapshots_CreateOrUpdate", {resourceGroupName, snapshotName,
    body: {location, tags: tags ?? {}, properties: {incremental: true, creationData: {createOption: "Copy", sourceResourceId: id}}}})));
  if (step.success) step = await sdk.wait(await sdk.request(call("Microsoft.Compute:Disks_Delete", {resourceGroupName, diskName: name})));
  step.success ? deleted.push({disk: name, GiB: disk.diskSizeGB, snapshot: snapshotName}) : kept.push({disk: name, why: step.error.message});
}));
return {unchecked, kept, deleted};
