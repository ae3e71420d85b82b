//! Tiered merging. Segments of about one size are merged once there are enough of them, until they
//! reach a size that memory sets. A merge leaves out all that has been removed.

use std::collections::BTreeMap;

use tantivy::indexer::merge_filtered_segments;
use tantivy::{IndexSettings, IndexSortByField, Order};

use super::changes::Removal;
use super::directory::SegmentDirectory;
use super::fault::{Fault, Outcome};
use super::ffi::Ids;
use super::folder::Folder;
use super::schema::{CHANNEL, ID_COLUMN, Keys};
use super::segment::{self, Removed, Segment};
use super::snapshot::{Snapshot, sort_newest_first};

/// How many segments make a merge due, and how much larger each tier is than the one below.
const TIER_FACTOR: usize = 8;
const MAX_SOURCES: usize = 32;

/// Smaller segments count as this large. So a trickle of messages doesn't fill several tiers.
const SMALLEST_TIER: usize = 512;

/// A merge keeps two maps of document numbers, and buffers one term's postings.
const MERGE_BYTES_PER_DOCUMENT: usize = 24;

/// These bound the time that one merge takes, and the number of segments.
const LEAST_FULL_SIZE: usize = 1 << 18;
const MOST_FULL_SIZE: usize = 1 << 22;

/// With this many segments that aren't full, merging has fallen behind.
const CROWD: usize = 128;

pub struct Policy {
    /// No merge gives more documents.
    full_size: usize,
}

impl Policy {
    pub fn new(memory_bytes: usize) -> Self {
        let fitting = memory_bytes / MERGE_BYTES_PER_DOCUMENT;
        Self {
            full_size: fitting.clamp(LEAST_FULL_SIZE, MOST_FULL_SIZE),
        }
    }

    pub fn is_behind(&self, snapshot: &Snapshot) -> bool {
        let growing = snapshot.segments().filter(|each| self.may_grow(each));
        growing.count() >= CROWD
    }

    /// The sources of the most urgent merge, if one is due.
    pub fn choose(&self, snapshot: &Snapshot) -> Option<Vec<Segment>> {
        let is_sparse = |segment: &&Segment| {
            let all = segment.record.documents as usize;
            all >= SMALLEST_TIER && segment.alive_documents() <= all / 2
        };
        let lists = [&snapshot.messages, &snapshot.checkpoints];
        let due = lists
            .into_iter()
            .filter_map(|list| self.lowest_due_tier(list));

        due.min_by_key(|sources| documents_in(sources))
            .or_else(|| Some(vec![snapshot.segments().find(is_sparse)?.clone()]))
    }

    fn may_grow(&self, segment: &Segment) -> bool {
        segment.alive_documents() <= self.full_size / 2
    }

    fn lowest_due_tier(&self, segments: &[Segment]) -> Option<Vec<Segment>> {
        let mut tiers: BTreeMap<u32, Vec<Segment>> = BTreeMap::new();
        for segment in segments.iter().rev().filter(|each| self.may_grow(each)) {
            let size = segment.alive_documents().max(SMALLEST_TIER);
            let tier = tiers.entry(size.ilog(TIER_FACTOR)).or_default();
            tier.push(segment.clone());
        }

        let is_due = |tier: &Vec<_>| tier.len() >= TIER_FACTOR || self.overflows(tier);
        let mut sources = tiers.into_values().find(is_due)?;
        sources.truncate(MAX_SOURCES);
        while self.overflows(&sources) {
            sources.pop();
        }
        Some(sources)
    }

    fn overflows(&self, sources: &[Segment]) -> bool {
        documents_in(sources) > self.full_size
    }
}

fn documents_in(segments: &[Segment]) -> usize {
    segments.iter().map(Segment::alive_documents).sum()
}

/// A segment that has been written, and hasn't yet taken the place of its sources.
pub struct Merged {
    sources: Vec<Segment>,
    segment: Segment,
}

impl Merged {
    pub fn write(folder: &Folder, sources: Vec<Segment>) -> Outcome<Self> {
        // Damage must not end up under a fresh checksum.
        for source in &sources {
            folder.verify_segment(&source.record)?;
        }

        let settings = IndexSettings {
            sort_by_field: Some(IndexSortByField {
                field: ID_COLUMN.into(),
                order: Order::Desc,
            }),
            ..segment::settings()
        };
        let (inputs, alive): (Vec<_>, Vec<_>) = sources.iter().map(Segment::source).unzip();
        let directory = SegmentDirectory::new(folder)?;
        let output = merge_filtered_segments(&inputs, settings, alive, directory)
            .and_then(|index| index.searchable_segment_metas())
            .map_err(Fault::failed)?
            .remove(0);

        let record = folder.seal_segment(output.id(), output.max_doc());
        let segment = Segment::open(folder, record.map_err(Fault::failed)?)?;
        Ok(Self { sources, segment })
    }

    /// The snapshot with this in the place of its sources, which may have lost documents meanwhile.
    pub fn install(&self, snapshot: &Snapshot, folder: &Folder) -> Outcome<Snapshot> {
        let is_source = |segment: &Segment| {
            let id = segment.record.id;
            self.sources.iter().any(|source| source.record.id == id)
        };

        let mut next = snapshot.clone();
        for segments in [&mut next.messages, &mut next.checkpoints] {
            if segments.iter().any(is_source) {
                let removed = self.removed_meanwhile(segments)?;
                segments.retain(|segment| !is_source(segment));
                segments.extend(self.segment.without(folder, &removed)?);
                sort_newest_first(segments);
            }
        }
        Ok(next)
    }

    fn removed_meanwhile(&self, segments: &[Segment]) -> Outcome<Removed> {
        let mut removed = Removed::default();

        for source in &self.sources {
            let now = (segments.iter()).find(|each| each.record.id == source.record.id);
            if now.is_some_and(|now| now.alive_documents() == source.alive_documents()) {
                continue;
            }

            let has_left = |&document: &_| {
                source.is_alive(document) && !now.is_some_and(|now| now.is_alive(document))
            };
            for document in (0..source.record.documents).filter(has_left) {
                let id = source.id_of(document);
                let removal = Removal {
                    keys: Keys::exactly(CHANNEL, source.channel_key_of(document)?),
                    ids: Ids {
                        oldest: id,
                        newest: id,
                    },
                };
                self.segment.remove(&removal, |_| true, &mut removed)?;
            }
        }
        Ok(removed)
    }
}
