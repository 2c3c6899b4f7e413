//! Reads files of cases: one line of flags each, as rocBLAS logs them and shell scripts hold them.

use super::case::Case;
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Parser, ValueEnum};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Suite {
    /// A short tour
    Quick,
    /// Large Level 3 calls
    Large,
    /// Small and skinny Level 3 calls
    Small,
    /// Levels 1 and 2
    Vector,
    /// Large calls and batches, for a GPU
    Gpu,
    /// Random cases from the whole BLAS, or with a GPU from what GPUs are used for
    Census,
}

impl Suite {
    /// The cases of a fixed list. The census has none.
    pub fn cases(self) -> Vec<Case> {
        let text = match self {
            Self::Census => "",
            Self::Quick => include_str!("../../suites/quick.txt"),
            Self::Large => include_str!("../../suites/large.txt"),
            Self::Small => include_str!("../../suites/small.txt"),
            Self::Gpu => include_str!("../../suites/gpu.txt"),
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

/// Reads lines of flags, or a profile, of which up to `shapes` shapes are kept exactly.
pub fn read(path: &Path, shapes: usize) -> Result<Vec<Case>> {
    let (name, text) = (path.display().to_string(), crate::text::read(path)?);
    ensure!(!text.starts_with("name,device,"), "{name}: a profile replays from JSON, not CSV");
    if !text.trim_start().starts_with(['{', '[']) {
        return parse(&name, &text);
    }
    let lines = super::workload::lines(&crate::text::parse_profile(path, &text)?, shapes);
    let case = |line: &str| {
        let origin = format!("{name}: {line}: ");
        let case = parse_line(line).with_context(|| format!("{name}: {line}"));
        case.map(|case| case.map(|case| Case { origin, ..case })).transpose()
    };
    lines.lines().filter_map(case).collect()
}

pub fn parse(name: &str, text: &str) -> Result<Vec<Case>> {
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

/// The case on a line, or `None` if it is blank.
pub fn parse_line(line: &str) -> Result<Option<Case>> {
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
