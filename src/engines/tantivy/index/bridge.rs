//! What C++ sees of the embedded search index.
//!
//! Tantivy writes, merges and reads *segments*: immutable sets of documents, here sorted by ID with
//! the newest first. This module decides which segments there are. It does without Tantivy's
//! `IndexWriter`, which runs threads of its own, aborts if one of them panics, and drops what it
//! was given when a write fails. So all work happens on the caller's thread.
//!
//! `Changes` collect in memory. A commit turns them into a new `Snapshot`, which is a list of
//! `Segment`s, and names those in the manifest. Reads use the latest snapshot.

mod changes;
mod cursor;
mod directory;
mod engine;
mod fault;
mod find;
mod folder;
mod merge;
mod schema;
mod segment;
mod snapshot;

use self::changes::Changes;
use self::engine::Engine;

#[cxx::bridge(namespace = "levee::tantivy::ffi")]
mod ffi {
    /// A name or a term.
    struct Text<'a> {
        bytes: &'a [u8],
    }

    /// A name or a checkpoint.
    struct Bytes {
        bytes: Vec<u8>,
    }

    /// Both ends are included.
    #[derive(Clone, Copy)]
    struct Ids {
        oldest: i64,
        newest: i64,
    }

    struct Phrase<'a> {
        /// With one space between them.
        terms: &'a [u8],
        /// Only for a phrase of one term.
        is_prefix: bool,
        is_excluded: bool,
    }

    struct Query<'a> {
        account: &'a [u8],
        /// None means any.
        channels: &'a [Text<'a>],
        phrases: &'a [Phrase<'a>],
        /// A digest, or empty for any author.
        author: &'a [u8],
        ids: Ids,
        /// Hits with the ID `ids.newest` must be in a channel whose name follows this one.
        after_channel: &'a [u8],
        limit: usize,
    }

    #[derive(PartialEq, Eq)]
    struct Hit {
        id: i64,
        channel: Vec<u8>,
    }

    struct Hits {
        hits: Vec<Hit>,
        index: u64,
    }

    struct Opened {
        index: u64,
        /// Why the index was replaced, if it was.
        damage: String,
    }

    extern "Rust" {
        /// Changes for the index, which take effect in the order of these calls.
        type Changes;

        fn new_changes() -> Box<Changes>;

        /// Names the channel that the next three are about.
        fn select(self: &mut Changes, account: &[u8], channel: &[u8]);
        fn add(self: &mut Changes, id: i64, author: &[u8; 32], terms: &[u8]);
        fn remove(self: &mut Changes, ids: Ids);
        /// An empty one removes the checkpoint.
        fn set_checkpoint(self: &mut Changes, checkpoint: &[u8]);

        /// Removes all of the account's checkpoints too.
        fn remove_account(self: &mut Changes, account: &[u8], ids: Ids);
        /// An empty account means every account.
        fn remove_author(self: &mut Changes, author: &[u8; 32], account: &[u8], ids: Ids);
    }

    extern "Rust" {
        /// Thread-safe. Its calls block, and have the contracts of their namesakes in
        /// search/index.h.
        type Engine;

        /// Touches no file.
        fn new_engine(folder: &[u8], memory_bytes: usize, terms_version: i32) -> Box<Engine>;

        /// False if the folder is known to hold nothing of an index.
        fn may_exist(self: &Engine) -> bool;

        /// A new index gets `new_id`, which must not be zero.
        fn open(self: &Engine, new_id: u64) -> Result<Opened>;
        /// Returns whether a full buffer awaits `flush`, which may overlap later calls of this.
        fn apply(self: &Engine, expected: u64, changes: &mut Changes) -> Result<bool>;
        fn flush(self: &Engine) -> Result<()>;
        fn erase(self: &Engine, changes: &mut Changes) -> Result<()>;
        fn commit(self: &Engine) -> Result<()>;

        fn find(self: &Engine, query: &Query) -> Result<Hits>;
        fn accounts(self: &Engine, after: &[u8], limit: usize) -> Result<Vec<Bytes>>;
        fn channels(
            self: &Engine,
            account: &[u8],
            after: &[u8],
            limit: usize,
        ) -> Result<Vec<Bytes>>;
        fn checkpoints(self: &Engine, account: &[u8], channels: &[Text]) -> Result<Vec<Bytes>>;

        /// Does one merge, if one is due, and removes unused files. True if more may be due.
        fn merge(self: &Engine) -> Result<bool>;

        /// Notes which segments hold removed documents. `continue_expunge` then rewrites one at a
        /// time, and gives false once no file holds those documents.
        fn begin_expunge(self: &Engine) -> Result<()>;
        fn continue_expunge(self: &Engine) -> Result<bool>;

        /// Makes a running merge end early, and all later ones do nothing.
        fn close(self: &Engine);
    }
}

fn new_changes() -> Box<Changes> {
    Box::default()
}

fn new_engine(folder: &[u8], memory_bytes: usize, terms_version: i32) -> Box<Engine> {
    let folder = folder::Folder::new(folder, terms_version);
    Box::new(Engine::new(folder, memory_bytes))
}

impl ffi::Ids {
    const ALL: Self = Self {
        oldest: i64::MIN,
        newest: i64::MAX,
    };
}
