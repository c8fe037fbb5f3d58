//! The few things that differ between operating systems.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

use crate::error::{Error, Result};

pub use platform::{
    change_marks, detach, has_several_names, identity, is_root, leave_session, lower_priority, set_mode,
};

/// Opens a file that exists only to be locked. The lock ends when the file is dropped or its process dies.
pub fn lock_file(path: &Path) -> Result<File> {
    File::options().create(true).truncate(false).write(true).open(path).map_err(Error::at(path))
}

/// Waits for the lock on `path`.
pub fn locked(path: &Path) -> Result<File> {
    let file = lock_file(path)?;
    file.lock().map_err(Error::at(path))?;
    Ok(file)
}

/// Writes aside and renames, so that the file is whole at every moment. It keeps its mode.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut builder = tempfile::Builder::new();
        let mut aside = builder
            .prefix(".callweave-")
            .make_in(path.parent().unwrap_or(Path::new(".")), |aside| File::create_new(aside))?;
        if let Ok(metadata) = path.metadata() {
            aside.as_file().set_permissions(metadata.permissions())?;
        }
        io::Write::write_all(&mut aside, bytes)?;
        aside.as_file().sync_all()?;
        aside.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(Error::at(path))
}

/// Must come before the first HTTP client is built.
pub fn choose_tls_provider() {
    // It fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but sqlx uses it too and it builds fastest")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::{Metadata, Path, io};

    pub fn is_root() -> bool {
        nix::unistd::geteuid().is_root()
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode))
    }

    /// What shows a change that kept a file's size and time, as `cp -p` and `mv` do.
    pub fn change_marks(metadata: &Metadata) -> [i64; 3] {
        [metadata.ctime(), metadata.ctime_nsec(), metadata.ino() as i64]
    }

    /// The device, and the file's number on it.
    pub fn identity(metadata: &Metadata) -> [i64; 2] {
        [metadata.dev() as i64, metadata.ino() as i64]
    }

    pub fn has_several_names(metadata: &Metadata) -> bool {
        metadata.nlink() > 1
    }

    /// The child detaches itself, with [`leave_session`].
    pub fn detach(_command: &mut std::process::Command) {}

    /// Puts this process out of reach of the signals that end its parent's group.
    pub fn leave_session() {
        // It fails only for a process that leads a group already.
        let _ = nix::unistd::setsid();
    }

    /// Lets all other work go first.
    pub fn lower_priority() {
        // SAFETY: it takes a number, and touches no memory.
        unsafe { nix::libc::nice(19) };
    }
}

#[cfg(windows)]
mod platform {
    use std::os::windows::process::CommandExt;

    use super::{Metadata, Path, io};

    pub fn is_root() -> bool {
        false
    }

    /// The user's application data folder is private already.
    pub fn set_mode(_path: &Path, _mode: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn change_marks(_metadata: &Metadata) -> [i64; 3] {
        [0; 3]
    }

    /// Only a watch needs these two, and there is none here.
    pub fn identity(_metadata: &Metadata) -> [i64; 2] {
        [0; 2]
    }

    pub fn has_several_names(_metadata: &Metadata) -> bool {
        false
    }

    pub fn detach(command: &mut std::process::Command) {
        const DETACHED_PROCESS: u32 = 0x8;
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
    }

    /// The parent has done it, with [`detach`].
    pub fn leave_session() {}

    pub fn lower_priority() {}
}

/// 256 bits that no one can guess.
pub fn random_hex() -> Result<String> {
    let mut bytes = [0u8; 32];
    getrandom::fill(&mut bytes).map_err(|error| Error::Internal(format!("no random numbers: {error}")))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
