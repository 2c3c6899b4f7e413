//! The program in a shell: help, completions and pipes.

use crate::run_with;
use std::process::{Command, Stdio};

const COMMANDS: [&str; 5] = ["info", "bench", "stress", "profile", "completions"];
/// Each prints to standard output, and the last two would draw a bar on a terminal.
const PRINTING: [&str; 6] = [
    "--help",
    "info",
    "completions zsh",
    "stress --device host --dry-run",
    "bench -f gemm -m 8 -n 8 -k 8 --verify --rounds 1",
    "stress --device host --size 32 --duration 0.1 --rvs-lines",
];

#[test]
fn every_command_has_a_version_and_examples_that_parse() {
    for command in COMMANDS.into_iter().chain([""]) {
        let version = run_with(&[], &format!("{command} --version"), b"").out;
        assert!(version.trim().ends_with(env!("CARGO_PKG_VERSION")), "{command}: {version}");
        let help = run_with(&[], &format!("{command} --help"), b"").out;
        assert!(command == "info" || help.contains("Examples:"), "{help}");
        for example in help.lines().filter_map(|line| line.strip_prefix("  ferroblas ")) {
            // Flags are parsed in order, so an invalid one fails before the final `--help` is
            // reached.
            let flags = example.split(" -- ").next().unwrap().split(" > ").next().unwrap();
            let parsed = run_with(&[], &format!("{flags} --help"), b"");
            assert_eq!(parsed.status, 0, "{example}: {}", parsed.err);
        }
    }
}

#[test]
fn completions_offer_the_commands_and_their_values() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = run_with(&[], &format!("completions {shell}"), b"").out;
        assert!(COMMANDS.iter().chain(&["max-violations"]).all(|word| script.contains(word)));
    }
    let typed = r#"source <("$0" completions bash); COMP_WORDS=(ferroblas bench --suite sm)
        COMP_CWORD=3; _ferroblas ferroblas sm --suite; echo "${COMPREPLY[@]}""#;
    let bash = Command::new("bash").args(["-c", typed, env!("CARGO_BIN_EXE_ferroblas")]).output();
    assert_eq!(bash.unwrap().stdout, b"small\n");
}

#[test]
fn piped_output_has_no_colour_and_no_bar() {
    for arguments in PRINTING.into_iter().chain(["bench --no-such-flag"]) {
        let run = run_with(&[("TERM", "xterm-256color"), ("CLICOLOR_FORCE", "")], arguments, b"");
        let all = run.out + &run.err;
        assert!(!all.is_empty() && !all.contains(['\u{1b}', '\r', '█', '░']), "{all:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    for arguments in PRINTING {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ferroblas"));
        command.args(arguments.split(' ')).stdout(closed()).stderr(closed());
        assert_eq!(command.status().unwrap().code(), Some(0), "{arguments}");
    }
}

#[test]
fn profile_without_the_library_says_how_to_get_it() {
    let run = run_with(&[("LD_LIBRARY_PATH", "")], "profile -- true", b"");
    assert!(run.status == 3 && run.err.contains("cargo xtask dist --prefix"), "{}", run.err);
}
