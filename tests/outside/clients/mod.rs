//! Each way in that docs/drop-in.md gives, on the real client, which must be seen to reach our
//! code.

mod c;
mod languages;
mod other_blas;
mod rust;
mod wheel;

use crate::{routines_called, source};
use std::path::PathBuf;
use xshell::Shell;

/// A file in this folder.
fn client(name: &str) -> PathBuf {
    source("clients").join(name)
}

/// Has the shell's programs save their profiles, for [`assert_called`].
fn count_calls(shell: &Shell) {
    shell.remove_path("calls").unwrap();
    shell.set_var("FERROBLAS_PROFILE", shell.create_dir("calls").unwrap());
}

#[track_caller]
fn assert_called(shell: &Shell, names: &str) {
    let called = routines_called(shell);
    assert!(names.split(' ').all(|name| called.contains(name)), "{names}, but only {called:?}");
}
