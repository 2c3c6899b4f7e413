//! Finds the C libraries, and runs a command with them preloaded.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, ffi::OsString, fs};
use tempfile::TempDir;

/// The library with our routines.
pub const OURS: &str = "libferroblas.so";
/// The library that counts calls, and passes them on to another BLAS.
pub const FORWARDERS: &str = "libferroblas-forward.so";

/// Checks that `path` loads, and is a BLAS. Returns whether it is ours. If a library cannot be
/// preloaded, the dynamic loader only prints a warning and runs the program without it.
fn check(path: &Path) -> Result<bool> {
    // SAFETY: loading runs the library's initialisers, which preloading it is about to do as well.
    let library = unsafe { libloading::Library::new(path) };
    // It stays loaded, since some BLAS libraries start threads.
    let library = std::mem::ManuallyDrop::new(
        library.with_context(|| format!("cannot load {}", path.display()))?,
    );
    // SAFETY: the symbol is only looked up, and never called.
    let has = |name: &str| unsafe { library.get::<*const ()>(name) }.is_ok();
    let is_blas = ["dgemm_", "dgemm_64_", "cblas_dgemm", "scipy_dgemm_", "scipy_dgemm_64_"]
        .into_iter()
        .any(has);
    ensure!(is_blas, "{} is not a BLAS: it has no dgemm", path.display());
    Ok(has("ferroblas_get_num_threads"))
}

/// The full path of a BLAS that the user has named, and whether it is ours.
pub fn named(path: &Path) -> Result<(PathBuf, bool)> {
    let full = fs::canonicalize(path).with_context(|| format!("cannot find {}", path.display()))?;
    check(&full).map(|is_ours| (full, is_ours))
}

/// Our library `name`: in `../lib` relative to this program, or else where the dynamic loader finds
/// it.
pub fn installed(name: &str) -> Result<PathBuf> {
    let program = env::current_exe()?;
    let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
    let beside = named(&prefix.join("lib").join(name)).map(|(path, _)| path);
    let found =
        beside.or_else(|error| check(Path::new(name)).map(|_| name.into()).map_err(|_| error));
    found.with_context(|| {
        format!(
            "this needs {name}, which `cargo install` cannot build. In ferroblas's repository, run \
             `cargo xtask dist --prefix {}`",
            prefix.display()
        )
    })
}

/// A command whose `LD_PRELOAD` starts with some libraries.
pub struct Preloaded {
    pub command: Command,
    /// Spaces and colons separate the paths in `LD_PRELOAD`. So a library whose path has one is
    /// named by a link in this folder.
    links: Option<TempDir>,
}

impl Preloaded {
    pub fn new(words: &[OsString], libraries: &[PathBuf]) -> Result<Self> {
        let is_plain = |path: &Path| !path.to_string_lossy().contains([' ', ':']);
        let needs_links = !libraries.iter().all(|path| is_plain(path));
        let links = needs_links
            .then(tempfile::tempdir)
            .transpose()
            .context("cannot make a temporary folder")?;
        let mut paths = Vec::new();
        for (index, library) in libraries.iter().enumerate() {
            let mut path = library.clone();
            if let Some(folder) = links.as_ref().filter(|_| !is_plain(library)) {
                path = std::path::absolute(folder.path().join(format!("{index}.so")))?;
                ensure!(is_plain(&path), "LD_PRELOAD cannot name {}: set TMPDIR", path.display());
                #[cfg(unix)]
                std::os::unix::fs::symlink(library, &path)?;
            }
            paths.push(path.into_os_string());
        }
        paths.extend(env::var_os("LD_PRELOAD"));
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env("LD_PRELOAD", paths.join(":".as_ref()));
        Ok(Self { command, links })
    }

    fn cannot_run(&self) -> String {
        format!("cannot run {}", self.command.get_program().display())
    }

    /// Runs the command, and returns its exit status.
    pub fn wait(mut self) -> Result<u8> {
        let mut child = self.command.spawn().with_context(|| self.cannot_run())?;
        survive_signals(child.id());
        Ok(exit_code(child.wait()?))
    }

    /// Replaces this process with the command, so that it gets our process id and our signals. If
    /// there are links to remove afterwards, it waits instead.
    #[cfg_attr(not(unix), allow(unused_mut, reason = "there is no exec"))]
    pub fn exec(mut self) -> Result<u8> {
        if self.links.is_none() {
            #[cfg(unix)]
            return Err(std::os::unix::process::CommandExt::exec(&mut self.command))
                .with_context(|| self.cannot_run());
        }
        self.wait()
    }
}

/// Makes this process survive the signals that end the command, so that it can still report. SIGINT
/// and SIGQUIT are ignored, since the terminal sends them to the child too. SIGTERM and SIGHUP are
/// forwarded to the child.
#[cfg_attr(not(unix), allow(unused_variables, reason = "there are no signals"))]
fn survive_signals(child: u32) {
    #[cfg(unix)]
    {
        use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
        static CHILD: AtomicU32 = AtomicU32::new(0);
        extern "C" fn forward(signal: libc::c_int) {
            // SAFETY: `kill` is async-signal-safe, and takes no pointers.
            unsafe { libc::kill(CHILD.load(Relaxed) as libc::pid_t, signal) };
        }
        CHILD.store(child, Relaxed);
        let ignore = libc::SIG_IGN;
        let forward = forward as *const () as libc::sighandler_t;
        let signals = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP];
        for (signal, handler) in signals.into_iter().zip([ignore, ignore, forward, forward]) {
            // SAFETY: the handler is `SIG_IGN` or `forward`, which only loads an atomic and calls
            // `kill`, and so is async-signal-safe.
            unsafe { libc::signal(signal, handler) };
        }
    }
}

/// The exit status as a shell reports it: 128 plus the signal's number if the command was killed.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().unwrap_or(1) as u8
}
