//! Keeps each project's ledger in a file. It is a cache: without it, the next edit links the whole project.

use std::fs;
use std::path::PathBuf;

use xxhash_rust::xxh3::Xxh3;

use super::{Engine, INDEX_VERSION};
use crate::error::{Error, Result};
use crate::graph::Ledger;
use crate::model::stored::FileRecord;
use crate::store::Project;

pub struct LedgerFile {
    path: PathBuf,
}

impl Engine {
    pub(super) fn ledger_file(&self, project: &Project) -> Result<LedgerFile> {
        Ok(LedgerFile { path: self.cache_path("ledgers", project)? })
    }
}

impl LedgerFile {
    /// `None` unless it is whole, and was made from exactly these files by this build.
    pub fn read(&self, files: &[FileRecord]) -> Option<Ledger> {
        let bytes = fs::read(&self.path).ok()?;
        let (stated, ledger) = bytes.split_first_chunk()?;
        (*stated == seal(files, ledger)).then(|| postcard::from_bytes(ledger).ok())?
    }

    pub fn write(&self, files: &[FileRecord], ledger: &Ledger) {
        let ledger = postcard::to_stdvec(ledger).unwrap_or_default();
        if let Err(error) = fs::write(&self.path, [&seal(files, &ledger)[..], &ledger].concat()) {
            tracing::warn!("{} cannot be written, so edits will take longer: {error}", self.path.display());
        }
    }

    pub fn discard(&self) -> Result<()> {
        if self.path.exists() { fs::remove_file(&self.path).map_err(Error::at(&self.path)) } else { Ok(()) }
    }
}

fn seal(files: &[FileRecord], ledger: &[u8]) -> [u8; 16] {
    let mut digest = Xxh3::new();
    digest.update(INDEX_VERSION.as_bytes());
    for (path, content) in files.iter().filter_map(|file| Some((&file.path, file.content.as_ref()?))) {
        digest.update(path.as_bytes());
        digest.update(content);
    }
    digest.update(ledger);
    digest.digest128().to_le_bytes()
}
