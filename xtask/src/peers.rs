//! `cargo xtask peers`: installs the rival BLAS libraries under `target/peers`.

use anyhow::{Context, Result};
use std::{env, fs, path::Path, path::PathBuf};
use xshell::cmd;

struct Peer {
    name: &'static str,
    /// The Python wheels that hold it. faer has none, and is built from source.
    wheels: &'static [&'static str],
    /// The prefixes of its libraries' file names, in the order that they are loaded.
    libraries: &'static [&'static str],
}

const PEERS: [Peer; 4] = [
    Peer {
        name: "openblas",
        wheels: &["scipy-openblas32==0.3.34.*"],
        libraries: &["libscipy_openblas"],
    },
    Peer {
        name: "aocl",
        wheels: &["aoclda==5.3.*"],
        libraries: &["libomp-", "libblis-mt-", "libaoclutils-", "libflame-"],
    },
    Peer {
        name: "mkl",
        wheels: &["mkl==2026.*", "intel-openmp==2026.*"],
        libraries: &["libiomp5.so", "libmkl_rt.so"],
    },
    Peer { name: "faer", wheels: &[], libraries: &["libfaer_peer"] },
];

impl Peer {
    fn folder(&self) -> PathBuf {
        crate::target().join("peers").join(self.name)
    }

    /// Its libraries, if they are all there.
    fn find(&self) -> Option<Vec<PathBuf>> {
        self.libraries.iter().map(|prefix| find_file(&self.folder(), prefix)).collect()
    }

    fn install(&self) -> Result<()> {
        let shell = crate::shell()?;
        // Install into a staging folder and rename it, so that an interrupted install does not look
        // complete.
        let staging = self.folder().with_extension("partial");
        shell.remove_path(&staging)?;
        if self.wheels.is_empty() {
            let build = crate::target().join("peers/faer-build");
            cmd!(
                shell,
                "cargo build --release --manifest-path xtask/faer/Cargo.toml --target-dir {build}"
            )
            .run()?;
            let library = format!("libfaer_peer{}", env::consts::DLL_SUFFIX);
            shell.copy_file(build.join("release").join(library), shell.create_dir(&staging)?)?;
        } else {
            let wheels = self.wheels;
            let downloads = shell.create_temp_dir()?;
            let downloads = downloads.path();
            // Only the shared libraries are used, so the wheel's Python version does not matter.
            let any_wheel = ["--no-deps", "--only-binary=:all:", "--python-version=3.11"];
            cmd!(
                shell,
                "python3 -m pip download --quiet {any_wheel...} --dest {downloads} {wheels...}"
            )
            .run()?;
            for wheel in shell.read_dir(downloads)? {
                cmd!(shell, "python3 -m zipfile --extract {wheel} {staging}").quiet().run()?;
            }
        }
        shell.remove_path(self.folder())?;
        fs::rename(staging, self.folder())?;
        self.find().map(drop).context("the wheel does not hold the expected libraries")
    }
}

fn find_file(folder: &Path, prefix: &str) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| match entry.path() {
        path if path.is_dir() => find_file(&path, prefix),
        path => entry.file_name().to_string_lossy().starts_with(prefix).then_some(path),
    })
}

/// Installs every missing peer. One failure does not stop the others, since not every vendor has a
/// wheel for every platform.
pub fn install() -> Result<()> {
    let mut failed = Vec::new();
    // faer is built from our own source, which may have changed.
    for peer in PEERS.iter().filter(|peer| peer.wheels.is_empty() || peer.find().is_none()) {
        if let Err(error) = peer.install() {
            eprintln!("{}: {error:#}", peer.name);
            failed.push(peer.name);
        }
    }
    anyhow::ensure!(
        failed.is_empty(),
        "could not install {}; bench races the rest",
        failed.join(", ")
    );
    Ok(())
}

/// The name and the libraries of each installed peer.
pub fn installed() -> impl Iterator<Item = (&'static str, Vec<PathBuf>)> {
    PEERS.iter().filter_map(|peer| Some((peer.name, peer.find()?)))
}

/// A `--peer` flag for each installed peer.
pub fn flags() -> Result<Vec<String>> {
    installed()
        .map(|(name, paths)| Ok(format!("--peer={name}={}", env::join_paths(paths)?.display())))
        .collect()
}
