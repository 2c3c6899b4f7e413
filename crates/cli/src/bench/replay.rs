//! Reads files of cases: one line of flags each, as rocBLAS logs them and shell scripts hold them.

use super::case::Case;
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Parser, ValueEnum};
use std::{io::Read, path::Path};

#[derive(Clone, Copy, ValueEnum)]
pub enum Suite {
    /// A short tour
    Quick,
    /// Large Level 3 calls
    Large,
    /// Small and skinny Level 3 calls
    Small,
    /// Levels 1 and 2
    Vector,
}

impl Suite {
    pub fn cases(self) -> Vec<Case> {
        let text = match self {
            Self::Quick => include_str!("../../suites/quick.txt"),
            Self::Large => include_str!("../../suites/large.txt"),
            Self::Small => include_str!("../../suites/small.txt"),
            Self::Vector => include_str!("../../suites/vector.txt"),
        };
        parse("suite", text).expect("the built-in suites are tested")
    }
}

#[derive(Parser)]
#[command(no_binary_name = true, allow_negative_numbers = true, args_override_self = true)]
#[command(disable_help_flag = true)]
struct Line {
    #[command(flatten)]
    case: Case,
}

pub fn read(path: &Path) -> Result<Vec<Case>> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    let read = match name.as_str() {
        "-" => std::io::stdin().read_to_end(&mut bytes),
        _ => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("cannot read {name}"))?;
    parse(&name, &decode(&bytes))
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

fn parse(name: &str, text: &str) -> Result<Vec<Case>> {
    let (mut cases, mut lines) = (Vec::new(), text.lines().map(str::trim).zip(1..));
    while let Some((line, number)) = lines.next() {
        let mut line = line.to_owned();
        while !line.starts_with('#') && line.ends_with('\\') {
            line.pop();
            line = format!("{line} {}", lines.next().map_or("", |(next, _)| next));
        }
        if let Some(case) = parse_line(&line).with_context(|| format!("{name}:{number}"))? {
            cases.push(Case { origin: format!("{name}:{number}: "), ..case });
        }
    }
    Ok(cases)
}

fn parse_line(line: &str) -> Result<Option<Case>> {
    let words = shlex::split(line).context("a quotation mark is not closed")?;
    if words.is_empty() {
        return Ok(None);
    }
    // What precedes the flags is a program's name.
    let flags = words.iter().skip_while(|word| !word.starts_with('-'));
    let Line { case } = Line::try_parse_from(flags).map_err(|error| {
        let message = error.render().to_string();
        anyhow!("{}", message.lines().next().unwrap_or_default().trim_start_matches("error: "))
    })?;
    ensure!(case.function.is_some(), "the line names no routine with -f");
    Ok(Some(case))
}
