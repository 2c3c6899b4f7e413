//! Reads the values of an action's keys.

use super::yaml::{Node, Value};

/// An action's keys and values. Each reader returns `None` if its key is absent or invalid.
pub struct Keys<'a> {
    pub pairs: Vec<[&'a Node; 2]>,
    /// Every key that has been asked for. Any other key in the file gets a warning.
    pub known: Vec<&'static str>,
    /// The line and the message of the invalid value that comes first in the file.
    pub error: Option<(usize, String)>,
}

impl<'a> Keys<'a> {
    pub fn new(pairs: Vec<[&'a Node; 2]>) -> Self {
        Self { pairs, known: Vec::new(), error: None }
    }

    pub fn node(&mut self, key: &'static str) -> Option<[&'a Node; 2]> {
        self.known.push(key);
        self.pairs.iter().copied().find(|pair| pair[0].text() == Some(key))
    }

    /// Passes the value of `key` to `parse` in lower case, with a list's items joined by spaces. If
    /// `parse` refuses it, the error says that `expected` was expected.
    pub fn get<T>(
        &mut self,
        key: &'static str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let [name, value] = self.node(key)?;
        let text = match &value.value {
            Value::List(items) => {
                items.iter().map(|it| it.text()).collect::<Option<Vec<_>>>().map(|it| it.join(" "))
            }
            _ => value.text().map(Into::into),
        };
        let parsed = text.as_ref().and_then(|text| parse(&text.to_lowercase()));
        if parsed.is_none() && self.error.as_ref().is_none_or(|first| name.line < first.0) {
            let found = text.map_or("a map".into(), |text| format!("{text:?}"));
            self.error = Some((name.line, format!("{key}: expected {expected}, not {found}")));
        }
        parsed
    }

    pub fn word(&mut self, key: &'static str) -> Option<String> {
        self.get(key, "a word", |text| (!text.is_empty()).then(|| sanitise(text)))
    }

    pub fn choice<T: Copy>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Option<T> {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        self.get(key, &names.join(" or "), |text| Some(choices.iter().find(|it| it.0 == text)?.1))
    }

    pub fn boolean(&mut self, key: &'static str) -> Option<bool> {
        self.choice(key, &[("true", true), ("false", false)])
    }

    pub fn integer_from(&mut self, key: &'static str, least: u64) -> Option<u64> {
        let expected = format!("a whole number from {least} to 2^48");
        self.get(key, &expected, |text| integer(text).filter(|it| (least..=1 << 48).contains(it)))
    }

    pub fn integer(&mut self, key: &'static str) -> Option<u64> {
        self.integer_from(key, 0)
    }

    pub fn seconds(&mut self, key: &'static str, default_ms: u64) -> f64 {
        self.integer(key).unwrap_or(default_ms) as f64 / 1e3
    }

    pub fn number(&mut self, key: &'static str, least: f64, most: f64) -> Option<f64> {
        let expected = format!("a number from {least:e} to {most:e}").replace("e0", "");
        self.get(key, &expected, |text| text.parse().ok().filter(|it| (least..=most).contains(it)))
    }

    /// A list of integers, which is empty for `all`.
    pub fn numbers(&mut self, key: &'static str) -> Option<Vec<u64>> {
        self.get(key, "all, or numbers with spaces between", |text| match text {
            "all" => Some(Vec::new()),
            "" => None,
            _ => text.split([' ', ',']).filter(|it| !it.is_empty()).map(integer).collect(),
        })
    }
}

/// Parses a decimal integer, or a hexadecimal one that starts with `0x`.
fn integer(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |it| u64::from_str_radix(it, 16).ok())
}

/// Replaces control characters with spaces, so that text from a file cannot break a line of output
/// or send escape sequences to a terminal.
pub fn sanitise(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
}
