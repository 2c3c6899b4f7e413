//! Reads the configuration files of AMD's ROCm Validation Suite (RVS). We run the actions of its
//! GPU stress test module, GST, and skip those of its other modules.

use super::action::{
    Action, Data, Fault, Gemm, Injection, MIN_WINDOW_SECONDS, Schedule, Selection, Skipped,
};
use super::verdict::Criteria;
use super::yaml::{self, Node, Value};
use anyhow::{Context, Result, anyhow, bail, ensure};
use ferroblas_host::{ElementType, Op};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 20;
const OTHER_MODULES: &str =
    "babel edp gm gpup iet mem pbqt pebb peqt perf pesm pqt pulse rcqt smqt tst";

/// RVS's default for m, n and k.
const DEFAULT_MATRIX_SIZE: u64 = 5760;

/// An action's keys and values. Each reader returns `None` if its key is absent or invalid.
struct Keys<'a> {
    pairs: Vec<[&'a Node; 2]>,
    /// Every key that has been asked for. Any other key in the file gets a warning.
    known: Vec<&'static str>,
    /// The line and the message of the invalid value that comes first in the file.
    error: Option<(usize, String)>,
}

impl<'a> Keys<'a> {
    fn node(&mut self, key: &'static str) -> Option<[&'a Node; 2]> {
        self.known.push(key);
        self.pairs.iter().copied().find(|pair| pair[0].text() == Some(key))
    }

    /// Passes the value of `key` to `parse` in lower case, with a list's items joined by spaces. If
    /// `parse` refuses it, the error says that `expected` was expected.
    fn get<T>(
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

    fn word(&mut self, key: &'static str) -> Option<String> {
        self.get(key, "a word", |text| (!text.is_empty()).then(|| sanitise(text)))
    }

    fn choice<T: Copy>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Option<T> {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        self.get(key, &names.join(" or "), |text| Some(choices.iter().find(|it| it.0 == text)?.1))
    }

    fn boolean(&mut self, key: &'static str) -> Option<bool> {
        self.choice(key, &[("true", true), ("false", false)])
    }

    fn integer_from(&mut self, key: &'static str, least: u64) -> Option<u64> {
        let expected = format!("a whole number from {least} to 2^48");
        self.get(key, &expected, |text| integer(text).filter(|it| (least..=1 << 48).contains(it)))
    }

    fn integer(&mut self, key: &'static str) -> Option<u64> {
        self.integer_from(key, 0)
    }

    fn seconds(&mut self, key: &'static str, default_ms: u64) -> f64 {
        self.integer(key).unwrap_or(default_ms) as f64 / 1e3
    }

    fn number(&mut self, key: &'static str, least: f64, most: f64) -> Option<f64> {
        let expected = format!("a number from {least:e} to {most:e}").replace("e0", "");
        self.get(key, &expected, |text| text.parse().ok().filter(|it| (least..=most).contains(it)))
    }

    /// A list of integers, which is empty for `all`.
    fn numbers(&mut self, key: &'static str) -> Option<Vec<u64>> {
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
fn sanitise(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
}

/// The input type, the output type, and whether TF32 is allowed. An error names what ferroblas
/// lacks.
fn types(keys: &mut Keys) -> Result<(ElementType, ElementType, bool), String> {
    use ElementType::*;
    let named = [("fp64_r", F64), ("fp32_r", F32), ("fp16_r", F16), ("bf16_r", Bf16)];
    let lacking = ["i8_r", "i32_r", "xf32_r", "fp8", "mxfp8", "bf8", "fp6", "bf6", "fp4"];
    let mut read_type = |key| {
        keys.get(key, "a type such as fp32_r", |text| match named.iter().find(|it| it.0 == text) {
            Some(found) => Some(Ok(found.1)),
            None => lacking.iter().any(|it| text.starts_with(it)).then(|| Err(sanitise(text))),
        })
    };
    let [input, output, sums] = ["data_type", "out_data_type", "compute_type"].map(&mut read_type);
    let routine = keys.choice("ops_type", &[("sgemm", F32), ("dgemm", F64), ("hgemm", F16)]);
    let scales = ["scale_a", "scale_b"].map(|key| keys.word(key));
    let lacks = |what: String| format!("ferroblas has no {what}");
    let input = input.transpose().map_err(lacks)?.or(routine).unwrap_or(F32);
    let output = output.transpose().map_err(lacks)?.unwrap_or(input);
    let tf32 = sums == Some(Err("xf32_r".into()));
    match sums {
        _ if scales.iter().any(Option::is_some) => Err(lacks("scaled products".into())),
        Some(Err(sums)) if !tf32 => Err(lacks(format!("sums in {sums}"))),
        _ if output != input && (input.size(), output) != (2, F32) => {
            Err(lacks(format!("product of {input} with a result in {output}")))
        }
        _ => Ok((input, output, tf32 && input == F32)),
    }
}

/// Reads a GST action's product. An error names what ferroblas lacks. Every key is read even then,
/// so that each is validated and known.
fn gemm(keys: &mut Keys) -> Result<Gemm, String> {
    let types = types(keys);
    let size = keys.integer_from("matrix_size", 1).unwrap_or(DEFAULT_MATRIX_SIZE);
    let mut triple = |names: [_; 3], least, default| {
        names.map(|key| keys.integer_from(key, least).unwrap_or(default) as usize)
    };
    let sizes = triple(["matrix_size_a", "matrix_size_b", "matrix_size_c"], 1, size);
    let leading = triple(["lda", "ldb", "ldc"], 0, 0);
    let strides = triple(["stride_a", "stride_b", "stride_c"], 0, 0);
    let is_batch =
        keys.choice("gemm_mode", &[("strided_batched", true), ("batched", true)]).is_some();
    let batch = keys.integer("batch_size").filter(|_| is_batch).unwrap_or(1).max(1) as usize;
    let ops = [("transa", 0), ("transb", 1)].map(|(key, default)| {
        if keys.integer(key).unwrap_or(default) == 0 { Op::NoTrans } else { Op::Trans }
    });
    // RVS stores alpha and beta as `f32`.
    let [alpha, beta] =
        ["alpha", "beta"].map(|key| f64::from(keys.number(key, -1e6, 1e6).unwrap_or(1.0) as f32));
    let initialisers = [
        ("default", Data::Uniform),
        ("rand", Data::Integers),
        ("trig", Data::Sines),
        ("hiprand", Data::Uniform),
    ];
    let data = keys.choice("matrix_init", &initialisers).unwrap_or(Data::Uniform);
    let rotating_mib = keys.integer("rotating").unwrap_or(0) as usize;
    let (input, output, tf32) = types?;
    Ok(Gemm {
        input,
        output,
        sizes: Some(sizes),
        ops,
        alpha,
        beta,
        leading,
        strides: if is_batch { strides } else { [0; 3] },
        batch,
        data,
        rotating: rotating_mib.saturating_mul(1 << 20),
        tf32,
        vendor: false,
    })
}

/// Reads a GST action. An error is the reason to skip it.
fn gst(name: &str, keys: &mut Keys) -> Result<Action, String> {
    let gemm = gemm(keys);
    let schedule = Schedule {
        repeats: keys.integer("count").unwrap_or(1),
        pause: keys.seconds("wait", 500),
        ramp: keys.seconds("ramp_interval", 0),
        duration: keys.seconds("duration", 0),
        window: keys.seconds("log_interval", 1000).max(MIN_WINDOW_SECONDS),
        calls: Some(["warm_calls", "hot_calls"].map(|key| keys.integer(key).unwrap_or(1).max(1))),
        copies_matrices: keys.boolean("copy_matrix").unwrap_or(true),
    };
    let criteria = Criteria {
        target: keys.number("target_stress", 0.0, 1e12).unwrap_or(0.0),
        tolerance: keys.number("tolerance", 0.0, 1.0).unwrap_or(Criteria::default().tolerance),
        max_violations: keys.integer("max_violations").unwrap_or(0),
        ..Criteria::default()
    };
    let [bursts, entries] = ["error_freq", "error_count"].map(|key| keys.integer(key).unwrap_or(0));
    let injection =
        Injection { fault: Fault::Bit, seconds: 0.0, bursts, entries: entries as usize };
    let injects = keys.boolean("error_inject") == Some(true) && bursts.min(entries) > 0;
    let selection = Selection {
        ids: keys.numbers("device").unwrap_or_default(),
        indices: keys.numbers("device_index").unwrap_or_default(),
        model: keys.integer("deviceid").filter(|&model| model != 0),
    };
    // These keys are validated but have no effect. Results are always checked, the output always
    // overwrites C, and `--vendor` chooses the library.
    keys.boolean("self_check");
    keys.boolean("accuracy_check");
    keys.integer("ldd");
    keys.integer("stride_d");
    keys.word("blas_source");
    let parallel = keys.boolean("parallel").unwrap_or(false);
    let injection = injects.then_some(injection);
    Ok(Action {
        name: name.into(),
        selection,
        parallel,
        gemm: gemm?,
        schedule,
        criteria,
        injection,
    })
}

/// Reads one action. The outer error is a fault in the file, and the inner one a valid action that
/// we skip. Errors and warnings begin with their line number.
fn action(node: &Node, warn: &mut dyn FnMut(String)) -> Result<Result<Action, Skipped>> {
    let pairs =
        node.pairs().with_context(|| format!("{}: an action must be a map of keys", node.line))?;
    let mut keys = Keys { pairs, known: Vec::new(), error: None };
    let line = keys.pairs.first().map_or(node.line, |pair| pair[0].line);
    let name = keys.node("name").and_then(|pair| pair[1].text()).map(sanitise);
    let name = name.with_context(|| format!("{line}: name: the action has none"))?;
    let module = keys.word("module").with_context(|| format!("{line}: module: {name} has none"))?;
    let skipped = |reason| Skipped { name: name.clone(), module: module.clone(), reason };
    if module != "gst" {
        // A misspelt `gst` must be an error, and not be skipped as another module.
        let is_known = OTHER_MODULES.split(' ').any(|other| other == module);
        ensure!(is_known, "{line}: module: expected gst or one of {OTHER_MODULES}, not {module:?}");
        return Ok(Err(skipped("it is another module's".into())));
    }
    let action = gst(&name, &mut keys);
    for (index, [key, _]) in keys.pairs.iter().enumerate() {
        let line = key.line;
        let text = sanitise(key.text().unwrap_or_default());
        let is_duplicate = |it: &&[&Node; 2]| it[0].text() == key.text() && it[0].line < line;
        if !keys.known.contains(&&*text) {
            let nearest =
                keys.known.iter().min_by_key(|it| strsim::levenshtein(it, &text.to_lowercase()));
            warn(format!(
                "{line}: {text} is no key, and is ignored; the nearest is {}",
                nearest.unwrap_or(&"")
            ));
        } else if let Some(first) = keys.pairs[..index].iter().find(is_duplicate) {
            warn(format!("{line}: {text} is ignored, since line {} has it too", first[0].line));
        }
    }
    if let Some((line, message)) = keys.error {
        bail!("{line}: {message}");
    }
    // Without a target every rate passes, so a misspelt `target_stress` must not go unnoticed.
    ensure!(
        keys.node("target_stress").is_some(),
        "{line}: target_stress: {name} has none; 0 only measures"
    );
    Ok(action.map_err(skipped))
}

/// A file's actions, in order.
pub fn read(path: &Path) -> Result<Vec<Result<Action, Skipped>>> {
    let file = path.display().to_string();
    let text = crate::text::read_up_to(path, MAX_FILE_BYTES)?;
    parse(&file, &text, |text| crate::status::warn(format_args!("{file}:{text}")))
}

fn parse(
    file: &str,
    text: &str,
    mut warn: impl FnMut(String),
) -> Result<Vec<Result<Action, Skipped>>> {
    let mut actions = Vec::new();
    let mut read_all = || {
        for [key, list] in yaml::parse(text)?.iter().flat_map(|document| document.pairs()).flatten()
        {
            match &list.value {
                _ if key.text() != Some("actions") => {}
                Value::List(nodes) => nodes.iter().try_for_each(|node| {
                    action(node, &mut warn).map(|action| actions.push(action))
                })?,
                _ => bail!("{}: actions: expected a list", key.line),
            }
        }
        Ok(())
    };
    read_all().map_err(|error| anyhow!("{file}:{error}"))?;
    ensure!(!actions.is_empty(), "{file}: it has no list of `actions`");
    Ok(actions)
}

#[cfg(test)]
mod tests {
    use crate::stress::{cards::Card, plan::Job};

    #[test]
    fn mutated_files() {
        let block = "\
actions:
- &a
  name: one # note
  module: gst
  device: 4711 12
  count: 2
  duration: 100
  log_interval: 20
  target_stress: 9.5
  tolerance: 0.1
  matrix_size: 40
  matrix_size_c: '24'
  data_type: fp16_r
  out_data_type: fp32_r
  hot_calls: 4
  alpha: 2
  lda: 50
  gemm_mode: strided_batched
  batch_size: 5
  stride_c: 1700
  rotating: 1
- <<: *a
  name: two
  error_inject: true
  error_freq: 2
  error_count: 3
";
        let flow = "actions: [{name: a, module: gst, target_stress: 0, device_index: [0, 1], \
                    ops_type: dgemm, transa: 1, ldb: 7}, {name: \"b\", module: iet}]";
        crate::mutation::fuzz(&[block, flow], |text| {
            // No message may pass a file's control characters on to the terminal.
            let check =
                |message: String| assert!(!message.contains(char::is_control), "{message:?}");
            let actions = super::parse("file", text, check).map_err(|it| check(it.to_string()));
            for action in actions.iter().flatten().flatten() {
                let job = Job::new(action, Card::host());
                check(job.describe());
                let lens = job.action.gemm.stored().map(|it| it.len);
                assert!(job.check(1).is_err() || lens.iter().all(|len| (1..1 << 44).contains(len)));
            }
            actions.is_ok()
        });
    }
}
