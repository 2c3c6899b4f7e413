//! Finds the keys that a slip of the hand would silently take out of a test: misspelt ones,
//! misplaced ones and repeated ones. Errors and warnings begin with their line number.

use super::gst;
use super::keys::{Keys, sanitise};
use super::yaml::{Node, Value};
use anyhow::{Result, bail, ensure};
use std::{collections::HashMap, sync::LazyLock};

/// The keys without which a test would be shorter, easier, another one, or on other cards.
const DECISIVE_KEYS: &str = "duration count target_stress tolerance max_violations log_interval \
    parallel device device_index deviceid error_inject ops_type data_type out_data_type \
    compute_type matrix_size matrix_size_a matrix_size_b matrix_size_c";
/// Only so many letters of an unknown key are compared with the known ones.
const MAX_LETTERS: usize = 32;

/// Every key of a GST action, other than `name`.
static GST_KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut keys = Keys::new(Vec::new());
    keys.node("module");
    let _ = gst::read("", &mut keys);
    keys.known
});

fn is_decisive(key: &str) -> bool {
    DECISIVE_KEYS.split(' ').any(|decisive| decisive == key)
}

fn letters(key: &str) -> String {
    let letters = key.chars().filter(char::is_ascii_alphanumeric).take(MAX_LETTERS);
    letters.collect::<String>().to_lowercase()
}

/// The GST key that is most like `key`, and whether `key` must have been meant for it.
fn nearest(key: &str) -> (&'static str, bool) {
    let typed = letters(key);
    let distance = |known: &&&str| strsim::osa_distance(&letters(known), &typed);
    // A key with a unit, such as `duration_ms` or `duration(sec)`.
    let is_extended = |known: &&&str| {
        let rest = key.split_at_checked(known.len()).filter(|it| it.0.eq_ignore_ascii_case(known));
        rest.is_some_and(|(_, rest)| rest.starts_with(|it: char| !it.is_alphanumeric()))
    };
    let closest = GST_KEYS.iter().min_by_key(distance).expect("there are keys");
    if distance(&closest) <= if closest.len() <= 6 { 1 } else { 2 } {
        return (closest, true);
    }
    GST_KEYS.iter().find(is_extended).map_or((closest, false), |known| (known, true))
}

/// Refuses a key where no key of an action belongs, if it is a GST key or nearly a decisive one.
fn misplaced(key: &Node) -> Result<()> {
    let text = key.text().unwrap_or_default();
    let (known, is_meant) = nearest(text);
    ensure!(
        known != text && !(is_meant && is_decisive(known)),
        "{}: {} is in no action, where it has no effect; check its indentation",
        key.line,
        sanitise(text)
    );
    Ok(())
}

/// Refuses every GST key in a part of the file that is ignored. A part that an alias brings into an
/// action is not.
fn ignored(node: &Node) -> Result<()> {
    match &node.value {
        _ if node.is_aliased.get() => Ok(()),
        Value::List(items) => items.iter().try_for_each(|item| ignored(item)),
        _ => node.own_pairs().try_for_each(|[key, value]| ignored_pair(key, value)),
    }
}

fn ignored_pair(key: &Node, value: &Node) -> Result<()> {
    if value.is_aliased.get() { Ok(()) } else { misplaced(key).and_then(|()| ignored(value)) }
}

/// Refuses every GST key that a document has outside its list of actions.
pub fn outside_actions(document: &Node) -> Result<()> {
    let Some(pairs) = document.pairs() else { return ignored(document) };
    let mut others = pairs.into_iter().filter(|[key, _]| key.text() != Some("actions"));
    others.try_for_each(|[key, value]| ignored_pair(key, value))
}

/// The warning about a key that a GST action has and GST does not, or the error if it would change
/// the verdict to ignore it.
pub fn unknown_key(key: &Node, value: &Node) -> Result<String> {
    let (line, text) = (key.line, sanitise(key.text().unwrap_or_default()));
    let (known, is_meant) = nearest(&text);
    if is_meant && is_decisive(known) {
        bail!("{line}: {text} is no key; did you mean {known}?");
    }
    ignored(value)?;
    Ok(format!("{line}: {text} is no key, and is ignored; the nearest is {known}"))
}

/// The warnings about the keys that an action has twice, or the error if their values differ and
/// matter. A second `name` is what an action leaves behind that has lost its dash.
pub fn repeated_keys(action: &Node, is_gst: bool) -> Result<Vec<String>> {
    let mut seen = HashMap::new();
    let mut warnings = Vec::new();
    for [key, value] in action.own_pairs().filter(|[key, _]| key.text() != Some("<<")) {
        let text = key.text().unwrap_or_default();
        let Some(&(first_line, first_value)) = seen.get(text) else {
            seen.insert(text, (key.line, value.text()));
            continue;
        };
        let matters = matches!(text, "name" | "module") || (is_gst && is_decisive(text));
        let (line, text) = (key.line, sanitise(text));
        ensure!(
            !matters || (first_value.is_some() && first_value == value.text()),
            "{line}: {text}: the same action has another value on line {first_line}"
        );
        warnings.push(format!("{line}: {text} is ignored, since line {first_line} has it too"));
    }
    Ok(warnings)
}
