//! Parses one line of flags into a case.
//!
//! clap takes about a millisecond for a line, and a log may have a million. So the usual spellings
//! of valid flags are read here, from clap's own list of them. Any other line goes to clap, which
//! either knows the spelling or words the error.

use super::case::Case;
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Arg, Command, CommandFactory, Parser};
use std::collections::HashMap;
use std::sync::LazyLock;

/// No real line has a tenth as many, and clap would take seconds for very many more.
const MAX_WORDS: usize = 2000;

#[derive(Parser)]
#[command(no_binary_name = true, allow_negative_numbers = true, args_override_self = true)]
#[command(disable_help_flag = true)]
struct Line {
    #[command(flatten)]
    case: Case,
}

static COMMAND: LazyLock<Command> = LazyLock::new(|| {
    let mut command = Line::command();
    command.build();
    command
});

/// A flag, as far as the quick parser needs to know it.
#[derive(Clone, Copy)]
struct Flag {
    id: &'static str,
    takes_value: bool,
    needs_value: bool,
}

/// Every flag, under each of its spellings.
static FLAGS: LazyLock<HashMap<String, Flag>> = LazyLock::new(|| {
    let spellings = |argument: &'static Arg| {
        let count = argument.get_num_args().expect("the command is built");
        let id = argument.get_id().as_str();
        let flag =
            Flag { id, takes_value: count.takes_values(), needs_value: count.min_values() > 0 };
        let aliases = argument.get_all_aliases().unwrap_or_default();
        let longs = argument.get_long().into_iter().chain(aliases).map(|name| format!("--{name}"));
        let short = argument.get_short().map(|letter| format!("-{letter}"));
        longs.chain(short).map(move |spelling| (spelling, flag))
    };
    COMMAND.get_arguments().flat_map(spellings).collect()
});

static DEFAULT_CASE: LazyLock<Case> =
    LazyLock::new(|| parse_with_clap(&[]).expect("no flag is required"));

fn parse_with_clap(words: &[&str]) -> Result<Case> {
    ensure!(words.len() <= MAX_WORDS, "the line has over {MAX_WORDS} words");
    let Line { case } = Line::try_parse_from(words).map_err(|error| {
        let message = error.render().to_string();
        anyhow!("{}", message.lines().next().unwrap_or_default().trim_start_matches("error: "))
    })?;
    Ok(case)
}

/// Splits `--name=value`, `-n=value` and `-nvalue`.
fn split_attached_value(word: &str) -> Option<(&str, &str)> {
    if word.starts_with("--") {
        return word.split_once('=');
    }
    let (name, value) = word.split_at_checked(2)?;
    Some((name, value.strip_prefix('=').unwrap_or(value)))
}

/// `None` if a word is unknown or unusual, or a value is invalid.
fn parse_quickly(words: &[&str]) -> Option<Case> {
    let is_value = |word: &&str| {
        word.strip_prefix('-').is_none_or(|rest| {
            rest.starts_with(|it: char| it.is_ascii_digit()) && rest.parse::<u64>().is_ok()
        })
    };
    let mut case = DEFAULT_CASE.clone();
    let mut words = words.iter().copied().peekable();
    while let Some(word) = words.next() {
        let (flag, value) = match FLAGS.get(word) {
            // These take any word, such as `-1e-3` or `-nan`.
            Some(flag) if ["alpha", "alphai", "beta", "betai"].contains(&flag.id) => {
                (flag, words.next()?)
            }
            Some(flag) if flag.needs_value => (flag, words.next_if(is_value)?),
            Some(flag) => {
                (flag, words.next_if(|it| flag.takes_value && is_value(it)).unwrap_or("1"))
            }
            None => {
                let (name, value) = split_attached_value(word)?;
                (FLAGS.get(name).filter(|flag| flag.takes_value)?, value)
            }
        };
        case.set(flag.id, value)?;
    }
    let is_sweep = case.start.is_some();
    (case.end.is_some() == is_sweep && (is_sweep || case.step.is_none())).then_some(case)
}

/// The case on a line, or `None` if it is blank.
pub fn parse(line: &str) -> Result<Option<Case>> {
    let quoted_words;
    let mut words: Vec<&str> = if line.contains(['"', '\'', '\\', '#']) {
        quoted_words = shlex::split(line).context("a quotation mark is not closed")?;
        quoted_words.iter().map(String::as_str).collect()
    } else {
        line.split_ascii_whitespace().collect()
    };
    if words.is_empty() {
        return Ok(None);
    }
    // What precedes the flags is a program's name. In its log of rot, rocBLAS omits the space after
    // it.
    let is_glued = |word: &str| !word.starts_with('-') && word.ends_with("-bench-f");
    let first_flag = words.iter().position(|word| word.starts_with('-') || is_glued(word));
    let first_flag = first_flag.unwrap_or(words.len());
    let is_hipblaslt = words[..first_flag].iter().any(|word| word.ends_with("hipblaslt-bench"));
    let defaults: &[_] = if is_hipblaslt { &["-f", "matmul", "-r", "f16_r"] } else { &[] };
    if words.get(first_flag).is_some_and(|word| is_glued(word)) {
        words[first_flag] = "-f";
    }
    words.splice(..first_flag, defaults.iter().copied());
    let case = parse_quickly(&words).map_or_else(|| parse_with_clap(&words), Ok)?;
    ensure!(case.function.is_some(), "the line names no routine with -f");
    Ok(Some(case))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the quick parser takes the words. If so, clap must make the same of them.
    fn agrees(words: &[&str]) -> bool {
        let Some(quick) = parse_quickly(words) else { return false };
        let slow = parse_with_clap(words).unwrap_or_else(|error| panic!("{words:?}: {error}"));
        assert_eq!(format!("{quick:?}"), format!("{slow:?}"), "{words:?}");
        true
    }

    #[test]
    fn the_quick_parser_knows_every_flag_and_agrees_with_clap() {
        let values = ["1", "0", "-2", "3000000000", "0.5", "T", "u", "R", "host", "HPL", ""];
        for spelling in FLAGS.keys() {
            let sweep = ["--start", "2", "--end", "4"];
            let mut is_known = agrees(&[spelling, "-m", "3"]) | agrees(&[spelling]);
            for value in values {
                is_known |= agrees(&[&sweep[..], &[spelling, value]].concat());
            }
            assert!(is_known, "{spelling}");
            agrees(&[&format!("{spelling}=1")]);
            agrees(&[&format!("{spelling}1")]);
        }
    }
}
