//! Walks the documents of one segment that meet one condition of a query, newest first.
//!
//! Tantivy's own scorers run on to their next match, however old that is, and compare positions
//! before the other conditions have had their say. A cursor leaves both decisions to its caller.

use std::ops::Range;

use tantivy::postings::{Postings, SegmentPostings, TermInfo};
use tantivy::query::BitSetDocSet;
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{BitSet, DocId, TERMINATED};

use super::fault::Outcome;
use super::schema::{Keys, TERMS};
use super::segment::{Segment, seek};

/// Up to this many postings are read side by side, and only as far as needed. More than that are
/// first read into a bitmap.
pub const MAX_LAZY_KEYS: usize = 16;

pub enum Condition {
    /// A document has at least one of these keys, which are all of one field.
    AnyOf(Vec<Keys>),
    /// A document has these keys of `TERMS`, one after another.
    Phrase(Vec<Vec<u8>>),
}

pub enum Cursor {
    Union(Vec<SegmentPostings>),
    Bitmap(BitSetDocSet),
    Phrase(PhraseCursor),
}

pub struct PhraseCursor {
    /// The rarest first. Each comes with the number of terms that follow it in the phrase.
    terms: Vec<(SegmentPostings, u32)>,
    ends: Vec<u32>,
    other_ends: Vec<u32>,
}

impl Cursor {
    /// Gives nothing if no document can meet the condition. The cursor holds only for the window.
    pub fn open(
        segment: &Segment,
        condition: &Condition,
        window: &Range<DocId>,
    ) -> Outcome<Option<Self>> {
        match condition {
            Condition::AnyOf(keys) => open_union(segment, keys, window),
            Condition::Phrase(keys) => Ok(PhraseCursor::open(segment, keys)?.map(Self::Phrase)),
        }
    }

    /// Gives the target if that may match, or else a later document before which none does. Targets
    /// must not decrease.
    pub fn seek(&mut self, target: DocId) -> DocId {
        match self {
            Self::Union(all) => {
                let next = all.iter_mut().map(|postings| seek(postings, target));
                next.min().unwrap_or(TERMINATED)
            }
            Self::Bitmap(documents) => seek(documents, target),
            Self::Phrase(phrase) => {
                let mut next = (phrase.terms.iter_mut()).map(|(term, _)| seek(term, target));
                next.find(|&document| document > target).unwrap_or(target)
            }
        }
    }

    /// Whether the target that `seek` has just given back does match.
    pub fn confirm(&mut self) -> bool {
        match self {
            Self::Phrase(phrase) => phrase.are_terms_adjacent(),
            _ => true,
        }
    }

    /// At most how many documents match.
    pub fn cost(&self) -> u32 {
        match self {
            Self::Union(all) => all.iter().map(SegmentPostings::doc_freq).sum(),
            Self::Bitmap(documents) => tantivy::DocSet::size_hint(documents),
            Self::Phrase(phrase) => phrase.terms[0].0.doc_freq(),
        }
    }
}

fn open_union(segment: &Segment, all: &[Keys], window: &Range<DocId>) -> Outcome<Option<Cursor>> {
    let mut waiting: Vec<(Field, TermInfo)> = Vec::new();
    let mut bitmap = None;

    for keys in all {
        segment.for_each_key(keys, |key| {
            waiting.push((keys.field, key.clone()));
            if bitmap.is_none() && waiting.len() <= MAX_LAZY_KEYS {
                return Ok(());
            }

            let bitmap = bitmap.get_or_insert_with(|| BitSet::with_max_value(window.end));
            waiting.drain(..).try_for_each(|(field, key)| {
                segment.for_each_document(field, &key, window, |document| {
                    bitmap.insert(document);
                })
            })
        })?;
    }

    if waiting.is_empty() {
        return Ok(bitmap.map(|bitmap| Cursor::Bitmap(bitmap.into())));
    }
    let postings = (waiting.iter())
        .map(|(field, key)| segment.postings(*field, key, IndexRecordOption::Basic))
        .collect::<Outcome<_>>()?;
    Ok(Some(Cursor::Union(postings)))
}

impl PhraseCursor {
    fn open(segment: &Segment, keys: &[Vec<u8>]) -> Outcome<Option<Self>> {
        let mut found = Vec::with_capacity(keys.len());
        for (key, following) in keys.iter().rev().zip(0..) {
            let Some(key) = segment.dictionary(TERMS).get(key)? else {
                return Ok(None);
            };
            found.push((key, following));
        }
        found.sort_by_key(|(key, _)| key.doc_freq);

        let mut terms = Vec::with_capacity(found.len());
        for (key, following) in found {
            let detail = IndexRecordOption::WithFreqsAndPositions;
            terms.push((segment.postings(TERMS, &key, detail)?, following));
        }
        Ok(Some(Self {
            terms,
            ends: Vec::new(),
            other_ends: Vec::new(),
        }))
    }

    /// Each occurrence of a term says where the phrase would end. All terms must agree on a place.
    fn are_terms_adjacent(&mut self) -> bool {
        let ((rarest, following), others) = self.terms.split_first_mut().expect("it has terms");
        rarest.positions_with_offset(*following, &mut self.ends);

        others.iter_mut().all(|(term, following)| {
            term.positions_with_offset(*following, &mut self.other_ends);
            (self.ends).retain(|end| self.other_ends.binary_search(end).is_ok());
            !self.ends.is_empty()
        })
    }
}
