//! Tests that every command and flag of the last release still exists, with the same default and
//! the same accepted values.

use clap::{Command, CommandFactory};
use std::collections::BTreeSet;

const LISTING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/flags.txt");

/// A line for each thing that a script may rely on. Hidden flags and aliases are included.
fn promises(command: &Command, path: &str) -> BTreeSet<String> {
    let mut lines = BTreeSet::from([path.to_owned()]);
    for argument in command.get_arguments() {
        let longs =
            argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default());
        let mut names: Vec<_> = longs.map(|name| format!("--{name}")).collect();
        names.extend(argument.get_short().map(|name| format!("-{name}")));
        names.extend(argument.get_index().map(|index| format!("operand {index}")));

        let count = argument.get_num_args().expect("the command is built");
        let mut facts = vec![format!("takes {count} values")];
        // A switch that has gained an optional value can still be given bare.
        facts.extend(
            (count.min_values() == 0 && count.max_values() == 1).then(|| "takes 0 values".into()),
        );
        facts.extend((!argument.is_required_set()).then(|| "is optional".into()));
        facts.extend(argument.get_value_delimiter().map(|it| format!("splits at {it}")));
        facts.extend(argument.get_default_values().iter().map(|it| format!("defaults to {it:?}")));
        for value in argument.get_possible_values() {
            facts.extend(value.get_name_and_aliases().map(|name| format!("may be {name}")));
        }
        for name in names {
            lines.extend(facts.iter().map(|fact| format!("{path} {name} {fact}")));
        }
    }
    for subcommand in command.get_subcommands().filter(|it| it.get_name() != "help") {
        lines.extend(promises(subcommand, &format!("{path} {}", subcommand.get_name())));
    }
    lines
}

fn promises_of(mut command: Command) -> BTreeSet<String> {
    command.build();
    promises(&command, "ferroblas")
}

fn broken_promises(command: Command) -> Vec<String> {
    let current = promises_of(command);
    let released = std::fs::read_to_string(LISTING).unwrap();
    released.lines().filter(|&line| !current.contains(line)).map(String::from).collect()
}

/// With `FERROBLAS_TEST_RECORD_RELEASE` set, this first makes today's flags the released ones.
#[test]
fn every_flag_is_kept() {
    if std::env::var_os("FERROBLAS_TEST_RECORD_RELEASE").is_some() {
        let lines = promises_of(crate::Arguments::command()).into_iter();
        std::fs::write(LISTING, lines.map(|line| line + "\n").collect::<String>()).unwrap();
    }
    assert_eq!(broken_promises(crate::Arguments::command()), [""; 0]);
}

#[test]
fn a_renamed_flag_and_a_changed_default_are_found() {
    let changed = crate::Arguments::command().mut_subcommand("bench", |bench| {
        bench.mut_arg("csv", |it| it.long("table")).mut_arg("rounds", |it| it.default_value("9"))
    });
    let broken = broken_promises(changed);
    assert!(broken.contains(&"ferroblas bench --csv takes 0 values".into()), "{broken:#?}");
    assert!(broken.contains(&"ferroblas bench --rounds defaults to \"7\"".into()), "{broken:#?}");
}
