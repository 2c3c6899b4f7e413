//! A seeded mutation fuzzer for the file parsers. `PROPTEST_CASES` sets the number of cases.

use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest::{collection::vec, prelude::*, sample::Index};

/// Boundary values of the parsers' types, followed by their punctuation and other awkward text.
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "0", "1", "2", "-1", "-3", "0.5", "1e308", "1e-320", "nan", "inf", "0x10", "2147483647",
    "2147483648", "-2147483648", "4294967295", "281474976710656", "9223372036854775807",
    "-9223372036854775808", "18446744073709551615", "340282366920938463463374607431768211455",
    "", " ", "\n", "\t", "\\", "\\\n", "\"", "'", "#", "-", "--", "=", ":", ",", "[", "]", "{", "}",
    "&a ", "*a", "<<", "|", "---\n", "null", "true", "\0", "\u{1b}[2J", "é", "İ", "\u{1f600}",
];

/// The first entries of `TOKENS` are numbers.
const NUMERIC_TOKENS: usize = 20;

/// Splits `text` into runs of letters, digits and underscores, and single other characters.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let runs = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
    runs.map(|run| str::from_utf8(run).expect("samples are ASCII")).collect()
}

/// Applies `edits` to `sample`. Each edit is a kind from 0 to 7, a position, and a choice of
/// replacement.
fn mutate<'a>(sample: &'a str, words: &[&'a str], edits: &[(u8, Index, Index)]) -> String {
    let mut text = pieces(sample);
    for (kind, place, choice) in edits {
        let is_number = |at: &usize| text[*at].starts_with(|first: char| first.is_ascii_digit());
        let numbers: Vec<_> = (0..text.len()).filter(is_number).collect();
        let at = place.index(text.len());
        // Most changes to the structure are refused at once, so half of the edits change a number.
        match kind {
            0..4 if !numbers.is_empty() => {
                text[*place.get(&numbers)] = *choice.get(&TOKENS[..NUMERIC_TOKENS])
            }
            4 => text[at] = *choice.get(words),
            5 => text.insert(at, *choice.get(TOKENS)),
            6 => text[at..].iter_mut().take(choice.index(30)).for_each(|piece| *piece = ""),
            _ => text[at] = *choice.get(TOKENS),
        }
    }
    text.concat()
}

/// Calls `read` on many mutations of `samples`. `read` returns whether it accepted the text, and
/// panics if it finds a bug. It must accept some mutations and refuse others.
pub fn fuzz(samples: &[&str], read: impl Fn(&str) -> bool) {
    samples.iter().for_each(|sample| assert!(read(sample), "{sample}"));
    let words: Vec<_> = samples.iter().flat_map(|sample| pieces(sample)).collect();
    let edits = vec((0..8u8, any::<Index>(), any::<Index>()), 1..5);
    let texts = (any::<Index>(), edits)
        .prop_map(|(sample, edits)| mutate(sample.get::<&str>(samples), &words, &edits));
    let cases = std::env::var("PROPTEST_CASES").map_or(3000, |count| count.parse().unwrap());
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let seen = [false; 2].map(std::cell::Cell::new);
    let result = TestRunner::new(config).run(&texts, |text| {
        seen[usize::from(read(&text))].set(true);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(seen.iter().all(|seen| seen.get()));
}
