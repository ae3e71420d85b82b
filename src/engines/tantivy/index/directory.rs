//! How Tantivy reaches the files of one segment.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    AntiCallToken, Directory, FileHandle, MmapDirectory, RamDirectory, TerminatingWrite,
    WatchCallback, WatchHandle, WritePtr,
};

use super::fault::{Fault, Outcome};
use super::folder::Folder;

/// Tantivy takes each segment for an index of its own. The catalogue that it keeps for an index
/// stays in memory, because the manifest has that job. Nothing is synced here.
#[derive(Clone, Debug)]
pub struct SegmentDirectory {
    folder: Folder,
    files: MmapDirectory,
    catalogue: RamDirectory,
}

impl SegmentDirectory {
    pub fn new(folder: &Folder) -> Outcome<Self> {
        Ok(Self {
            folder: folder.clone(),
            files: MmapDirectory::open(folder.path()).map_err(Fault::failed)?,
            catalogue: RamDirectory::create(),
        })
    }
}

impl Directory for SegmentDirectory {
    fn get_file_handle(&self, name: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.files.get_file_handle(name)
    }

    fn delete(&self, name: &Path) -> Result<(), DeleteError> {
        self.files.delete(name)
    }

    fn exists(&self, name: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(name)
    }

    fn open_write(&self, name: &Path) -> Result<WritePtr, OpenWriteError> {
        let file = File::create_new(self.folder.path().join(name))
            .map_err(|error| OpenWriteError::wrap_io_error(error, name.to_owned()))?;
        let folder = self.folder.clone();
        Ok(BufWriter::new(Box::new(SegmentFile { file, folder })))
    }

    fn atomic_read(&self, name: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.catalogue.atomic_read(name)
    }

    fn atomic_write(&self, name: &Path, bytes: &[u8]) -> io::Result<()> {
        self.catalogue.atomic_write(name, bytes)
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

/// Fails once the folder is closed, which is the only way to end a merge early.
struct SegmentFile {
    file: File,
    folder: Folder,
}

impl Write for SegmentFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.folder.is_closed() {
            return Err(io::Error::other("the index is closing"));
        }
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TerminatingWrite for SegmentFile {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        Ok(())
    }
}
