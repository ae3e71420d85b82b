//! The fields of a document, and the keys under which their term dictionaries list it.
//!
//! Every key includes the account, so a query never reads another account's postings. A dictionary
//! stores the common start of its keys only once.

use std::str::Split;
use std::sync::LazyLock;

use tantivy::schema::{
    BytesOptions, FAST, Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

/// Raise it with any change to the files, or to Tantivy's format. Indexes are then built again.
pub const LAYOUT_VERSION: u32 = 1;

/// Each term of a message, with its positions, under `key_in(account, term)`.
pub const TERMS: Field = Field::from_field_id(0);
/// Under the account's name.
pub const ACCOUNT: Field = Field::from_field_id(1);
/// Under `key_in(account, channel)`. It is also a column.
pub const CHANNEL: Field = Field::from_field_id(2);
/// Under `author_key`.
pub const AUTHOR: Field = Field::from_field_id(3);
/// Only a column.
pub const ID: Field = Field::from_field_id(4);
/// Only stored.
pub const CHECKPOINT: Field = Field::from_field_id(5);

pub const INDEXED_FIELDS: [Field; 4] = [TERMS, ACCOUNT, CHANNEL, AUTHOR];
pub const ID_COLUMN: &str = "id";
pub const CHANNEL_COLUMN: &str = "channel";
pub const TOKENIZER: &str = "terms";

/// No name holds it, and it sorts before all that a name can hold.
const AFTER_ACCOUNT: char = '\0';

/// The first half of a SHA-256, which is enough to tell all users apart.
pub type Author = [u8; 16];

pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let terms = TextFieldIndexing::default()
        .set_tokenizer(TOKENIZER)
        .set_fieldnorms(false)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let key = || BytesOptions::default().set_indexed();

    let mut schema = Schema::builder();
    let fields = [
        schema.add_text_field("terms", TextOptions::default().set_indexing_options(terms)),
        schema.add_bytes_field("account", key()),
        schema.add_bytes_field(CHANNEL_COLUMN, key().set_fast()),
        schema.add_bytes_field("author", key()),
        schema.add_i64_field(ID_COLUMN, FAST),
        schema.add_bytes_field("checkpoint", STORED),
    ];
    assert_eq!(fields, [TERMS, ACCOUNT, CHANNEL, AUTHOR, ID, CHECKPOINT]);
    schema.build()
});

pub fn key_in(account: &[u8], name: &[u8]) -> Vec<u8> {
    [account, &[AFTER_ACCOUNT as u8], name].concat()
}

/// The account and the name that `key_in` was given.
pub fn split_key(key: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = key.splitn(2, |&byte| byte == AFTER_ACCOUNT as u8);
    let account = parts.next().unwrap_or_default();
    (account, parts.next().unwrap_or_default())
}

pub fn author_of(digest: &[u8]) -> Author {
    std::array::from_fn(|index| digest[index])
}

/// The author comes first, so that an erasure finds the author's keys in all accounts.
pub fn author_key(author: &Author, account: &[u8]) -> Vec<u8> {
    [author, account].concat()
}

/// Keys of one field.
pub struct Keys {
    pub field: Field,
    pub bytes: Vec<u8>,
    /// Whether this means all keys that start with the bytes.
    pub is_prefix: bool,
}

impl Keys {
    pub fn exactly(field: Field, bytes: Vec<u8>) -> Self {
        Self {
            field,
            bytes,
            is_prefix: false,
        }
    }
}

/// Takes `key_in(account, terms)`, and gives `key_in(account, term)` for each term.
#[derive(Clone, Default)]
pub struct TermSplitter {
    token: Token,
}

pub struct TermStream<'a> {
    token: &'a mut Token,
    prefix_bytes: usize,
    terms: Split<'a, char>,
}

impl Tokenizer for TermSplitter {
    type TokenStream<'a> = TermStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> TermStream<'a> {
        let prefix_bytes = text.find(AFTER_ACCOUNT).map_or(0, |index| index + 1);
        let (prefix, terms) = text.split_at(prefix_bytes);

        self.token.reset();
        self.token.text.push_str(prefix);
        TermStream {
            token: &mut self.token,
            prefix_bytes,
            terms: terms.split(' '),
        }
    }
}

impl TokenStream for TermStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(term) = self.terms.find(|term| !term.is_empty()) else {
            return false;
        };
        self.token.text.truncate(self.prefix_bytes);
        self.token.text.push_str(term);
        self.token.position = self.token.position.wrapping_add(1);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
