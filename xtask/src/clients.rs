//! `cargo xtask bench --clients`: NumPy, nalgebra and candle, as they come and on ferroblas.

use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use xshell::{Cmd, Shell, cmd};

/// The two sides take this many turns, and the best time of each counts. A shared machine has slow
/// spells of several seconds, so many short turns are better than a few long ones.
const ROUNDS: usize = 8;
const THREAD_VARIABLES: [&str; 3] =
    ["OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "FERROBLAS_NUM_THREADS"];
const DOWNLOAD: &str = "from huggingface_hub import hf_hub_download as download; \
                        print(download('sentence-transformers/all-MiniLM-L6-v2', 'model.safetensors'))";

/// A line of a client's output.
struct Case {
    name: String,
    seconds: f64,
    /// A number from the result, on which both sides must agree.
    sample: f64,
}

fn cases(command: Cmd) -> Result<Vec<Case>> {
    let parse = |line: &str| {
        let mut cells = line.split('\t');
        let name = cells.next()?.into();
        let mut numbers = cells.flat_map(str::parse);
        Some(Case { name, seconds: numbers.next()?, sample: numbers.next()? })
    };
    command
        .read()?
        .lines()
        .map(|line| parse(line).with_context(|| format!("cannot read {line}")))
        .collect()
}

/// Prints a table of the times of `command(false)`, and of `command(true)`, which runs on ours.
fn race<'a>(title: &str, command: impl Fn(bool) -> Cmd<'a>) -> Result<()> {
    for threads in ["1", "2"] {
        let run = |is_ours| cases(command(is_ours).envs(THREAD_VARIABLES.map(|it| (it, threads))));
        let mut best = [run(false)?, run(true)?];
        for is_ours in [false, true].repeat(ROUNDS - 1) {
            for (best, case) in best[usize::from(is_ours)].iter_mut().zip(run(is_ours)?) {
                best.seconds = best.seconds.min(case.seconds);
            }
        }
        println!(
            "\n| {title}, threads: {threads} | As it comes, us | On ours | Ratio |\n|---|--:|--:|--:|"
        );
        let mut ratios = Vec::new();
        for (own, ours) in best[0].iter().zip(&best[1]) {
            let agrees = (own.sample - ours.sample).abs() <= 1e-4 * own.sample.abs();
            ensure!(agrees, "{}: {} became {}", own.name, own.sample, ours.sample);
            let ratio = own.seconds / ours.seconds;
            println!(
                "| {} | {:.1} | {:.1} | {ratio:.2} |",
                own.name,
                1e6 * own.seconds,
                1e6 * ours.seconds
            );
            ratios.push(ratio);
        }
        let mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!(
            "\nGeometric mean {mean:.2}, worst {:.2}.",
            ratios.into_iter().fold(f64::MAX, f64::min)
        );
    }
    Ok(())
}

/// Builds the Rust clients, with the stand-ins if `is_ours`, and returns a copy of the program.
fn build_rust(shell: &Shell, is_ours: bool) -> Result<PathBuf> {
    let target = crate::target().join("clients");
    let patch = |name| format!("--config=patch.crates-io.{name}.path='stand-ins/{name}'");
    let patches = ["gemm", "matrixmultiply"].map(patch).into_iter().filter(|_| is_ours);
    // A lock file would keep the last build's choice.
    shell.remove_path("benches/clients/Cargo.lock")?;
    let manifest = "benches/clients/Cargo.toml";
    cmd!(shell, "cargo build --quiet --release --manifest-path {manifest} --target-dir {target}")
        .args(patches)
        .run()?;
    let program = target.join(if is_ours { "on-ours" } else { "as-they-come" });
    shell.copy_file(target.join("release/clients"), &program)?;
    Ok(program)
}

pub fn run() -> Result<()> {
    let shell = crate::shell()?;
    let wheel = crate::wheel::build(&crate::dist::build(None, false)?)?;
    let env = crate::target().join("clients/env");
    cmd!(shell, "python3 -m venv --clear {env}").run()?;
    let [python, ferroblas] = ["python", "ferroblas"].map(|name| env.join("bin").join(name));
    cmd!(shell, "{python} -m pip install --quiet {wheel} numpy huggingface_hub").run()?;
    let weights = cmd!(shell, "{python} -c {DOWNLOAD}").read()?;
    let programs = [build_rust(&shell, false)?, build_rust(&shell, true)?];

    race("NumPy", |is_ours| {
        let command =
            if is_ours { cmd!(shell, "{ferroblas} run -- {python}") } else { shell.cmd(&python) };
        command.arg("benches/clients/numpy_calls.py")
    })?;
    race("nalgebra", |is_ours| shell.cmd(&programs[usize::from(is_ours)]))?;
    race("candle", |is_ours| shell.cmd(&programs[usize::from(is_ours)]).arg(&weights))
}
