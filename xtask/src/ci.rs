//! `cargo xtask ci`: everything that is checked, once `.ci/run` has installed what it needs.

use crate::install::{self, Source};
use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use serde::Deserialize;
use std::{fs::File, path::Path, path::PathBuf, process::Command, sync::OnceLock, time::Instant};
use xshell::{Cmd, Shell, cmd};

#[derive(clap::Args)]
pub struct Options {
    /// Run the slow jobs whole, not a short subset
    #[arg(long)]
    full: bool,
    /// The jobs to run [default: all]
    jobs: Vec<Job>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Job {
    /// Formatting, clippy, check and rustdoc
    Lint,
    /// The workspace's tests, one pass of each benchmark, and the host's examples
    Test,
    /// Other people's programs and suites, on the release library
    Outside,
    /// The committed GPU kernels are fresh, and no product spills registers
    Codegen,
    /// The device tests on lavapipe, under Vulkan's validation layer
    Vulkan,
    /// AMD's compiler, headers and runtime, without a card
    Hip,
    /// The routines' tests on rayon's threads
    Rayon,
    /// The routines' tests under AddressSanitizer
    Sanitizer,
    /// The routines' tests on an emulated AVX-512 processor; with --full, Netlib's testers too. On
    /// a real one it runs only when named
    Avx512,
    /// The kernel's and the host's tests on emulated processors without AVX-512 and without AVX
    OldX86,
    /// No tile has a call, or a spill in its inner loop
    Assembly,
    /// The same tests for aarch64, under qemu; with --full, that check too
    Arm,
    /// Products, and the SIMD layer's tests, in wasm under node; with --full, those tests optimised
    Wasm,
    /// Builds for bare metal, and checks for Windows and macOS
    Compiled,
    /// New projects and `cargo install`, from the last commit; with --full, from the packages too
    Install,
}

/// These have build folders of their own, so they can use what time the others leave idle.
const ASIDE: [Job; 4] = [Job::Arm, Job::Wasm, Job::Compiled, Job::Install];

pub fn run(options: &Options) -> Result<()> {
    if !options.jobs.is_empty() {
        return run_jobs(&options.jobs, options.full);
    }
    let names = ASIDE.map(|job| format!("{job:?}").to_lowercase());
    let (log, mut aside) = (crate::target().join("ci-aside.log"), Command::new("nice"));
    aside.arg("-n19").arg(std::env::current_exe()?).arg("ci").args(names);
    let output = File::create(&log)?;
    aside.args(options.full.then_some("--full")).stdout(output.try_clone()?).stderr(output);
    let mut aside = aside.spawn()?;
    let mut own = Job::value_variants().to_vec();
    own.retain(|job| !ASIDE.contains(job));
    if std::fs::read_to_string("/proc/cpuinfo")?.contains("avx512vl") {
        eprintln!("== Avx512 is left out: the other jobs run its tests on this processor itself");
        own.retain(|&job| job != Job::Avx512);
    }
    let (passed, status) = (run_jobs(&own, options.full), aside.wait()?);
    eprint!("{}", std::fs::read_to_string(log)?);
    passed?;
    ensure!(status.success(), "one of {ASIDE:?} failed");
    Ok(())
}

/// Runs all the jobs, even after one has failed.
fn run_jobs(jobs: &[Job], full: bool) -> Result<()> {
    let mut failed = Vec::new();
    for &job in jobs {
        let start = Instant::now();
        match run_job(job, full) {
            Ok(()) => eprintln!("== {job:?} passed in {} s", start.elapsed().as_secs()),
            Err(error) => {
                eprintln!("== {job:?} FAILED: {error:#}");
                failed.push(job);
            }
        }
    }
    ensure!(failed.is_empty(), "{failed:?} failed");
    Ok(())
}

/// Where `.ci/run` installs what Debian does not have.
pub fn tools() -> PathBuf {
    crate::root().join("target/tools")
}

/// The arguments that leave out the tests on large operands, unless `full`.
pub fn slow_tests(full: bool) -> &'static [&'static str] {
    if full { &[] } else { &["--skip=long_sides", "--skip=large_", "--skip=scratch_is_bounded"] }
}

/// The variable that limits each property's cases. One that has few has very large ones, so no job
/// raises their number.
pub const MOST_CASES: &str = "FERROBLAS_TEST_MOST_CASES";

/// Lets each property run at `most` so many cases, unless `full`.
fn limit_cases(shell: &Shell, full: bool, most: u32) {
    if !full {
        shell.set_var(MOST_CASES, most.to_string());
    }
}

/// The C libraries, built once for all the jobs that use them. The program beside them is the tests'
/// build, unless `full`.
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
    let driver = tools().join("vulkan/share/vulkan/icd.d/lvp_icd.x86_64.json");
    shell.set_var("VK_ICD_FILENAMES", driver);
}

fn run_job(job: Job, full: bool) -> Result<()> {
    let shell = crate::shell()?;
    match job {
        Job::Lint => {
            cmd!(shell, "cargo fmt --all --check").run()?;
            for apart in ["xtask/faer", "tests/outside/ndarray"] {
                cmd!(shell, "cargo fmt --manifest-path {apart}/Cargo.toml --check").run()?;
            }
            cmd!(shell, "cargo clippy --workspace --all-targets -- -D warnings").run()?;
            cmd!(shell, "cargo check --locked --workspace").run()?;
            let everything = ["--workspace", "--all-targets", "--all-features"];
            cmd!(shell, "cargo clippy {everything...} -- -D warnings").run()?;
            cmd!(shell, "cargo clippy --workspace --all-features --test outside -- -D warnings")
                .run()?;
            for features in ["", "cuda,cuda-12000", "hip", "vulkan"] {
                let alone = ["--package=ferroblas-device", "--no-default-features", "--features"];
                cmd!(shell, "cargo clippy {alone...} {features} -- -D warnings").run()?;
            }
            let doc = cmd!(shell, "cargo doc --workspace --all-features --no-deps");
            doc.env("RUSTDOCFLAGS", "-D warnings").run()?;
        }
        Job::Test => {
            cmd!(shell, "cargo test --workspace").run()?;
            cmd!(shell, "cargo test --workspace --test simd -- --ignored")
                .args(if full { &[][..] } else { &["--skip", "many_millions"] })
                .run()?;
            cmd!(shell, "cargo test --workspace --bench * -- --quiet").run()?;
            for name in ["cholesky", "conjugate_gradients"] {
                let example = crate::target().join("debug/examples").join(name);
                cmd!(shell, "{example}").run()?;
            }
        }
        Job::Outside => {
            shell.set_var("FERROBLAS_DIST", dist(full)?);
            let with_papi = crate::target().join("dist-papi");
            let options = [crate::dist::PAPI, crate::dist::UNOPTIMISED];
            crate::dist::libraries(&with_papi.join("lib"), &options)?;
            shell.set_var("FERROBLAS_DIST_PAPI", with_papi);
            shell.set_var("FERROBLAS_TOOLS", tools());
            cmd!(shell, "cargo test --workspace --test outside -- --nocapture").run()?;
        }
        Job::Codegen => {
            crate::codegen::run(&crate::codegen::Options {
                check: true,
                verbose: false,
                only: None,
            })?;
        }
        Job::Vulkan => {
            let suite = test_program(cmd!(shell, "cargo test --workspace --test device"))?;
            let program = test_program(cmd!(shell, "cargo test --workspace --test program"))?;
            cmd!(shell, "cargo build --workspace --profile test --examples").run()?;
            let (prefix, log) = (tools().join("vulkan"), crate::target().join("validation.log"));
            use_lavapipe(&shell);
            for name in ["device_cholesky", "device_conjugate_gradients"] {
                let example = crate::target().join("debug/examples").join(name);
                cmd!(shell, "{example} vulkan:0").run()?;
            }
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
        }
        Job::Hip => {
            shell.set_var("ROCM_PATH", tools().join("hip"));
            shell.set_var("FERROBLAS_HIP_HEADERS", tools().join("hip-headers/usr/include"));
            cmd!(shell, "cargo test --workspace --test hip -- --ignored").run()?;
        }
        Job::Rayon => {
            shell.set_var("RAYON_NUM_THREADS", "8");
            limit_cases(&shell, full, 5);
            cmd!(shell, "cargo test --workspace --features ferroblas-tests/rayon")
                .args(["--test", "routines", "--test", "counters"])
                .run()?;
        }
        Job::Sanitizer => {
            // The sanitizer is unstable, and naming the target keeps it out of build scripts.
            shell.set_var("RUSTC_BOOTSTRAP", "1");
            // These halve the build. Checks become calls, which run slower; variables' scopes are
            // left to --full, and overflows to the plain tests.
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
            limit_cases(&shell, full, 6);
            let test = cmd!(shell, "cargo test --no-default-features --target host-tuple");
            // Forking and the sanitizer's own locks do not mix.
            let skips = ["--skip=process::"].iter().chain(slow_tests(full));
            test.args(["--package=ferroblas-tests", "--test=routines", "--test=contract", "--"])
                .args(skips)
                .run()?;
        }
        Job::Avx512 => emulated_avx512(&shell, full)?,
        Job::OldX86 => crate::targets::old_x86(full)?,
        Job::Assembly => crate::assembly::check_x86()?,
        Job::Arm => crate::targets::arm(full)?,
        Job::Wasm => crate::targets::wasm(full)?,
        Job::Compiled => crate::targets::compiled()?,
        Job::Install => {
            install::check(Source::Git, false)?;
            if full {
                install::check(Source::Packages, true)?;
            }
        }
    }
    Ok(())
}

/// An emulator has one thread, so the routines' tests and Netlib's testers get one each.
fn emulated_avx512(shell: &Shell, full: bool) -> Result<()> {
    let tests = test_program(cmd!(shell, "cargo test --workspace --test routines"))?;
    // Under Bochs 2.7 a cast fails and an instruction is refused. Real processors pass.
    eprintln!("The SIMD layer's own tests run on AVX-512 only where a processor has it");
    let (cases, settings) = (if full { 60 } else { 3 }, "export FERROBLAS_ISA=avx512 TMPDIR=/run");
    // Bochs 2.7 rounds f16 ties away from zero (2049 to 2050), which processors do not. The AVX2
    // kernels use the same instruction, and run that test natively.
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
