//! Reads the user's text files, whatever encoding and line endings they were saved with.

use anyhow::{Context, Result};
use ferroblas_host::counters::Profile;
use std::{io::Read, path::Path};

/// The size limit for a list of cases or a profile.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Reads a file, or standard input if `path` is `-`, and normalises the text with [`decode`].
pub fn read(path: &Path) -> Result<String> {
    read_up_to(path, MAX_FILE_BYTES)
}

/// Like [`read`], but refuses a file of more than `max_bytes`.
pub fn read_up_to(path: &Path, max_bytes: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let read = match path.as_os_str() == "-" {
        true => std::io::stdin().take(max_bytes + 1).read_to_end(&mut bytes),
        false => std::fs::File::open(path)
            .and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    anyhow::ensure!(
        bytes.len() as u64 <= max_bytes,
        "{}: it is over {} MiB",
        path.display(),
        max_bytes >> 20
    );
    Ok(decode(&bytes))
}

/// The saved profile in `text`, which was read from `path`.
pub fn parse_profile(path: &Path, text: &str) -> Result<Profile> {
    Profile::from_json(text).with_context(|| path.display().to_string())
}

/// Decodes UTF-8, or the UTF-16 that Windows shells write. It drops byte order marks and Ctrl-Z,
/// and normalises line endings and non-breaking spaces. Invalid bytes become U+FFFD, which is
/// harmless in a comment and a parse error elsewhere.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.replace(['\u{feff}', '\u{1a}'], "")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ")
}
