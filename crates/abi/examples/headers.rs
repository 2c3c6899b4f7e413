//! Writes the C headers into the folder that is its argument.

use ferroblas_abi::internal::headers;
use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).unwrap_or_else(|| ".".into()));
    headers().iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}
