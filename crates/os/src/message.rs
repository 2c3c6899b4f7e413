//! Messages on standard error.

use std::fmt::Arguments;
use std::io::{Cursor, Write};

/// The longest line that [`print_error`] prints whole.
const MAX_LINE_BYTES: usize = 255;

/// Prints a short line on standard error. It allocates nothing, and makes one `write`, so that the
/// lines of several threads or MPI ranks do not mix.
pub fn print_error(text: Arguments) {
    let mut line = [b'\n'; MAX_LINE_BYTES + 1];
    let mut cursor = Cursor::new(&mut line[..MAX_LINE_BYTES]);
    // The one possible error is that the text was cut short.
    let _ = cursor.write_fmt(text);
    let len = cursor.position() as usize + 1;

    // std's `Stderr` uses thread-local storage, which a library loaded by `dlopen` must allocate.
    #[cfg(unix)]
    // SAFETY: `line` has `len` bytes, which `write` only reads.
    let _ = unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), len) };
    #[cfg(not(unix))]
    let _ = std::io::stderr().write_all(&line[..len]);
}
