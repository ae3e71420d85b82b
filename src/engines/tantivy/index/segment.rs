//! One segment, and which of its documents are still alive. Documents are numbered from the highest
//! ID down, so a range of IDs is a range of numbers, and postings list the newest first.

use std::ops::Range;
use std::sync::Arc;

use tantivy::columnar::ColumnValues;
use tantivy::directory::OwnedBytes;
use tantivy::fastfield::{AliveBitSet, write_alive_bitset};
use tantivy::indexer::{AddOperation, SegmentWriter};
use tantivy::postings::{SegmentPostings, TermInfo};
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::termdict::TermDictionary;
use tantivy::{
    BitSet, DocId, DocSet, Index, IndexSettings, InvertedIndexReader, SegmentReader,
    TantivyDocument,
};

use super::changes::{Document, Removal};
use super::directory::SegmentDirectory;
use super::fault::{Fault, Outcome};
use super::ffi::Ids;
use super::folder::{Folder, SegmentRecord};
use super::schema::{self, CHANNEL, CHECKPOINT, Keys, SCHEMA, TermSplitter};

/// Tantivy clears a hash table in proportion to the memory that it is offered. The table can grow.
const OFFERED_BYTES_PER_DOCUMENT: usize = 256;
const LEAST_OFFERED_BYTES: usize = 64 << 10;

/// Immutable, and cheap to clone.
#[derive(Clone)]
pub struct Segment {
    pub record: SegmentRecord,
    contents: Arc<Contents>,
    alive: Option<AliveBitSet>,
}

struct Contents {
    source: tantivy::Segment,
    reader: SegmentReader,
    /// By the numbers of the fields.
    inverted: Vec<Arc<InvertedIndexReader>>,
    ids: Arc<dyn ColumnValues<i64>>,
    /// Each document's position in the dictionary of channels.
    channels: Arc<dyn ColumnValues<u64>>,
    span: Ids,
}

/// Without these settings, Tantivy starts a thread for each segment that it writes.
pub fn settings() -> IndexSettings {
    IndexSettings {
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    }
}

fn new_index(folder: &Folder) -> Outcome<Index> {
    let index = Index::create(SegmentDirectory::new(folder)?, SCHEMA.clone(), settings())?;
    let tokenizers = index.tokenizers();
    tokenizers.register(schema::TOKENIZER, TermSplitter::default());
    Ok(index)
}

impl Segment {
    /// Writes as many of the documents as fit in the memory, and at least one. They must be sorted.
    pub fn write<'a>(
        folder: &Folder,
        documents: impl ExactSizeIterator<Item = &'a Document>,
        memory_bytes: usize,
    ) -> Outcome<Self> {
        let target = new_index(folder)?.new_segment();
        let id = target.id();
        let offered = memory_bytes.min(documents.len() * OFFERED_BYTES_PER_DOCUMENT);
        let mut writer = SegmentWriter::for_segment(offered.max(LEAST_OFFERED_BYTES), target)
            .map_err(Fault::failed)?;

        let most_bytes = writer.mem_usage() + memory_bytes;
        for document in documents {
            let operation = AddOperation {
                opstamp: 0,
                document: document.to_tantivy(),
            };
            writer.add_document(operation).map_err(Fault::failed)?;
            if writer.mem_usage() > most_bytes {
                break;
            }
        }

        let written = writer.max_doc();
        writer.finalize().map_err(Fault::failed)?;
        let record = folder.seal_segment(id, written).map_err(Fault::failed)?;
        Self::open(folder, record)
    }

    pub fn open(folder: &Folder, record: SegmentRecord) -> Outcome<Self> {
        let index = new_index(folder)?;
        let source = index.segment(index.new_segment_meta(record.id, record.documents));
        let reader = SegmentReader::open(&source)?;

        let inverted = schema::INDEXED_FIELDS.map(|field| reader.inverted_index(field));
        let inverted = inverted.into_iter().collect::<Result<Vec<_>, _>>()?;
        let ids = reader.fast_fields().i64(schema::ID_COLUMN)?.values;

        // The column has a dictionary of its own, but the field's is much faster to look into. They
        // are the same as long as both list only the channels that the segment was written with.
        let known_channels = inverted[CHANNEL.field_id() as usize].terms().num_terms();
        let channels = (reader.fast_fields().bytes(schema::CHANNEL_COLUMN)?)
            .filter(|column| column.num_terms() == known_channels)
            .ok_or_else(|| Fault::Damaged("a segment's lists of channels differ".into()))?;

        let bitmap = record.alive.map(|bitmap| folder.read_bitmap(&bitmap));
        let contents = Contents {
            span: Ids {
                oldest: ids.get_val(record.documents - 1),
                newest: ids.get_val(0),
            },
            channels: Arc::clone(&channels.ords().values),
            source,
            reader,
            inverted,
            ids,
        };
        Ok(Self {
            record,
            contents: Arc::new(contents),
            alive: bitmap.transpose()?.map(open_bitmap),
        })
    }

    /// The segment without these documents, or nothing if no other is alive.
    pub fn without(&self, folder: &Folder, removed: &Removed) -> Outcome<Option<Self>> {
        let Some(alive) = &removed.alive else {
            return Ok(Some(self.clone()));
        };
        if alive.len() == 0 {
            return Ok(None);
        }

        let mut bytes = Vec::new();
        write_alive_bitset(alive, &mut bytes).map_err(Fault::failed)?;

        let mut segment = self.clone();
        segment.record.alive = Some(folder.write_bitmap(&bytes).map_err(Fault::failed)?);
        segment.alive = Some(open_bitmap(bytes));
        Ok(Some(segment))
    }

    /// Adds to `removed` the documents that the removal names, and for which `applies` holds.
    pub fn remove(
        &self,
        removal: &Removal,
        applies: impl Fn(DocId) -> bool,
        removed: &mut Removed,
    ) -> Outcome<()> {
        let window = self.window(removal.ids);
        if window.is_empty() {
            return Ok(());
        }

        self.for_each_key(&removal.keys, |key| {
            self.for_each_document(removal.keys.field, key, &window, |document| {
                if self.is_alive(document) && applies(document) {
                    let alive = removed.alive.get_or_insert_with(|| self.copy_alive());
                    alive.remove(document);
                }
            })
        })
    }

    /// What a merge needs.
    pub fn source(&self) -> (tantivy::Segment, Option<AliveBitSet>) {
        (self.contents.source.clone(), self.alive.clone())
    }

    pub fn alive_documents(&self) -> usize {
        let all = self.record.documents as usize;
        self.alive.as_ref().map_or(all, AliveBitSet::num_alive_docs)
    }

    pub fn is_alive(&self, document: DocId) -> bool {
        (self.alive.as_ref()).is_none_or(|alive| alive.is_alive(document))
    }

    pub fn newest_id(&self) -> i64 {
        self.contents.span.newest
    }

    pub fn id_of(&self, document: DocId) -> i64 {
        self.contents.ids.get_val(document)
    }

    pub fn channel_key_of(&self, document: DocId) -> Outcome<Vec<u8>> {
        let position = self.contents.channels.get_val(document);
        let mut key = Vec::new();
        if !self.dictionary(CHANNEL).ord_to_term(position, &mut key)? {
            return Err(Fault::Damaged("a document has no channel".into()));
        }
        Ok(key)
    }

    pub fn checkpoint_of(&self, channel_key: &[u8]) -> Outcome<Option<Vec<u8>>> {
        let mut found = None;
        if let Some(key) = self.dictionary(CHANNEL).get(channel_key)? {
            self.for_each_document(CHANNEL, &key, &self.window(Ids::ALL), |document| {
                if self.is_alive(document) {
                    found = Some(document);
                }
            })?;
        }
        let Some(document) = found else {
            return Ok(None);
        };

        let stored: TantivyDocument = self.contents.reader.get_store_reader(0)?.get(document)?;
        let bytes = (stored.get_first(CHECKPOINT)).and_then(|value| value.as_bytes());
        Ok(bytes.map(<[u8]>::to_vec))
    }

    /// The documents that have these IDs.
    pub fn window(&self, ids: Ids) -> Range<DocId> {
        self.count_newest(|id| id > ids.newest)..self.count_newest(|id| id >= ids.oldest)
    }

    pub fn dictionary(&self, field: Field) -> &TermDictionary {
        self.inverted(field).terms()
    }

    pub fn postings(
        &self,
        field: Field,
        key: &TermInfo,
        detail: IndexRecordOption,
    ) -> Outcome<SegmentPostings> {
        let inverted = self.inverted(field);
        Ok(inverted.read_postings_from_terminfo(key, detail)?)
    }

    pub fn for_each_key(
        &self,
        keys: &Keys,
        mut visit: impl FnMut(&TermInfo) -> Outcome<()>,
    ) -> Outcome<()> {
        let dictionary = self.dictionary(keys.field);
        if !keys.is_prefix {
            return dictionary.get(&keys.bytes)?.iter().try_for_each(visit);
        }

        let mut stream = dictionary.range().ge(&keys.bytes).into_stream()?;
        while stream.advance() && stream.key().starts_with(&keys.bytes) {
            visit(stream.value())?;
        }
        Ok(())
    }

    /// Visits the key's documents in the window, whether or not they are alive.
    pub fn for_each_document(
        &self,
        field: Field,
        key: &TermInfo,
        window: &Range<DocId>,
        mut visit: impl FnMut(DocId),
    ) -> Outcome<()> {
        let mut postings = self.postings(field, key, IndexRecordOption::Basic)?;
        let mut document = seek(&mut postings, window.start);
        while document < window.end {
            visit(document);
            document = postings.advance();
        }
        Ok(())
    }

    fn inverted(&self, field: Field) -> &InvertedIndexReader {
        &self.contents.inverted[field.field_id() as usize]
    }

    /// A binary search for the first document whose ID isn't new enough.
    fn count_newest(&self, is_new_enough: impl Fn(i64) -> bool) -> DocId {
        let (mut low, mut high) = (0, self.record.documents);
        if !is_new_enough(self.contents.span.newest) {
            return low;
        }
        if is_new_enough(self.contents.span.oldest) {
            return high;
        }

        while low < high {
            let middle = low.midpoint(high);
            if is_new_enough(self.id_of(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    fn copy_alive(&self) -> BitSet {
        let mut copy = BitSet::with_max_value_and_full(self.record.documents);
        if let Some(alive) = &self.alive {
            copy.intersect_update(alive.bitset());
        }
        copy
    }
}

/// The documents that are about to leave one segment.
#[derive(Default)]
pub struct Removed {
    /// Those that stay. Absent until one leaves.
    alive: Option<BitSet>,
}

/// The set's first document at or after the target. Unlike `DocSet::seek`, it allows any target.
pub fn seek(documents: &mut impl DocSet, target: DocId) -> DocId {
    match documents.doc() {
        current if current < target => documents.seek(target),
        current => current,
    }
}

fn open_bitmap(bytes: Vec<u8>) -> AliveBitSet {
    AliveBitSet::open(OwnedBytes::new(bytes))
}
