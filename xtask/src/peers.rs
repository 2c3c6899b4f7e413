//! `cargo xtask peers`: installs the rival BLAS libraries under `target/peers`.

use anyhow::{Context, Result};
use std::{env, fs, path::Path, path::PathBuf};
use xshell::cmd;

/// Where a peer comes from.
enum Source {
    /// These Python wheels.
    Wheels(&'static [&'static str]),
    /// This package of conda-forge.
    Conda(&'static str),
    /// Our adapter in the folder `xtask/NAME`, which gives a crate the symbols of a C library.
    Adapter,
}

/// What a peer has.
#[derive(Clone, Copy, PartialEq)]
pub enum Routines {
    Blas,
    GemmAndSolvers,
    /// Only products in int8 and bf16.
    Inference,
}

pub struct Peer {
    pub name: &'static str,
    pub routines: Routines,
    source: Source,
    /// The prefixes of its libraries' file names, in the order that they are loaded.
    libraries: &'static [&'static str],
}

const PEERS: [Peer; 6] = [
    // It is loaded first, since it needs its own libstdc++. AOCL would load the system's older one.
    Peer {
        name: "onednn",
        routines: Routines::Inference,
        source: Source::Conda("onednn=3.13.*=omp*"),
        libraries: &["libdnnl.so.3"],
    },
    Peer {
        name: "openblas",
        routines: Routines::Blas,
        source: Source::Wheels(&["scipy-openblas32==0.3.34.*"]),
        libraries: &["libscipy_openblas"],
    },
    Peer {
        name: "aocl",
        routines: Routines::Blas,
        source: Source::Wheels(&["aoclda==5.3.*"]),
        libraries: &["libomp-", "libblis-mt-", "libaoclutils-", "libflame-"],
    },
    Peer {
        name: "mkl",
        routines: Routines::Blas,
        source: Source::Wheels(&["mkl==2026.*", "intel-openmp==2026.*"]),
        libraries: &["libiomp5.so", "libmkl_rt.so"],
    },
    Peer {
        name: "faer",
        routines: Routines::GemmAndSolvers,
        source: Source::Adapter,
        libraries: &["libfaer_peer"],
    },
    Peer {
        name: "gemmkit",
        routines: Routines::Inference,
        source: Source::Adapter,
        libraries: &["libgemmkit_peer"],
    },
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
        match self.source {
            Source::Adapter => {
                let manifest = format!("--manifest-path=xtask/{}/Cargo.toml", self.name);
                let build = crate::target().join(format!("peers/{}-build", self.name));
                cmd!(shell, "cargo build --release {manifest} --target-dir {build}").run()?;
                let library = format!("{}{}", self.libraries[0], env::consts::DLL_SUFFIX);
                shell
                    .copy_file(build.join("release").join(library), shell.create_dir(&staging)?)?;
            }
            Source::Conda(package) => {
                let create =
                    cmd!(shell, "micromamba create -q -y -p {staging} -c conda-forge {package}");
                create.run().context("it needs micromamba")?;
            }
            Source::Wheels(wheels) => {
                let downloads = shell.create_temp_dir()?;
                let downloads = downloads.path();
                // Only the shared libraries are used, so the wheel's Python version does not
                // matter.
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
        }
        shell.remove_path(self.folder())?;
        fs::rename(staging, self.folder())?;
        self.find().map(drop).context("the package does not hold the expected libraries")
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
    // An adapter is built from our own source, which may have changed.
    for peer in
        PEERS.iter().filter(|peer| matches!(peer.source, Source::Adapter) || peer.find().is_none())
    {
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

/// Each installed peer, with its libraries.
pub fn installed() -> impl Iterator<Item = (&'static Peer, Vec<PathBuf>)> {
    PEERS.iter().filter_map(|peer| Some((peer, peer.find()?)))
}

/// A `--peer` flag for each installed peer that is of use to a bench with these `arguments`.
pub fn flags(arguments: &[String]) -> Result<Vec<String>> {
    let mentions = |word| arguments.iter().any(|it| it.contains(word));
    let has_inference = ["inference", "matmul", "census"].into_iter().any(mentions);
    installed()
        .filter(|(peer, _)| has_inference || peer.routines != Routines::Inference)
        .map(|(peer, paths)| {
            Ok(format!("--peer={}={}", peer.name, env::join_paths(paths)?.display()))
        })
        .collect()
}
