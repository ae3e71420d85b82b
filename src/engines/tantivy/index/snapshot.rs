//! The index as of one commit.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use tantivy::schema::Field;

use super::changes::{Change, Changes};
use super::fault::Outcome;
use super::folder::{Folder, Manifest, SegmentRecord};
use super::segment::{Removed, Segment};

/// Checkpoints have segments of their own, because they are replaced all the time, and each removal
/// from a segment rewrites its bitmap. Both lists are sorted by newest ID, from the highest down.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// Zero for an index that was never created.
    pub id: u64,
    pub messages: Vec<Segment>,
    pub checkpoints: Vec<Segment>,
}

impl Snapshot {
    /// Reads every file once, to verify it.
    pub fn load(folder: &Folder) -> Outcome<Self> {
        let Some(manifest) = folder.read_manifest()? else {
            return Ok(Self::default());
        };

        let open = |record: SegmentRecord| {
            folder.verify_segment(&record)?;
            Segment::open(folder, record)
        };
        let open_all = |records: Vec<_>| records.into_iter().map(open).collect::<Outcome<_>>();
        Ok(Self {
            id: manifest.id,
            messages: open_all(manifest.messages)?,
            checkpoints: open_all(manifest.checkpoints)?,
        })
    }

    pub fn exists(&self) -> bool {
        self.id != 0
    }

    pub fn manifest(&self) -> Manifest {
        let records = |segments: &[Segment]| segments.iter().map(|each| each.record).collect();
        Manifest {
            id: self.id,
            messages: records(&self.messages),
            checkpoints: records(&self.checkpoints),
        }
    }

    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.messages.iter().chain(&self.checkpoints)
    }

    /// Writes the files that the changes call for, but no manifest.
    pub fn after(&self, changes: &Changes, folder: &Folder, memory_bytes: usize) -> Outcome<Self> {
        Ok(Self {
            id: self.id,
            messages: apply(&self.messages, &changes.messages, folder, memory_bytes)?,
            checkpoints: apply(
                &self.checkpoints,
                &changes.checkpoints,
                folder,
                memory_bytes,
            )?,
        })
    }

    /// Up to `limit` keys that are the prefix and a name beyond `after`. It gives the names.
    pub fn names(
        &self,
        field: Field,
        prefix: &[u8],
        after: &[u8],
        limit: usize,
    ) -> Outcome<BTreeSet<Vec<u8>>> {
        let start = [prefix, after].concat();
        let mut names = BTreeSet::new();

        for segment in self.segments() {
            let mut keys = segment.dictionary(field).range().gt(&start).into_stream()?;
            for _ in 0..limit {
                let Some(name) = keys.next().and_then(|(key, _)| key.strip_prefix(prefix)) else {
                    break;
                };
                names.insert(name.to_vec());
                if names.len() > limit {
                    names.pop_last();
                }
            }
        }
        Ok(names)
    }

    /// Empty if the channel has none.
    pub fn checkpoint_of(&self, channel_key: &[u8]) -> Outcome<Vec<u8>> {
        for segment in &self.checkpoints {
            if let Some(checkpoint) = segment.checkpoint_of(channel_key)? {
                return Ok(checkpoint);
            }
        }
        Ok(Vec::new())
    }
}

pub fn sort_newest_first(segments: &mut [Segment]) {
    segments.sort_by_key(|segment| Reverse(segment.newest_id()));
}

/// The segments after the changes. A removal applies only to the documents that came before it.
fn apply(
    old: &[Segment],
    changes: &[Change],
    folder: &Folder,
    memory_bytes: usize,
) -> Outcome<Vec<Segment>> {
    let mut documents = Vec::new();
    let mut removals = Vec::new();
    for (order, change) in changes.iter().enumerate() {
        match change {
            Change::Add(document) => documents.push((order, document)),
            Change::Remove(removal) => removals.push((order, removal)),
        }
    }
    documents.sort_by_cached_key(|(_, document)| Reverse(document.id));

    let mut segments = Vec::with_capacity(old.len() + 1);
    for segment in old {
        let mut removed = Removed::default();
        for (_, removal) in &removals {
            segment.remove(removal, |_| true, &mut removed)?;
        }
        segments.extend(segment.without(folder, &removed)?);
    }

    let mut unwritten = documents.as_slice();
    while !unwritten.is_empty() {
        let offered = unwritten.iter().map(|(_, document)| *document);
        let segment = Segment::write(folder, offered, memory_bytes)?;

        let mut removed = Removed::default();
        for (order, removal) in &removals {
            let came_before = |document| unwritten[document as usize].0 < *order;
            segment.remove(removal, came_before, &mut removed)?;
        }
        segments.extend(segment.without(folder, &removed)?);
        unwritten = &unwritten[segment.record.documents as usize..];
    }

    sort_newest_first(&mut segments);
    Ok(segments)
}
