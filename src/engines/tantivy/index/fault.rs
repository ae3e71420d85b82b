use std::{fmt, io};

use tantivy::TantivyError;
use tantivy::directory::error::OpenReadError;

/// `EIO`: the disk can't give back what was written.
const UNREADABLE: i32 = 5;

#[derive(Debug)]
pub enum Fault {
    /// The index is as it was, and a later try may work.
    Failed(String),
    /// The index must be replaced.
    Damaged(String),
}

pub type Outcome<T> = Result<T, Fault>;

impl Fault {
    /// For errors in writing. Those never harm what has been committed.
    pub fn failed(error: impl fmt::Display) -> Self {
        Self::Failed(error.to_string())
    }

    /// A lack of memory, descriptors or permission says nothing about the files.
    fn of_reading(error: &io::Error) -> Self {
        let is_missing = error.kind() == io::ErrorKind::NotFound;
        match error.raw_os_error() {
            Some(code) if code != UNREADABLE && !is_missing => Self::failed(error),
            _ => Self::Damaged(error.to_string()),
        }
    }
}

/// For errors in reading.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::of_reading(&error)
    }
}

/// For errors in reading.
impl From<TantivyError> for Fault {
    fn from(error: TantivyError) -> Self {
        match &error {
            TantivyError::IoError(io_error)
            | TantivyError::OpenReadError(OpenReadError::IoError { io_error, .. }) => {
                Self::of_reading(io_error)
            }
            _ => Self::Damaged(error.to_string()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Failed(reason) => write!(out, "{reason}"),
            Self::Damaged(reason) => write!(out, "it is damaged: {reason}"),
        }
    }
}
