//! The index's files. `manifest` names the segments, and a commit replaces it by a rename. The rest
//! have a random UUID for a name, and never change. Files with other names are left alone.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use tantivy::index::SegmentId;

use super::fault::{Fault, Outcome};
use super::schema::LAYOUT_VERSION;

const MANIFEST: &str = "manifest";
const NEXT_MANIFEST: &str = "manifest.next";
const SEGMENT_EXTENSIONS: [&str; 6] = ["term", "idx", "pos", "fast", "fieldnorm", "store"];
const BITMAP_EXTENSION: &str = "alive";
const READ_BYTES: usize = 64 << 10;

/// Its file has three lines: the versions, this as JSON, and the CRC-32 of the JSON.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub id: u64,
    pub messages: Vec<SegmentRecord>,
    pub checkpoints: Vec<SegmentRecord>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SegmentRecord {
    pub id: SegmentId,
    /// Including those that have been removed.
    pub documents: u32,
    /// The CRC-32 of its files, end to end.
    pub checksum: u32,
    /// Absent while no document has been removed.
    pub alive: Option<BitmapRecord>,
}

/// A file with one bit for each document of a segment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BitmapRecord {
    id: SegmentId,
    checksum: u32,
}

#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    versions: String,
    is_closed: Arc<AtomicBool>,
}

impl Folder {
    pub fn new(path: &[u8], terms_version: i32) -> Self {
        Self {
            path: OsStr::from_bytes(path).into(),
            versions: format!("layout {LAYOUT_VERSION}, terms {terms_version}"),
            is_closed: Arc::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub fn may_hold_index(&self) -> bool {
        self.path.join(MANIFEST).try_exists().unwrap_or(true)
            || !matches!(self.files_except(&HashSet::new()).as_deref(), Ok([]))
    }

    /// Gives nothing if no index was ever created.
    pub fn read_manifest(&self) -> Outcome<Option<Manifest>> {
        if !self.may_hold_index() {
            return Ok(None);
        }

        let bytes = fs::read(self.path.join(MANIFEST))?;
        let text = String::from_utf8_lossy(&bytes);
        let json = text.lines().nth(1).unwrap_or_default();
        match serde_json::from_str(json) {
            Ok(manifest) if text == self.frame(json) => Ok(Some(manifest)),
            _ => Err(Fault::Damaged(format!(
                "its manifest is not an intact one of {}",
                self.versions
            ))),
        }
    }

    /// A failure leaves the old manifest in place. The new one is durable after a `sync`.
    pub fn write_manifest(&self, manifest: &Manifest) -> io::Result<()> {
        let text = self.frame(&serde_json::to_string(manifest)?);
        write_durably(&self.path.join(NEXT_MANIFEST), text.as_bytes())?;
        self.sync()?;
        fs::rename(self.path.join(NEXT_MANIFEST), self.path.join(MANIFEST))
    }

    pub fn sync(&self) -> io::Result<()> {
        File::open(&self.path)?.sync_all()
    }

    /// Makes the files of a new segment durable.
    pub fn seal_segment(&self, id: SegmentId, documents: u32) -> io::Result<SegmentRecord> {
        for path in self.segment_files(id) {
            File::open(path)?.sync_data()?;
        }
        Ok(SegmentRecord {
            id,
            documents,
            checksum: self.segment_checksum(id)?,
            alive: None,
        })
    }

    pub fn verify_segment(&self, record: &SegmentRecord) -> Outcome<()> {
        verify(
            record.id,
            self.segment_checksum(record.id)?,
            record.checksum,
        )
    }

    pub fn write_bitmap(&self, bytes: &[u8]) -> io::Result<BitmapRecord> {
        let id = SegmentId::generate_random();
        write_durably(&self.bitmap_file(id), bytes)?;
        Ok(BitmapRecord {
            id,
            checksum: crc32fast::hash(bytes),
        })
    }

    pub fn read_bitmap(&self, record: &BitmapRecord) -> Outcome<Vec<u8>> {
        let bytes = fs::read(self.bitmap_file(record.id))?;
        verify(record.id, crc32fast::hash(&bytes), record.checksum)?;
        Ok(bytes)
    }

    /// This includes the files of any segment that is being written.
    pub fn unused_files(&self, manifest: &Manifest) -> io::Result<Vec<PathBuf>> {
        let segments = manifest.messages.iter().chain(&manifest.checkpoints);
        let used = segments.flat_map(|record| [Some(record.id), record.alive.map(|map| map.id)]);
        self.files_except(&used.flatten().collect())
    }

    /// Removes files that an earlier manifest may have named, so it first syncs the present one.
    pub fn remove(&self, files: &[PathBuf]) -> io::Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        self.sync()?;
        files.iter().try_for_each(fs::remove_file)?;
        self.sync()
    }

    pub fn remove_index(&self) -> io::Result<()> {
        match fs::remove_file(self.path.join(MANIFEST)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => self.remove(&self.files_except(&HashSet::new())?),
        }
    }

    fn frame(&self, json: &str) -> String {
        let checksum = crc32fast::hash(json.as_bytes());
        format!("{}\n{json}\n{checksum:08x}\n", self.versions)
    }

    fn bitmap_file(&self, id: SegmentId) -> PathBuf {
        let stem = self.path.join(id.uuid_string());
        stem.with_extension(BITMAP_EXTENSION)
    }

    fn segment_files(&self, id: SegmentId) -> [PathBuf; SEGMENT_EXTENSIONS.len()] {
        let stem = self.path.join(id.uuid_string());
        SEGMENT_EXTENSIONS.map(|extension| stem.with_extension(extension))
    }

    /// Reads the files instead of mapping them, so that a bad sector is an error and not a signal.
    fn segment_checksum(&self, id: SegmentId) -> io::Result<u32> {
        let mut checksum = crc32fast::Hasher::new();
        for path in self.segment_files(id) {
            let mut file = BufReader::with_capacity(READ_BYTES, File::open(path)?);
            while !file.fill_buf()?.is_empty() {
                checksum.update(file.buffer());
                file.consume(file.buffer().len());
            }
        }
        Ok(checksum.finalize())
    }

    fn files_except(&self, used: &HashSet<SegmentId>) -> io::Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };

        let mut files = Vec::new();
        for entry in entries {
            let path = entry?.path();
            if id_in_name(&path).is_some_and(|id| !used.contains(&id)) {
                files.push(path);
            }
        }
        Ok(files)
    }
}

/// Gives nothing unless the index could have written the file.
fn id_in_name(path: &Path) -> Option<SegmentId> {
    let stem = path.file_stem()?.to_str()?;
    let extension = path.extension()?.to_str()?;
    let id = SegmentId::from_uuid_string(stem).ok()?;

    let is_known = extension == BITMAP_EXTENSION || SEGMENT_EXTENSIONS.contains(&extension);
    (is_known && id.uuid_string() == stem).then_some(id)
}

fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_data()
}

fn verify(id: SegmentId, found: u32, expected: u32) -> Outcome<()> {
    if found != expected {
        let name = id.uuid_string();
        return Err(Fault::Damaged(format!("{name}.* has the wrong checksum")));
    }
    Ok(())
}
