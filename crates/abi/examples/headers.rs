//! Writes `cblas.h` and `blas.h` into the folder that is its argument.

use ferroblas_abi::internal::header;
use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).unwrap_or_else(|| ".".into()));
    fs::write(folder.join("cblas.h"), header(true))?;
    fs::write(folder.join("blas.h"), header(false))
}
