//! The files that a command writes when it ends.

use crate::status::{self, Outcome, Status, With};
use anyhow::{Context, Result, anyhow};
use std::fs;
use std::path::{Path, PathBuf};

pub type Render<T> = fn(&T) -> Result<String>;

/// The outputs that were asked for, each with the way to make its text.
pub struct Outputs<'a, T>(Vec<(&'a Path, Render<T>)>);

pub fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Finds out before a long run that its result could not be kept, and changes nothing.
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
    /// Checks that all can be written.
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

    /// The same as [`write`](Self::write), after printing `table` unless an output takes its place.
    pub fn write_with(&self, table: &str, result: &T) -> Outcome {
        let shown = if self.has_stdout() { Ok(()) } else { status::print(table) };
        self.write(result).and(shown)
    }

    /// Writes every output that can be written.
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
