// Model-written.
const deleted = [], kept = [], uncertain = [];
// `saved` is the answer of the wait for the disk's snapshot.
const retire = async (what, saved, deletion) => {
  if (!saved.success) return kept.push({...what, why: saved.error.message});
  const sent = await sdk.request(deletion), done = await sdk.wait(sent);
  if (done.success) deleted.push(what);
  else (sent.success || sent.error.code === "outcome_unknown" ? uncertain : kept).push({...what, why: done.error.message});
};
