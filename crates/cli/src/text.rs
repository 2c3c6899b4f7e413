//! Reads the files that users name, however their editors and shells saved them.

use anyhow::{Context, Result};
use ferroblas_host::counters::Profile;
use std::{io::Read, path::Path};

/// No list of cases or profile is larger.
const MOST_BYTES: u64 = 64 << 20;

/// The text of a file, or for `-` of standard input, with plain line ends and spaces.
pub fn read(path: &Path) -> Result<String> {
    read_up_to(path, MOST_BYTES)
}

pub fn read_up_to(path: &Path, most: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let read = match path.as_os_str() == "-" {
        true => std::io::stdin().take(most + 1).read_to_end(&mut bytes),
        false => {
            std::fs::File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes))
        }
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    anyhow::ensure!(
        bytes.len() as u64 <= most,
        "{}: it is over {} MiB",
        path.display(),
        most >> 20
    );
    Ok(decode(&bytes))
}

/// The saved profile in `text`, which was read from `path`.
pub fn parse_profile(path: &Path, text: &str) -> Result<Profile> {
    Profile::from_json(text).with_context(|| path.display().to_string())
}

/// UTF-8, or the UTF-16 that Windows shells write. Stray bytes matter only outside comments, where
/// they fail to parse.
fn decode(bytes: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.replace(['\u{feff}', '\u{1a}'], "")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ")
}
