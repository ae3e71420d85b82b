//! Finds the newest matches of a query. Each segment is read from its newest document on, and only
//! as far as it can still improve on what has been found.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tantivy::DocId;

use super::cursor::{Condition, Cursor, MAX_LAZY_KEYS};
use super::fault::Outcome;
use super::ffi::{Hit, Ids, Phrase, Query};
use super::schema::{self, ACCOUNT, AUTHOR, CHANNEL, Keys, TERMS};
use super::segment::Segment;

/// See `Plan::channels`. This many are looked at in vain, besides one for each channel.
const FREE_MISSES: usize = 64;

/// The segments must be sorted by their newest IDs, from the highest down.
pub fn find(segments: &[Segment], query: &Query) -> Outcome<Vec<Hit>> {
    let mut plan = Plan::new(query);
    let mut newest = Newest::new(query);

    for segment in segments {
        if segment.newest_id() < newest.wanted.oldest {
            break;
        }
        plan.search(segment, &mut newest)?;
    }
    newest.into_hits(query)
}

struct Plan<'a> {
    account: &'a [u8],
    required: Vec<Condition>,
    excluded: Vec<Condition>,
    /// The query's channels, sorted, if they are many. Opening all their postings costs more than
    /// most searches do. So a search looks at the channel of each match instead, and opens the
    /// postings only once it has wasted about as much on matches in other channels.
    channels: Vec<&'a [u8]>,
    misses_left: usize,
}

impl<'a> Plan<'a> {
    fn new(query: &Query<'a>) -> Self {
        let account = query.account;
        let phrases = |is_excluded| {
            let chosen = (query.phrases.iter()).filter(move |each| each.is_excluded == is_excluded);
            chosen.map(|phrase| has_phrase(account, phrase))
        };
        let has_key = |field, key| Condition::AnyOf(vec![Keys::exactly(field, key)]);

        let mut required = Vec::new();
        let mut channels: Vec<_> = query.channels.iter().map(|name| name.bytes).collect();
        channels.sort_unstable();
        if (1..=MAX_LAZY_KEYS).contains(&channels.len()) {
            required.push(is_in_channels(account, &std::mem::take(&mut channels)));
        }
        if !query.author.is_empty() {
            let author = schema::author_of(query.author);
            required.push(has_key(AUTHOR, schema::author_key(&author, account)));
        }
        required.extend(phrases(false));
        if required.is_empty() {
            required.push(has_key(ACCOUNT, account.to_vec()));
        }

        Self {
            account,
            required,
            excluded: phrases(true).collect(),
            misses_left: channels.len() + FREE_MISSES,
            channels,
        }
    }

    fn search<'s>(&mut self, segment: &'s Segment, newest: &mut Newest<'s>) -> Outcome<()> {
        let Some(mut matches) = Matches::open(self, segment, segment.window(newest.wanted))? else {
            return Ok(());
        };

        while let Some(document) = matches.next() {
            let id = segment.id_of(document);
            if id < newest.wanted.oldest {
                break;
            }
            if self.channels.is_empty() || self.has_channel(&segment.channel_key_of(document)?) {
                newest.add(id, segment, document);
                continue;
            }

            self.misses_left -= 1;
            if self.misses_left == 0 {
                let condition = is_in_channels(self.account, &std::mem::take(&mut self.channels));
                matches.require(&condition)?;
                self.required.insert(0, condition);
            }
        }
        Ok(())
    }

    fn has_channel(&self, key: &[u8]) -> bool {
        let (_, channel) = schema::split_key(key);
        self.channels.binary_search(&channel).is_ok()
    }
}

fn has_phrase(account: &[u8], phrase: &Phrase) -> Condition {
    let terms = phrase.terms.split(|&byte| byte == b' ');
    let mut keys: Vec<_> = terms.map(|term| schema::key_in(account, term)).collect();
    if keys.len() > 1 {
        return Condition::Phrase(keys);
    }

    Condition::AnyOf(vec![Keys {
        field: TERMS,
        bytes: keys.remove(0),
        is_prefix: phrase.is_prefix,
    }])
}

fn is_in_channels(account: &[u8], channels: &[&[u8]]) -> Condition {
    let keys = channels.iter().map(|name| schema::key_in(account, name));
    Condition::AnyOf(keys.map(|key| Keys::exactly(CHANNEL, key)).collect())
}

/// The living documents of one segment that meet a plan's conditions, newest first.
struct Matches<'s> {
    segment: &'s Segment,
    unread: Range<DocId>,
    /// The cheapest first.
    required: Vec<Cursor>,
    excluded: Vec<Cursor>,
}

impl<'s> Matches<'s> {
    /// Gives nothing if it is already clear that there are none.
    fn open(plan: &Plan, segment: &'s Segment, window: Range<DocId>) -> Outcome<Option<Self>> {
        let mut matches = Self {
            segment,
            unread: window,
            required: Vec::with_capacity(plan.required.len()),
            excluded: Vec::new(),
        };

        for condition in &plan.required {
            matches.require(condition)?;
        }
        if matches.unread.is_empty() {
            return Ok(None);
        }
        for condition in &plan.excluded {
            let cursor = Cursor::open(segment, condition, &matches.unread)?;
            matches.excluded.extend(cursor);
        }
        Ok(Some(matches))
    }

    fn require(&mut self, condition: &Condition) -> Outcome<()> {
        if self.unread.is_empty() {
            return Ok(());
        }
        match Cursor::open(self.segment, condition, &self.unread)? {
            Some(cursor) => self.required.push(cursor),
            None => self.unread = 0..0,
        }
        self.required.sort_by_key(Cursor::cost);
        Ok(())
    }

    fn next(&mut self) -> Option<DocId> {
        while !self.unread.is_empty() {
            let document = self.unread.start;
            let mut bounds = self.required.iter_mut().map(|cursor| cursor.seek(document));
            if let Some(later) = bounds.find(|&bound| bound > document) {
                self.unread.start = later;
                continue;
            }

            self.unread.start += 1;
            let excludes =
                |cursor: &mut Cursor| cursor.seek(document) == document && cursor.confirm();
            if self.segment.is_alive(document)
                && self.required.iter_mut().all(Cursor::confirm)
                && !self.excluded.iter_mut().any(excludes)
            {
                return Some(document);
            }
        }
        None
    }
}

/// The documents with the highest IDs so far. It counts IDs and not documents, because only their
/// channels' names can order or tell apart those that share an ID, and names are slow to read.
struct Newest<'s> {
    by_id: BTreeMap<i64, Vec<(&'s Segment, DocId)>>,
    most_ids: usize,
    /// The IDs that can still be among the hits.
    wanted: Ids,
}

impl<'s> Newest<'s> {
    fn new(query: &Query) -> Self {
        // `after_channel` may leave one ID without a hit.
        let spare_ids = usize::from(!query.after_channel.is_empty());
        Self {
            by_id: BTreeMap::new(),
            most_ids: query.limit.saturating_add(spare_ids),
            wanted: query.ids,
        }
    }

    fn add(&mut self, id: i64, segment: &'s Segment, document: DocId) {
        self.by_id.entry(id).or_default().push((segment, document));
        if self.by_id.len() > self.most_ids {
            self.by_id.pop_first();
        }
        if self.by_id.len() == self.most_ids {
            self.wanted.oldest = self.by_id.keys().next().copied().unwrap_or(id);
        }
    }

    /// Any number of channels may share an ID, so it keeps only the names that fit in the page.
    fn into_hits(self, query: &Query) -> Outcome<Vec<Hit>> {
        let mut hits = Vec::with_capacity(self.by_id.len());
        for (id, documents) in self.by_id.into_iter().rev() {
            let room = query.limit - hits.len();
            if room == 0 {
                break;
            }

            let mut channels = BTreeSet::new();
            for (segment, document) in documents {
                let key = segment.channel_key_of(document)?;
                let (_, channel) = schema::split_key(&key);
                if id < query.ids.newest || channel > query.after_channel {
                    channels.insert(channel.to_vec());
                }
                if channels.len() > room {
                    channels.pop_last();
                }
            }
            hits.extend(channels.into_iter().map(|channel| Hit { id, channel }));
        }
        Ok(hits)
    }
}
