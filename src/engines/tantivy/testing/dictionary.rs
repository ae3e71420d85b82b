//! Lets a test look into a term dictionary, where a search for plain bytes finds nothing. It reads
//! the file by itself, and so also sees the terms of deleted documents and of leftover segments.

use std::io;

use tantivy::directory::footer::Footer;
use tantivy::directory::{CompositeFile, FileSlice};
use tantivy::schema::Field;
use tantivy::termdict::TermDictionary;

/// More than the index has.
const FIELDS: u32 = 16;

#[cxx::bridge(namespace = "levee::tantivy::ffi")]
mod ffi {
    extern "Rust" {
        /// Takes the contents of a `.term` file, and gives the terms of all fields, one a line.
        fn terms_in_dictionary(file: &[u8]) -> Result<Vec<u8>>;
    }
}

fn terms_in_dictionary(file: &[u8]) -> io::Result<Vec<u8>> {
    let (_, body) = Footer::extract_footer(FileSlice::from(file.to_vec()))?;
    let fields = CompositeFile::open(&body)?;

    let mut lines = Vec::new();
    for part in (0..FIELDS).filter_map(|field| fields.open_read(Field::from_field_id(field))) {
        let dictionary = TermDictionary::open(part)?;
        let mut terms = dictionary.stream()?;
        while terms.advance() {
            lines.extend_from_slice(terms.key());
            lines.push(b'\n');
        }
    }
    Ok(lines)
}
