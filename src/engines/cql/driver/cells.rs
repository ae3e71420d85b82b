//! Cells that stay in the protocol's encoding on both sides of the bridge: a 32-bit length,
//! negative for an absent cell, and then the bytes.

use scylla::deserialize::FrameSlice;
use scylla::deserialize::row::ColumnIterator;
use scylla::frame::response::result::ColumnType;
use scylla::response::query_result::QueryResult;
use scylla::serialize::SerializationError;
use scylla::serialize::value::SerializeValue;
use scylla::serialize::writers::{CellWriter, WrittenCellProof};

const ABSENT: i32 = -1;

/// One value to bind. An absent one is left unset, because a null would write a tombstone.
pub struct Cell<'a>(Option<&'a [u8]>);

impl SerializeValue for Cell<'_> {
    fn serialize<'b>(
        &self,
        _: &ColumnType,
        writer: CellWriter<'b>,
    ) -> Result<WrittenCellProof<'b>, SerializationError> {
        match self.0 {
            Some(bytes) => writer.set_value(bytes).map_err(SerializationError::new),
            None => Ok(writer.set_unset()),
        }
    }
}

/// Splits a buffer that C++ wrote.
pub fn split(buffer: &[u8]) -> Vec<Cell<'_>> {
    let mut rest = FrameSlice::new_borrowed(buffer);
    std::iter::from_fn(|| rest.read_cql_bytes().ok())
        .map(|cell| Cell(cell.map(|bytes| bytes.as_slice())))
        .collect()
}

pub fn append(buffer: &mut Vec<u8>, cell: Option<&[u8]>) {
    let length = cell.map_or(ABSENT, |bytes| bytes.len() as i32);
    buffer.extend_from_slice(&length.to_be_bytes());
    buffer.extend_from_slice(cell.unwrap_or_default());
}

/// Every cell of a result, row after row. A write's result has none.
pub fn flatten(result: QueryResult) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    if !result.is_rows() {
        return Ok(Vec::new());
    }

    let rows = result.into_rows_result()?;
    let mut buffer = Vec::with_capacity(rows.rows_bytes_size());
    for row in rows.rows::<ColumnIterator>()? {
        for column in row? {
            append(&mut buffer, column?.slice.map(|bytes| bytes.as_slice()));
        }
    }
    Ok(buffer)
}
