//! The files that a command writes when it ends.

use crate::status::{self, Outcome, Status, With};
use anyhow::{Context, Result, anyhow};
use std::fs;
use std::path::{Path, PathBuf};

pub type Render<T> = fn(&T) -> Result<String>;

/// The output files that were asked for, each with the function that renders its text.
pub struct Outputs<'a, T>(Vec<(&'a Path, Render<T>)>);

pub fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Checks before a long run that its result can be written, and leaves the file system as it was.
/// Pipes, devices and dangling symbolic links are not tried.
fn check_writable(path: &Path) -> Result<()> {
    let tried = match fs::metadata(path) {
        _ if is_stdout(path) => Ok(()),
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        Ok(_) => fs::File::options().append(true).open(path).map(drop),
        Err(_) if path.is_symlink() => Ok(()),
        Err(_) => fs::File::create_new(path).and_then(|_| fs::remove_file(path)),
    };
    tried.with_context(|| format!("cannot write {}", path.display()))
}

impl<'a, T> Outputs<'a, T> {
    /// Keeps the outputs that have a path, and checks that they are distinct and writable.
    pub fn new<const N: usize>(all: [(&'a Option<PathBuf>, Render<T>); N]) -> Outcome<Self> {
        let named: Vec<_> =
            all.into_iter().filter_map(|it| Some((it.0.as_deref()?, it.1))).collect();
        for (index, (path, _)) in named.iter().enumerate() {
            if named[..index].iter().any(|earlier| earlier.0 == *path) {
                return Err(anyhow!("two outputs go to {}", path.display())).with(Status::Usage);
            }
            check_writable(path).with(Status::Usage)?;
        }
        Ok(Self(named))
    }

    pub fn has_stdout(&self) -> bool {
        self.0.iter().any(|output| is_stdout(output.0))
    }

    /// Prints `table`, unless an output goes to standard output, and then calls [`Self::write`].
    pub fn write_with(&self, table: &str, result: &T) -> Outcome {
        let shown = if self.has_stdout() { Ok(()) } else { status::print(table) };
        self.write(result).and(shown)
    }

    /// Writes the outputs. If one fails, the rest are still written, and the first error is
    /// returned.
    pub fn write(&self, result: &T) -> Outcome {
        let write = |&(path, render): &(&Path, Render<T>)| {
            let text = render(result).with(Status::CouldNotRun)?;
            if is_stdout(path) {
                return status::print(text.trim_end());
            }
            let written = fs::write(path, text);
            written.with_context(|| format!("cannot write {}", path.display())).with(Status::Usage)
        };
        self.0.iter().map(write).fold(Ok(()), Result::and)
    }
}
