//! What an output's name stands for, and how that is replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// As many symbolic links in a row as Linux follows.
const MAX_LINKS: usize = 40;

pub enum Target {
    /// A regular file, which may not exist yet. Its path has no symbolic link.
    File(PathBuf),
    /// A pipe or a device, which is appended to.
    Stream(PathBuf),
}

/// Equal for two names of one regular file, whether it exists or not.
#[derive(PartialEq)]
pub enum Identity {
    #[cfg(unix)]
    Inode {
        device: u64,
        number: u64,
    },
    Path(PathBuf),
}

impl Identity {
    /// `None` for anything that is not and cannot become a regular file.
    pub fn of(path: &Path) -> Option<Self> {
        match fs::metadata(path) {
            Ok(found) if !found.is_file() => None,
            #[cfg(unix)]
            Ok(found) => {
                use std::os::unix::fs::MetadataExt;
                Some(Self::Inode { device: found.dev(), number: found.ino() })
            }
            _ => resolve(path).ok().map(Self::Path),
        }
    }
}

/// The absolute path of the file that writing to `path` would reach, even through a dangling link.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        let parts = path.parent().zip(path.file_name()).filter(|_| !names_folder);
        let (folder, name) = parts.ok_or(ErrorKind::IsADirectory)?;
        let folder = fs::canonicalize(folder)?;
        match fs::read_link(&path) {
            Ok(link) => path = folder.join(link),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// A new file beside `path` that holds `bytes`, with the permissions that `path` has or would get.
/// It is `None` if `path` exists in a folder that we may not add to.
fn write_beside(path: &Path, bytes: &[u8]) -> io::Result<Option<NamedTempFile>> {
    let folder = path.parent().expect("a resolved path has one");
    let old = fs::metadata(path).ok();
    let create = |new: &Path| File::create_new(new);
    let mut file = match tempfile::Builder::new().prefix(".ferroblas").make_in(folder, create) {
        Err(error)
            if old.is_some()
                && matches!(
                    error.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
                ) =>
        {
            return Ok(None);
        }
        made => made?,
    };
    if let Some(old) = old {
        // Some file systems have no permissions.
        let _ = file.as_file().set_permissions(old.permissions());
    }
    file.as_file_mut().write_all(bytes)?;
    // A network file system may report a full disk only here.
    file.as_file().sync_all()?;
    Ok(Some(file))
}

impl Target {
    pub fn of(path: &Path) -> io::Result<Self> {
        // /dev/stdout may lead to a regular file, which then holds other output too.
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|it| path.starts_with(it));
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(found) if is_descriptor || !found.is_file() => Ok(Self::Stream(path.into())),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => resolve(path).map(Self::File),
        }
    }

    /// Checks before a long run that its result can be written, and leaves the file system as it
    /// was. A stream is not tried, since opening a pipe would wait for its reader.
    pub fn check_writable(&self) -> io::Result<()> {
        let Self::File(path) = self else { return Ok(()) };
        if path.exists() {
            File::options().append(true).open(path)?;
        }
        // One byte takes a block, and so finds a disk that is full already.
        write_beside(path, b"\n").map(drop)
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Stream(path) => File::options().append(true).open(path)?.write_all(bytes),
            Self::File(path) => match write_beside(path, bytes)?.map(|new| new.persist(path)) {
                Some(Ok(_)) => Ok(()),
                // The folder is not ours to write in, or the file is a mount point, as in a
                // container.
                Some(Err(_)) | None => fs::write(path, bytes),
            },
        }
    }
}
