//! Changes that await a commit. They stay here until one succeeds, so a full disk loses none.

use std::sync::Arc;

use tantivy::TantivyDocument;

use super::ffi::Ids;
use super::schema::{self, ACCOUNT, AUTHOR, Author, CHANNEL, CHECKPOINT, ID, Keys, TERMS};

/// A checkpoint is a document with this ID.
const CHECKPOINT_ID: i64 = 0;

/// Roughly what a change takes besides its bytes.
const OVERHEAD_BYTES: usize = size_of::<Change>() + 16;

pub enum Change {
    Add(Document),
    Remove(Removal),
}

pub struct Document {
    pub id: i64,
    channel_key: Arc<[u8]>,
    /// A checkpoint has none.
    author: Option<Author>,
    /// The terms, or the checkpoint.
    content: Box<[u8]>,
}

/// Removes the documents that have one of the keys and one of the IDs.
pub struct Removal {
    pub keys: Keys,
    pub ids: Ids,
}

#[derive(Default)]
pub struct Changes {
    pub messages: Vec<Change>,
    pub checkpoints: Vec<Change>,
    bytes: usize,
    channel_key: Arc<[u8]>,
}

impl Document {
    pub fn to_tantivy(&self) -> TantivyDocument {
        let (account, _) = schema::split_key(&self.channel_key);

        let mut document = TantivyDocument::new();
        document.add_i64(ID, self.id);
        document.add_bytes(ACCOUNT, account);
        document.add_bytes(CHANNEL, &self.channel_key);
        if let Some(author) = &self.author {
            let terms = schema::key_in(account, &self.content);
            document.add_text(TERMS, String::from_utf8_lossy(&terms));
            document.add_bytes(AUTHOR, &schema::author_key(author, account));
        } else {
            document.add_bytes(CHECKPOINT, &self.content);
        }
        document
    }
}

impl Changes {
    /// Roughly their size in memory. It is zero only if there are none.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn append(&mut self, later: &mut Self) {
        self.messages.append(&mut later.messages);
        self.checkpoints.append(&mut later.checkpoints);
        self.bytes += std::mem::take(&mut later.bytes);
    }

    pub fn select(&mut self, account: &[u8], channel: &[u8]) {
        self.channel_key = schema::key_in(account, channel).into();
        self.bytes += self.channel_key.len();
    }

    pub fn add(&mut self, id: i64, author: &[u8; 32], terms: &[u8]) {
        let change = self.addition(id, Some(schema::author_of(author)), terms);
        self.messages.push(change);
    }

    pub fn remove(&mut self, ids: Ids) {
        let change = self.removal(self.selected_channel(), ids);
        self.messages.push(change);
    }

    pub fn set_checkpoint(&mut self, checkpoint: &[u8]) {
        let change = self.removal(self.selected_channel(), Ids::ALL);
        self.checkpoints.push(change);

        if !checkpoint.is_empty() {
            let change = self.addition(CHECKPOINT_ID, None, checkpoint);
            self.checkpoints.push(change);
        }
    }

    pub fn remove_account(&mut self, account: &[u8], ids: Ids) {
        let change = self.removal(Keys::exactly(ACCOUNT, account.to_vec()), ids);
        self.messages.push(change);

        let change = self.removal(Keys::exactly(ACCOUNT, account.to_vec()), Ids::ALL);
        self.checkpoints.push(change);
    }

    pub fn remove_author(&mut self, author: &[u8; 32], account: &[u8], ids: Ids) {
        let keys = Keys {
            field: AUTHOR,
            bytes: schema::author_key(&schema::author_of(author), account),
            is_prefix: account.is_empty(),
        };
        let change = self.removal(keys, ids);
        self.messages.push(change);
    }

    fn selected_channel(&self) -> Keys {
        Keys::exactly(CHANNEL, self.channel_key.to_vec())
    }

    fn addition(&mut self, id: i64, author: Option<Author>, content: &[u8]) -> Change {
        self.bytes += OVERHEAD_BYTES + content.len();
        Change::Add(Document {
            id,
            channel_key: Arc::clone(&self.channel_key),
            author,
            content: content.into(),
        })
    }

    fn removal(&mut self, keys: Keys, ids: Ids) -> Change {
        self.bytes += OVERHEAD_BYTES + keys.bytes.len();
        Change::Remove(Removal { keys, ids })
    }
}
