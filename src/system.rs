//! The few things that differ between operating systems.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::error::{Error, Result};

pub use platform::{
    change_marks, detach, end_group, has_several_names, identity, is_root, lead_group, leave_session, lower_priority,
    mode_of, set_mode,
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

/// Where [`replace_file`] writes first. A crash can leave it behind.
pub fn aside_of(path: &Path) -> std::path::PathBuf {
    path.with_file_name(".callweave-aside")
}

/// Writes aside and renames, so that the file is whole at every moment. It keeps its mode and owner, and a new one
/// gets `mode`. Two writers must not work in one folder at once.
pub fn replace_file(path: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    let (aside, old) = (aside_of(path), path.metadata().ok());
    let write = || {
        let _ = std::fs::remove_file(&aside);
        let mut file = File::create_new(&aside)?;
        if let Some(old) = &old {
            platform::take_owner(&file, old);
            file.set_permissions(old.permissions())?;
        } else if let Some(mode) = mode {
            set_mode(&aside, mode)?;
        }
        file.write_all(bytes)?;
        // Python takes a file with the same size and second for unchanged, and would run its old bytecode.
        let next_second = old.as_ref().and_then(|old| old.modified().ok()).map(|time| time + Duration::from_secs(1));
        if let Some(time) = next_second.filter(|&time| time > SystemTime::now()) {
            file.set_modified(time)?;
        }
        file.sync_all()?;
        drop(file);
        std::fs::rename(&aside, path)
    };
    write().inspect_err(|_| drop(std::fs::remove_file(&aside))).map_err(Error::at(path))?;
    // Not every system can sync a folder.
    let _ = path.parent().map(|folder| File::open(folder)?.sync_all());
    Ok(())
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

    pub fn mode_of(metadata: &Metadata) -> Option<u32> {
        Some(metadata.mode() & 0o777)
    }

    /// Only root can give a file away, and only root needs to.
    pub fn take_owner(file: &std::fs::File, of: &Metadata) {
        let _ = std::os::unix::fs::fchown(file, Some(of.uid()), Some(of.gid()));
    }

    /// So that [`end_group`] reaches all that the command starts.
    pub fn lead_group(command: &mut std::process::Command) {
        std::os::unix::process::CommandExt::process_group(command, 0);
    }

    pub fn end_group(leader: u32) {
        let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(leader as i32), nix::sys::signal::Signal::SIGKILL);
    }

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

    pub fn mode_of(_metadata: &Metadata) -> Option<u32> {
        None
    }

    pub fn take_owner(_file: &std::fs::File, _of: &Metadata) {}

    pub fn lead_group(_command: &mut std::process::Command) {}

    pub fn end_group(leader: u32) {
        let _ = std::process::Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
    }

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
