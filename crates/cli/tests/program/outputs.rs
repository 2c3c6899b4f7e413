//! No command destroys a file that the user still needs.
#![cfg(unix)]

use crate::{dots, run_with};
use std::{fs, os::unix::fs::PermissionsExt, process::Command};

const ACTION: &str = "actions: [{name: a, module: gst, wait: 0, matrix_size: 8, target_stress: 0}]";

#[test]
fn an_output_that_is_an_input_under_any_name_is_refused() {
    for (command, text) in [
        ("stress -d host -c IN -j OUT", ACTION),
        ("stress -d host -c IN --svg OUT", ACTION),
        ("profile IN --svg OUT", &dots(1..3)),
        ("profile IN --lines OUT", &dots(1..3)),
        ("bench --replay IN --svg OUT", "-f axpy"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| format!("{}/{name}", folder.path().display());
        fs::write(path("in"), text).unwrap();
        fs::hard_link(path("in"), path("hard")).unwrap();
        std::os::unix::fs::symlink("in", path("soft")).unwrap();
        for name in ["in", "./in", "hard", "soft"] {
            let run =
                run_with(&[], &command.replace("IN", &path("in")).replace("OUT", &path(name)), b"");
            assert!(run.status == 2 && run.err.contains("is an input"), "{command}: {}", run.err);
            assert_eq!(fs::read_to_string(path("in")).unwrap(), text);
        }
    }
}

#[test]
fn outputs_that_collide_or_cannot_be_written_are_refused_before_an_hours_run() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().display();
    for (flags, message) in [
        (format!("--json {path}/a --svg {path}/./a"), "two outputs go to"),
        (format!("--json {path}"), "cannot write"),
        (format!("--json {path}/new/"), "cannot write"),
    ] {
        let run = run_with(&[], &format!("stress -d host --duration 1h {flags}"), b"");
        assert!(run.status == 2 && run.err.contains(message), "{flags}: {}", run.err);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_running_total_is_merged_in_place_and_survives_a_full_disk() {
    let folder = tempfile::tempdir().unwrap();
    let total = folder.path().join("total.json");
    fs::write(&total, dots(1..200)).unwrap();
    fs::write(folder.path().join("new.json"), dots(200..201)).unwrap();
    fs::set_permissions(&total, fs::Permissions::from_mode(0o640)).unwrap();
    let merge = |blocks: &str| {
        let script = format!(
            "trap '' XFSZ; ulimit -f {blocks}; \"$0\" profile total.json new.json --save total.json"
        );
        let mut shell = Command::new("sh");
        shell.current_dir(&folder).args(["-c", &script, env!("CARGO_BIN_EXE_ferroblas")]);
        let status = shell.output().unwrap().status.code().unwrap();
        let profile = crate::Profile::from_json(&fs::read_to_string(&total).unwrap()).unwrap();
        (status, profile.rows().len())
    };
    assert_eq!([merge("8"), merge("unlimited")], [(2, 199), (0, 200)]);
    assert_eq!(fs::metadata(&total).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_control_character_in_a_name_stays_out_of_a_picture() {
    let peer = crate::peers::mock("a\u{1}<b", "none");
    let picture = crate::temporary("control.svg");
    run_with(&[], &format!("bench -f gemm -m 4 -n 4 -k 4 --rounds 1 {peer} --svg {picture}"), b"");
    let svg = fs::read_to_string(picture).unwrap();
    assert!(svg.contains("a\u{fffd}&lt;b") && !svg.contains('\u{1}'), "{svg}");
}
