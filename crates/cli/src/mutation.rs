//! Seeded fuzzing for the readers of files. `PROPTEST_CASES` sets the length of a run.

use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest::{collection::vec, prelude::*, sample::Index};

/// Values at the edges of the readers' types, and their punctuation.
#[rustfmt::skip]
const ODD: &[&str] = &[
    "0", "1", "2", "-1", "-3", "0.5", "1e308", "1e-320", "nan", "inf", "0x10", "2147483647",
    "2147483648", "-2147483648", "4294967295", "281474976710656", "9223372036854775807",
    "-9223372036854775808", "18446744073709551615", "340282366920938463463374607431768211455",
    "", " ", "\n", "\t", "\\", "\\\n", "\"", "'", "#", "-", "--", "=", ":", ",", "[", "]", "{", "}",
    "&a ", "*a", "<<", "|", "---\n", "null", "true", "\0", "\u{1b}[2J", "é", "İ", "\u{1f600}",
];

/// Runs of letters and digits, and each other character alone.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let runs = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
    runs.map(|run| str::from_utf8(run).expect("samples are ASCII")).collect()
}

fn edited<'a>(sample: &'a str, words: &[&'a str], edits: &[(u8, Index, Index)]) -> String {
    let mut text = pieces(sample);
    for (kind, place, choice) in edits {
        let is_number = |at: &usize| text[*at].starts_with(|first: char| first.is_ascii_digit());
        let numbers: Vec<_> = (0..text.len()).filter(is_number).collect();
        let at = place.index(text.len());
        // Most changes of structure are refused at once, so numbers get half of the edits.
        match kind {
            0..4 if !numbers.is_empty() => text[*place.get(&numbers)] = *choice.get(&ODD[..20]),
            4 => text[at] = *choice.get(words),
            5 => text.insert(at, *choice.get(ODD)),
            6 => text[at..].iter_mut().take(choice.index(30)).for_each(|piece| *piece = ""),
            _ => text[at] = *choice.get(ODD),
        }
    }
    text.concat()
}

/// Gives `read` the samples with a few edits each. It says whether it accepted the text, and panics
/// at a fault. Some texts must be accepted, and some refused.
pub fn fuzz(samples: &[&str], read: impl Fn(&str) -> bool) {
    samples.iter().for_each(|sample| assert!(read(sample), "{sample}"));
    let words: Vec<_> = samples.iter().flat_map(|sample| pieces(sample)).collect();
    let edits = vec((0..8u8, any::<Index>(), any::<Index>()), 1..5);
    let texts = (any::<Index>(), edits)
        .prop_map(|(sample, edits)| edited(sample.get::<&str>(samples), &words, &edits));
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
