//! The index's life: loading, committing, merging, and replacing it when it is damaged.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tantivy::index::SegmentId;

use super::changes::Changes;
use super::fault::{Fault, Outcome};
use super::ffi::{Bytes, Hits, Opened, Query, Text};
use super::find::find;
use super::folder::Folder;
use super::merge::{Merged, Policy};
use super::schema::{self, ACCOUNT, CHANNEL};
use super::segment::Segment;
use super::snapshot::Snapshot;
use crate::panics;

/// A new message may wait for two buffers of others' changes to be written, so they must be small.
const MOST_BUFFER_BYTES: usize = 8 << 20;

/// The locks are taken in the order of the fields.
pub struct Engine {
    folder: Folder,
    policy: Policy,
    /// For each of `pending` and `incoming`.
    buffer_bytes: usize,
    /// For writing a segment.
    writer_bytes: usize,

    /// Held for a merge, and while files are removed. It lists what an expunge has yet to rewrite.
    merging: Mutex<Vec<SegmentId>>,
    /// The changes that are written next. It is held for that, and while the manifest is replaced.
    pending: Mutex<Changes>,
    /// The later changes, which can grow while those are written.
    incoming: Mutex<Changes>,
    state: Mutex<State>,

    /// Whether files have been written since `merge` last looked.
    has_written: AtomicBool,
}

#[derive(Clone)]
enum State {
    Unloaded,
    Loaded(Arc<Snapshot>),
    Damaged(String),
}

/// A panic marks the index as damaged, and all that the locks guard is then replaced.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn catch<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    panics::catch(work).unwrap_or_else(|panic| Err(Fault::Damaged(panic)))
}

fn to_bytes(all: impl IntoIterator<Item = Vec<u8>>) -> Vec<Bytes> {
    all.into_iter().map(|bytes| Bytes { bytes }).collect()
}

impl Engine {
    pub fn new(folder: Folder, memory_bytes: usize) -> Self {
        Self {
            folder,
            policy: Policy::new(memory_bytes / 2),
            buffer_bytes: (memory_bytes / 8).min(MOST_BUFFER_BYTES),
            writer_bytes: memory_bytes / 4,
            merging: Mutex::default(),
            pending: Mutex::default(),
            incoming: Mutex::default(),
            state: Mutex::new(State::Unloaded),
            has_written: AtomicBool::new(true),
        }
    }

    pub fn may_exist(&self) -> bool {
        self.folder.may_hold_index()
    }

    pub fn close(&self) {
        self.folder.close();
    }

    pub fn open(&self, new_id: u64) -> Outcome<Opened> {
        let opened = |index, damage| Ok(Opened { index, damage });
        if let Some(snapshot) = self.usable_snapshot()? {
            return opened(snapshot.id, String::new());
        }

        let _merging = lock(&self.merging);
        let mut pending = lock(&self.pending);
        let damage = match self.state()? {
            State::Loaded(snapshot) if snapshot.exists() => {
                return opened(snapshot.id, String::new());
            }
            State::Damaged(damage) => damage,
            _ => String::new(),
        };

        let empty = Snapshot {
            id: new_id,
            ..Snapshot::default()
        };
        std::fs::create_dir_all(self.folder.path())
            .and_then(|()| self.folder.remove_index())
            .and_then(|()| self.folder.write_manifest(&empty.manifest()))
            .and_then(|()| self.folder.sync())
            .map_err(Fault::failed)?;

        let mut incoming = lock(&self.incoming);
        *pending = Changes::default();
        *incoming = Changes::default();
        *lock(&self.state) = State::Loaded(Arc::new(empty));
        opened(new_id, damage)
    }

    pub fn apply(&self, expected: u64, changes: &mut Changes) -> Outcome<bool> {
        let is_full = lock(&self.incoming).bytes() + changes.bytes() > self.buffer_bytes;
        if is_full {
            self.take_incoming(&mut lock(&self.pending))?;
        }

        let mut incoming = lock(&self.incoming);
        self.with_snapshot(|snapshot| {
            if !snapshot.exists() || snapshot.id != expected {
                return Err(Fault::failed("it was lost or replaced"));
            }
            incoming.append(changes);
            Ok(())
        })?;

        drop(incoming);
        self.merge_if_behind().map(|()| is_full)
    }

    pub fn flush(&self) -> Outcome<()> {
        self.write(&mut lock(&self.pending))
    }

    pub fn erase(&self, changes: &mut Changes) -> Outcome<()> {
        match self.usable_snapshot()? {
            Some(snapshot) => self.apply(snapshot.id, changes).map(|_| ()),
            None => self.remove_if_damaged(&lock(&self.merging)),
        }
    }

    pub fn commit(&self) -> Outcome<()> {
        self.commit_pending()?;
        self.merge_if_behind()
    }

    pub fn find(&self, query: &Query) -> Outcome<Hits> {
        self.with_snapshot(|snapshot| {
            Ok(Hits {
                hits: find(&snapshot.messages, query)?,
                index: snapshot.id,
            })
        })
    }

    /// A caller that is told of no account never opens the index, so this removes a damaged one.
    /// That call fails, to say why, and later ones give nothing.
    pub fn accounts(&self, after: &[u8], limit: usize) -> Outcome<Vec<Bytes>> {
        match self.with_snapshot(|snapshot| snapshot.names(ACCOUNT, b"", after, limit)) {
            Err(Fault::Damaged(_)) if !self.may_exist() => Ok(Vec::new()),
            Err(damage @ Fault::Damaged(_)) => {
                self.remove_if_damaged(&lock(&self.merging))?;
                Err(damage)
            }
            names => names.map(to_bytes),
        }
    }

    pub fn channels(&self, account: &[u8], after: &[u8], limit: usize) -> Outcome<Vec<Bytes>> {
        let prefix = schema::key_in(account, b"");
        self.with_snapshot(|snapshot| snapshot.names(CHANNEL, &prefix, after, limit).map(to_bytes))
    }

    pub fn checkpoints(&self, account: &[u8], channels: &[Text]) -> Outcome<Vec<Bytes>> {
        self.with_snapshot(|snapshot| {
            let keys = (channels.iter()).map(|channel| schema::key_in(account, channel.bytes));
            let found: Outcome<Vec<_>> = keys.map(|key| snapshot.checkpoint_of(&key)).collect();
            found.map(to_bytes)
        })
    }

    pub fn merge(&self) -> Outcome<bool> {
        let merging = lock(&self.merging);
        if !self.has_written.swap(false, Ordering::Relaxed) || self.folder.is_closed() {
            return Ok(false);
        }
        let Some(snapshot) = self.usable_snapshot()? else {
            return Ok(false);
        };

        let Some(sources) = self.policy.choose(&snapshot) else {
            return self.remove_unused_files(&merging).map(|()| false);
        };
        match self.replace(sources, &merging) {
            Err(_) if self.folder.is_closed() => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    pub fn begin_expunge(&self) -> Outcome<()> {
        if self.usable_snapshot()?.is_none() {
            return Ok(());
        }
        self.commit_pending()?;

        // This waits for a running merge, whose output may hold what has just been removed.
        let mut unexpunged = lock(&self.merging);
        self.with_snapshot(|snapshot| {
            let records = snapshot.segments().map(|segment| segment.record);
            let with_removals = records.filter(|record| record.alive.is_some());
            *unexpunged = with_removals.map(|record| record.id).collect();
            Ok(())
        })
    }

    pub fn continue_expunge(&self) -> Outcome<bool> {
        let merging = lock(&self.merging);
        let Some(snapshot) = self.usable_snapshot()? else {
            return self.remove_if_damaged(&merging).map(|()| false);
        };

        let next = (snapshot.segments()).find(|segment| merging.contains(&segment.record.id));
        match next {
            Some(segment) => self.replace(vec![segment.clone()], &merging).map(|()| true),
            None => self.remove_unused_files(&merging).map(|()| false),
        }
    }

    /// Loads the index on first use, and so never gives `Unloaded`.
    fn state(&self) -> Outcome<State> {
        let mut state = lock(&self.state);
        if let State::Unloaded = *state {
            *state = match catch(|| Snapshot::load(&self.folder)) {
                Ok(snapshot) => State::Loaded(Arc::new(snapshot)),
                Err(Fault::Damaged(damage)) => State::Damaged(damage),
                Err(failure) => return Err(failure),
            };
        }
        Ok(state.clone())
    }

    /// Nothing if the index was never created, or is damaged.
    fn usable_snapshot(&self) -> Outcome<Option<Arc<Snapshot>>> {
        Ok(match self.state()? {
            State::Loaded(snapshot) if snapshot.exists() => Some(snapshot),
            _ => None,
        })
    }

    /// All work on segments goes through here, so that whatever damage it meets is remembered.
    fn with_snapshot<T>(&self, work: impl FnOnce(&Snapshot) -> Outcome<T>) -> Outcome<T> {
        let snapshot = match self.state()? {
            State::Loaded(snapshot) => snapshot,
            State::Damaged(damage) => return Err(Fault::Damaged(damage)),
            State::Unloaded => unreachable!("`state` loads the index"),
        };

        let outcome = catch(|| work(&snapshot));
        if let Err(Fault::Damaged(damage)) = &outcome {
            self.advance(snapshot.id, State::Damaged(damage.clone()));
        }
        outcome
    }

    /// Does nothing if the index has been found damaged, or has been replaced.
    fn advance(&self, id: u64, next: State) {
        let mut state = lock(&self.state);
        if matches!(&*state, State::Loaded(snapshot) if snapshot.id == id) {
            // Unmapping files takes a while, and readers need the lock.
            let _previous = std::mem::replace(&mut *state, next);
            drop(state);
        }
    }

    fn commit_pending(&self) -> Outcome<()> {
        let mut pending = lock(&self.pending);
        self.take_incoming(&mut pending)?;
        self.write(&mut pending)
    }

    /// It first writes what is pending, so that a full disk can't make that grow.
    fn take_incoming(&self, pending: &mut MutexGuard<Changes>) -> Outcome<()> {
        self.write(pending)?;
        pending.append(&mut lock(&self.incoming));
        Ok(())
    }

    fn write(&self, pending: &mut MutexGuard<Changes>) -> Outcome<()> {
        self.with_snapshot(|snapshot| {
            if pending.bytes() == 0 {
                return Ok(());
            }

            let next = snapshot.after(pending, &self.folder, self.writer_bytes);
            let outcome = next.and_then(|next| self.publish(next, pending));
            self.has_written.store(true, Ordering::Relaxed);
            outcome.map(|()| **pending = Changes::default())
        })
    }

    fn publish(&self, next: Snapshot, _: &MutexGuard<Changes>) -> Outcome<()> {
        let manifest = next.manifest();
        (self.folder.write_manifest(&manifest)).map_err(Fault::failed)?;
        self.advance(next.id, State::Loaded(Arc::new(next)));
        self.folder.sync().map_err(Fault::failed)
    }

    /// Makes writers wait for merges, rather than let the segments grow without bound.
    fn merge_if_behind(&self) -> Outcome<()> {
        if self.with_snapshot(|snapshot| Ok(self.policy.is_behind(snapshot)))? {
            self.merge()?;
        }
        Ok(())
    }

    /// Merges the segments into one, while commits go on.
    fn replace(&self, sources: Vec<Segment>, merging: &MergeLock) -> Outcome<()> {
        let merged = self.with_snapshot(|_| Merged::write(&self.folder, sources));
        let outcome = merged.and_then(|merged| {
            let pending = lock(&self.pending);
            self.with_snapshot(|snapshot| {
                self.publish(merged.install(snapshot, &self.folder)?, &pending)
            })
        });

        // After a failure this frees the space that the merge took.
        self.has_written.store(true, Ordering::Relaxed);
        let cleaned = self.remove_unused_files(merging);
        outcome.and(cleaned)
    }

    /// A commit may drop a segment at any time. So no merge may use an older snapshot after this.
    fn remove_unused_files(&self, _: &MergeLock) -> Outcome<()> {
        let pending = lock(&self.pending);
        let unused = self.with_snapshot(|snapshot| {
            (self.folder.unused_files(&snapshot.manifest())).map_err(Fault::failed)
        })?;

        drop(pending);
        self.folder.remove(&unused).map_err(Fault::failed)
    }

    /// Nothing can be removed from a damaged index, so an erasure removes all of it.
    fn remove_if_damaged(&self, _: &MergeLock) -> Outcome<()> {
        let _pending = lock(&self.pending);
        match self.state()? {
            State::Damaged(_) => self.folder.remove_index().map_err(Fault::failed),
            _ => Ok(()),
        }
    }
}

type MergeLock<'a> = MutexGuard<'a, Vec<SegmentId>>;
