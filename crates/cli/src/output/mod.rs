//! The files that a command writes when it ends. None may be an input or another output.

mod target;

use crate::status::{self, Outcome, Status, With};
use anyhow::{Context, Result, anyhow};
use std::path::{Path, PathBuf};
use target::{Identity, Target};

pub type Render<T> = fn(&T) -> Result<String>;

/// The output files that were asked for, each with the function that renders its text.
pub struct Outputs<T>(Vec<(PathBuf, Render<T>)>);

pub fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether writing to `path` makes or replaces a file, and does not feed a pipe or a device.
pub fn is_file(path: &Path) -> bool {
    !is_stdout(path) && matches!(Target::of(path), Ok(Target::File(_)))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

impl<T> Outputs<T> {
    /// Keeps the outputs that have a path, and checks that they are distinct and writable.
    pub fn new<const N: usize>(all: [(&Option<PathBuf>, Render<T>); N]) -> Outcome<Self> {
        let named: Vec<_> = all.into_iter().filter_map(|it| Some((it.0.clone()?, it.1))).collect();
        for (index, (path, _)) in named.iter().enumerate() {
            let identity = Identity::of(path).filter(|_| !is_stdout(path));
            let is_same = |other: &Path| {
                other == path || (identity.is_some() && Identity::of(other) == identity)
            };
            if named[..index].iter().any(|earlier| is_same(&earlier.0)) {
                return Err(anyhow!("two outputs go to {}", path.display())).with(Status::Usage);
            } else if !is_stdout(path) {
                let checked = Target::of(path).and_then(|target| target.check_writable());
                checked.with_context(|| cannot_write(path)).with(Status::Usage)?;
            }
        }
        Ok(Self(named))
    }

    /// Refuses an output that would replace one of `inputs`, unless it is the output `except`. An
    /// input may be `-`, for standard input.
    pub fn protect(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        except: Option<&Path>,
    ) -> Outcome {
        let paths = self.0.iter().map(|output| output.0.as_path());
        let outputs: Vec<_> = paths
            .filter(|&path| !is_stdout(path) && Some(path) != except)
            .filter_map(|path| Some((path, Identity::of(path)?)))
            .collect();
        for input in inputs {
            let input = input.as_ref();
            let identity =
                Identity::of(if is_stdout(input) { "/dev/stdin".as_ref() } else { input });
            if let Some((path, _)) = outputs.iter().find(|it| Some(&it.1) == identity.as_ref()) {
                let error = anyhow!("{} is an input, and would be overwritten", path.display());
                return Err(error).with(Status::Usage);
            }
        }
        Ok(())
    }

    pub fn has_stdout(&self) -> bool {
        self.0.iter().any(|output| is_stdout(&output.0))
    }

    /// Prints `table`, unless an output goes to standard output, and then calls [`Self::write`].
    pub fn write_with(&self, table: &str, result: &T) -> Outcome {
        let shown = if self.has_stdout() { Ok(()) } else { status::print(table) };
        self.write(result).and(shown)
    }

    /// Writes the outputs. If one fails, the rest are still written, and the first error is
    /// returned.
    pub fn write(&self, result: &T) -> Outcome {
        let write = |(path, render): &(PathBuf, Render<T>)| {
            let text = render(result).with(Status::CouldNotRun)?;
            if is_stdout(path) {
                return status::print(text.trim_end());
            }
            let written = Target::of(path).and_then(|target| target.write(text.as_bytes()));
            written.with_context(|| cannot_write(path)).with(Status::Usage)
        };
        self.0.iter().map(write).fold(Ok(()), Result::and)
    }
}
