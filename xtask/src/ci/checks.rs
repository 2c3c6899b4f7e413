//! The commands of the CI jobs that run on this machine's own processor and Rust.

use crate::tools::{self, Tool};
use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use std::{path::Path, path::PathBuf, sync::OnceLock};
use xshell::{Cmd, Shell, cmd};

/// The arguments that leave out the tests on large operands, unless `full`.
pub fn slow_tests(full: bool) -> &'static [&'static str] {
    if full { &[] } else { &["--skip=long_sides", "--skip=large_", "--skip=scratch_is_bounded"] }
}

/// The arguments that leave out the tests which fork.
pub const FORKING_TESTS: [&str; 2] = ["--skip=process::", "--skip=workers::"];

/// The variable that limits each property's cases. One that has few has very large ones, so no job
/// raises their number.
pub const MOST_CASES: &str = "FERROBLAS_TEST_MOST_CASES";

/// Lets each property run no more than `most` cases, unless `full`.
fn limit_cases(shell: &Shell, full: bool, most: u32) {
    if !full {
        shell.set_var(MOST_CASES, most.to_string());
    }
}

/// The C libraries, built once for all the jobs that use them. The program beside them is the
/// tests' build, unless `full`.
fn dist(full: bool) -> Result<&'static Path> {
    static BUILT: OnceLock<Result<PathBuf>> = OnceLock::new();
    let built = BUILT.get_or_init(|| {
        if full {
            return crate::dist::build(None, false);
        }
        let shell = crate::shell()?;
        cmd!(shell, "cargo test --workspace --test program --no-run").run()?;
        crate::dist::build_around(&crate::target().join("debug/ferroblas"), None, false)
    });
    built.as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// Makes lavapipe the shell's `vulkan:0`.
pub fn use_lavapipe(shell: &Shell) {
    let driver = Tool::Lavapipe.path().join("share/vulkan/icd.d/lvp_icd.x86_64.json");
    shell.set_var("VK_ICD_FILENAMES", driver);
    // Its cooperative matrices are emulated, so they are used only when asked for.
    shell.set_var("FERROBLAS_VULKAN_TIER", "cooperative");
}

/// Runs a command that the README gives, without any variable that could change the build.
pub fn readme_command(command: &str) -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(crate::root());
    let is_given = shell.read_file("README.md")?.lines().any(|line| {
        line.split('#').next().is_some_and(|before_comment| before_comment.trim() == command)
    });
    ensure!(is_given, "the README no longer gives `{command}`");
    let prefixes = ["RUSTFLAGS", "RUSTC_", "CARGO_PROFILE_", "CARGO_BUILD_", "CARGO_INCREMENTAL"];
    let names = std::env::vars_os().map(|(name, _)| name);
    let changes_build = names
        .filter(|name| prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)));
    Ok(changes_build.fold(cmd!(shell, "sh -c {command}"), Cmd::env_remove).run()?)
}

pub fn lint() -> Result<()> {
    let shell = crate::shell()?;
    // It runs beside the jobs that use the tests' build, whose folder it would lock.
    shell.set_var("CARGO_TARGET_DIR", crate::target().join("lint"));
    shell.set_var("CARGO_INCREMENTAL", "0");
    cmd!(shell, "cargo fmt --all --check").run()?;
    let linters = Tool::PythonLinters.path().join("bin");
    cmd!(shell, "{linters}/ruff check").run()?;
    cmd!(shell, "{linters}/ruff format --check").run()?;
    cmd!(shell, "env --chdir=python {linters}/mypy").run()?;
    for apart in [
        "benches/clients",
        "stand-ins/gemm",
        "stand-ins/matrixmultiply",
        "tests/outside/clients/frameworks",
        "tests/outside/clients/patched",
        "tests/outside/ndarray",
        "examples/minilm",
        "xtask/faer",
        "xtask/gemmkit",
    ] {
        cmd!(shell, "cargo fmt --manifest-path {apart}/Cargo.toml --check").run()?;
    }
    cmd!(shell, "cargo clippy --workspace --all-targets -- -D warnings").run()?;
    cmd!(shell, "cargo check --locked --workspace").run()?;
    cmd!(shell, "cargo clippy --workspace --all-targets --all-features -- -D warnings").run()?;
    cmd!(shell, "cargo clippy --workspace --all-features --test outside -- -D warnings").run()?;
    for features in ["", "cuda,cuda-12000", "cuda,cudarc/cuda-13000", "hip", "vulkan,solvers"] {
        let alone = ["--package=ferroblas-device", "--no-default-features", "--features"];
        cmd!(shell, "cargo clippy {alone...} {features} -- -D warnings").run()?;
    }
    let stand_ins = "--manifest-path=stand-ins/Cargo.toml --package=gemm --package=matrixmultiply";
    cmd!(shell, "cargo clippy --no-deps")
        .args(stand_ins.split(' '))
        .args(["--", "-D", "warnings"])
        .run()?;
    let doc = cmd!(shell, "cargo doc --workspace --all-features --no-deps");
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

/// Builds the workspace's examples as `cargo test` does, and runs those with these names.
fn run_examples(shell: &Shell, names: &[&str], arguments: &[&str]) -> Result<()> {
    cmd!(shell, "cargo build --workspace --profile test --examples").run()?;
    for name in names {
        let example = crate::target().join("debug/examples").join(name);
        cmd!(shell, "{example} {arguments...}").run()?;
    }
    Ok(())
}

pub fn examples(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    cmd!(shell, "cargo test --workspace --test simd -- --ignored")
        .args((!full).then_some("--skip=many_millions"))
        .run()?;
    run_examples(&shell, &["cholesky", "conjugate_gradients"], &[])
}

pub fn minilm() -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("CARGO_TARGET_DIR", crate::target().join("minilm"));
    use_lavapipe(&shell);
    let package = ["--release", "--locked", "--manifest-path=examples/minilm/Cargo.toml"];
    cmd!(shell, "cargo clippy {package...} -- -D warnings").run()?;
    cmd!(shell, "cargo run {package...} -- --seconds 0").run()?;
    Ok(cmd!(shell, "cargo run {package...} -- --seconds 0 --device vulkan:0").run()?)
}

pub fn criterion() -> Result<()> {
    let shell = crate::shell()?;
    Ok(cmd!(shell, "cargo test --workspace --bench * -- --quiet").run()?)
}

pub fn netlib(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("FERROBLAS_DIST", dist(full)?);
    let filters = ["netlib::", "programs::", "guest::", "solvers::a_", "--skip=ndarray"];
    Ok(cmd!(shell, "cargo test --workspace --test outside -- --nocapture {filters...}").run()?)
}

pub fn outside(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("FERROBLAS_DIST", dist(full)?);
    let with_papi = crate::target().join("dist-papi");
    crate::dist::libraries(&with_papi.join("lib"), &[crate::dist::PAPI, crate::dist::UNOPTIMISED])?;
    shell.set_var("FERROBLAS_DIST_PAPI", with_papi);
    shell.set_var("FERROBLAS_TOOLS", tools::folder());
    Ok(cmd!(shell, "cargo test --workspace --test outside -- --nocapture --skip=clients::")
        .run()?)
}

const SLOW_CLIENTS: [&str; 2] = ["clients::languages::", "clients::rust::"];

pub fn clients(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("FERROBLAS_DIST", dist(full)?);
    let wheel = crate::wheel::build(dist(full)?)?;
    shell.set_var("FERROBLAS_WHEELS", wheel.with_file_name(""));
    let skipped = SLOW_CLIENTS.map(|name| format!("--skip={name}"));
    Ok(cmd!(shell, "cargo test --workspace --test outside -- --nocapture clients:: {skipped...}")
        .run()?)
}

pub fn slow_clients(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("FERROBLAS_DIST", dist(full)?);
    shell.set_var("FERROBLAS_TOOLS", tools::folder());
    Ok(cmd!(shell, "cargo test --workspace --test outside -- --nocapture {SLOW_CLIENTS...}")
        .run()?)
}

/// Compares the tree with the listings and files under `released/`, and checks that the comparison
/// finds planted breaks.
pub fn guard(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("FERROBLAS_DIST", dist(full)?);
    shell.set_var("FERROBLAS_TOOLS", tools::folder());
    let targets = ["--test=guard", "--bin=ferroblas", "--test=program"];
    Ok(cmd!(shell, "cargo test --workspace {targets...} -- --include-ignored released::").run()?)
}

pub fn vulkan(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    let suite = test_program(cmd!(shell, "cargo test --workspace --test device"))?;
    let program = test_program(cmd!(shell, "cargo test --workspace --test program"))?;
    let prefix = Tool::Lavapipe.path();
    let log = crate::target().join("validation.log");
    use_lavapipe(&shell);
    let examples = ["device_cholesky", "device_conjugate_gradients", "device_softmax"];
    run_examples(&shell, &examples, &["vulkan:0"])?;
    shell.set_var("VK_LAYER_PATH", prefix.join("share/vulkan/explicit_layer.d"));
    shell.set_var("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    shell.set_var("VK_LAYER_REPORT_FLAGS", "error,warn");
    shell.set_var("VK_LAYER_VALIDATE_SYNC", "true");
    shell.set_var("VK_LAYER_LOG_FILENAME", &log);
    shell.set_var("LD_LIBRARY_PATH", prefix.join("lib"));
    shell.set_var("FERROBLAS_TEST_DEVICE", "vulkan:0");
    limit_cases(&shell, full, 6);
    for tests in [suite, program] {
        // The layer makes its log, so there is none if it was not loaded.
        shell.remove_path(&log)?;
        cmd!(shell, "{tests} --ignored --skip huge_ --skip fatal_").run()?;
        let said = shell.read_file(&log).context("the validation layer did not run")?;
        ensure!(said.is_empty(), "the validation layer says:\n{said}");
    }
    Ok(())
}

pub fn old_vulkan(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    let suite = test_program(cmd!(shell, "cargo test --workspace --test device"))?;
    shell.set_var("VK_ICD_FILENAMES", "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json");
    shell.set_var("FERROBLAS_TEST_DEVICE", "vulkan:0");
    limit_cases(&shell, full, 6);
    Ok(cmd!(shell, "{suite} --ignored --skip huge_ --skip fatal_").run()?)
}

pub fn hip() -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("ROCM_PATH", Tool::Hip.path());
    shell.set_var("FERROBLAS_HIP_HEADERS", Tool::HipHeaders.path().join("usr/include"));
    Ok(cmd!(shell, "cargo test --workspace --test hip -- --ignored").run()?)
}

pub fn rayon(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("RAYON_NUM_THREADS", "8");
    limit_cases(&shell, full, 5);
    let test = cmd!(shell, "cargo test --workspace --features ferroblas-tests/rayon");
    Ok(test.args(["--test", "routines", "--test", "counters"]).run()?)
}

pub fn sanitizer(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    // The sanitizer is unstable, and naming the target keeps it out of build scripts.
    shell.set_var("RUSTC_BOOTSTRAP", "1");
    // These halve the build. Checks become calls, which run slower. Variables' scopes are left to
    // --full, and overflows to the plain tests.
    let lighter = "-Cllvm-args=-asan-instrumentation-with-call-threshold=0 \
                   -Cllvm-args=-asan-use-after-scope=0 -Coverflow-checks=off";
    let flags = format!(
        "-Zsanitizer=address -Cllvm-args=-asan-use-after-return=never {}",
        if full { "" } else { lighter }
    );
    shell.set_var("RUSTFLAGS", flags);
    // Some build scripts watch the first variable, and would make later jobs build anew.
    shell.set_var("CARGO_TARGET_DIR", crate::target().join("sanitizer"));
    shell.set_var("ASAN_OPTIONS", "detect_stack_use_after_return=0");
    shell.set_var("CARGO_PROFILE_TEST_OPT_LEVEL", "1");
    shell.set_var("CARGO_INCREMENTAL", "0");
    limit_cases(&shell, full, 6);
    let test = cmd!(shell, "cargo test --no-default-features --target host-tuple");
    let targets = ["--package=ferroblas-tests", "--test=routines", "--test=contract", "--"];
    // Forking and the sanitizer's own locks do not mix.
    Ok(test.args(targets).args(FORKING_TESTS).args(slow_tests(full)).run()?)
}

/// The size of a frame depends on the level of optimisation, and on whether the build is
/// incremental, which turns off rustc's own inlining. `cargo test` has level 2, incrementally.
pub fn stack() -> Result<()> {
    let shell = crate::shell()?;
    shell.set_var("CARGO_TARGET_DIR", crate::target().join("stack"));
    for (level, is_incremental) in [("1", "1"), ("3", "0"), ("s", "0"), ("z", "1")] {
        shell.set_var("CARGO_PROFILE_TEST_OPT_LEVEL", level);
        shell.set_var("CARGO_INCREMENTAL", is_incremental);
        cmd!(shell, "cargo test --no-default-features --package=ferroblas-tests --test=stack")
            .run()?;
    }
    Ok(())
}

/// An emulator has one thread, so the routines' tests and Netlib's testers get one each.
pub fn emulated_avx512(full: bool) -> Result<()> {
    let shell = crate::shell()?;
    let tests = test_program(cmd!(shell, "cargo test --workspace --test routines"))?;
    // Under Bochs 2.7 a cast fails and an instruction is refused. Real processors pass.
    eprintln!("The SIMD layer's own tests run on AVX-512 only where a processor has it");
    let (cases, settings) = (if full { 60 } else { 3 }, "export FERROBLAS_ISA=avx512 TMPDIR=/run");
    // Bochs 2.7 rounds f16 ties away from zero (2049 to 2050), which processors do not. The AVX2
    // kernels use the same instruction, and run those tests natively.
    let skips = "--skip long_sides --skip every_f16";
    let routines = format!("{settings} {MOST_CASES}={cases}\n{} {skips}\n", tests.display());
    if !full {
        eprintln!("Netlib's testers run under Bochs only with --full");
        return crate::bochs::run(&[tests], &routines);
    }
    let outside = test_program(cmd!(shell, "cargo test --workspace --test outside"))?;
    let dist = dist(full)?;
    let netlib = format!(
        "{settings} FERROBLAS_DIST={}\n\
         {} --nocapture netlib::the_testers_pass_at | tee report\n\
         grep -q 'test result: ok. [1-9]' report\n",
        dist.display(),
        outside.display()
    );
    let mut files = shell.read_dir("/usr/lib/x86_64-linux-gnu/blas")?;
    files.retain(|path| path.is_file());
    files.extend([outside, dist.join("lib/libblas.so.3")]);
    std::thread::scope(|scope| {
        let first = scope.spawn(|| crate::bochs::run(&[tests], &routines));
        let second = crate::bochs::run(&files, &netlib);
        first.join().map_err(|_| anyhow!("the emulator's thread panicked"))?.and(second)
    })
}

/// Builds the one test program that `cargo_test` selects, and returns its path.
fn test_program(cargo_test: Cmd) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Built {
        executable: PathBuf,
        profile: Profile,
    }
    #[derive(Deserialize)]
    struct Profile {
        test: bool,
    }
    let messages =
        cargo_test.args(["--no-run", "--message-format=json-render-diagnostics"]).read()?;
    let mut built = messages.lines().flat_map(serde_json::from_str::<Built>);
    // The package's own programs are built too.
    Ok(built.find(|it| it.profile.test).context("cargo built no test")?.executable)
}
