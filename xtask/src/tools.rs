//! What CI's jobs need besides Rust, and how each is installed. Debian's packages go into the
//! system, and everything else under `target/tools`.

use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::PathBuf;
use xshell::{Shell, cmd};

/// The packages that compile the Vulkan kernels.
pub const GLSLANG: &str = "glslang=16.6.0 spirv-tools=2026.4";

/// Something that a job needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    /// Debian's packages, with spaces between their names.
    Debian(&'static str),
    /// A kernel for Bochs to boot. It is unpacked, never installed.
    GuestKernel,
    /// A NumPy and a SciPy that link the system's BLAS, which their wheels do not.
    Python,
    /// ruff and mypy, and what the Python package imports.
    PythonLinters,
    Julia,
    /// Vulkan on the CPU, and its validation layer. Debian's are too old.
    Lavapipe,
    /// AMD's runtime and compiler.
    Hip,
    HipHeaders,
    /// The oldest Rust that is supported, with its source and its std for other targets.
    OldestRust,
    Glslang,
    Nvrtc,
    Ptxas,
    Nvdisasm,
}

/// The folder of all that is not Debian's.
pub fn folder() -> PathBuf {
    crate::root().join("target/tools")
}

impl Tool {
    /// Where it is once it is installed.
    pub fn path(self) -> PathBuf {
        folder().join(match self {
            Self::Debian(_) => return "/usr".into(),
            Self::GuestKernel => "guest-kernel",
            Self::Python => "python",
            Self::PythonLinters => "python-linters",
            Self::Julia => "julia",
            Self::Lavapipe => "vulkan",
            Self::Hip => "hip",
            Self::HipHeaders => "hip-headers",
            Self::OldestRust => "rust-1.94",
            Self::Glslang => "glslang",
            Self::Nvrtc => "nvrtc",
            Self::Ptxas => "ptxas",
            Self::Nvdisasm => "nvdisasm",
        })
    }

    /// Installs it unless it is there, and returns its path.
    pub fn installed(self) -> Result<PathBuf> {
        let (shell, path) = (crate::shell()?, self.path());
        // Written last, so that an interrupted installation is not taken for a whole one.
        let mark = path.join(".installed");
        if matches!(self, Self::Debian(_)) || mark.exists() {
            return Ok(path);
        }
        shell.remove_path(&path)?;
        shell.create_dir(folder())?;
        let conda = |packages: &str| {
            let create = cmd!(shell, "micromamba create -q -y -p {path} -c conda-forge");
            create.args(packages.split_whitespace()).run().context("it needs micromamba")
        };
        let pip = |wheel: &str| {
            let install =
                cmd!(shell, "python3 -m pip install -q --no-deps --target {path} {wheel}");
            install.run().context("it needs pip")
        };
        match self {
            Self::Debian(_) => unreachable!("`install` has apt install these"),
            Self::GuestKernel => {
                let depends = cmd!(shell, "apt-cache depends linux-image-cloud-amd64").read()?;
                let image = depends.lines().find_map(|line| line.trim().strip_prefix("Depends: "));
                unpack_debian(&shell, image.context("apt knows no kernel")?, &path)?;
            }
            Self::Python => conda(
                "python=3.14 scipy=1.16.3 scipy-tests pytest hypothesis scikit-learn \
                 libblas=*=*netlib",
            )?,
            Self::PythonLinters => {
                cmd!(shell, "python3 -m venv {path}").run()?;
                let wheels = "hatchling==1.33.0 mypy==2.5.0 ruff==0.17.8 threadpoolctl==3.8.0";
                cmd!(shell, "{path}/bin/pip install -q").args(wheels.split(' ')).run()?;
            }
            Self::Julia => conda("julia=1.12")?,
            Self::Lavapipe => conda("mesa-lavapipe=26.2.3 vulkan-validation-layers=1.4.341")?,
            Self::Hip => conda("hip-runtime-amd=6.3.3")?,
            Self::HipHeaders => unpack_debian(&shell, "libamdhip64-dev", &path)?,
            Self::OldestRust => conda(
                "rust=1.94.0 rust-src=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0 \
                 rust-std-wasm32-unknown-unknown=1.94.0 rust-std-x86_64-pc-windows-msvc=1.94.0 \
                 rust-std-aarch64-apple-darwin=1.94.0",
            )?,
            Self::Glslang => conda(GLSLANG)?,
            Self::Nvrtc => pip(crate::nvrtc::WHEEL)?,
            Self::Ptxas => pip("nvidia-cuda-nvcc-cu12==12.0.140")?,
            Self::Nvdisasm => pip("nvidia-cuda-nvdisasm==13.2.86")?,
        }
        shell.write_file(mark, "")?;
        Ok(path)
    }
}

/// Unpacks one of Debian's packages into `to`, without what it depends on.
fn unpack_debian(shell: &Shell, package: &str, to: &std::path::Path) -> Result<()> {
    let downloads = shell.create_temp_dir()?;
    let _inside = shell.push_dir(downloads.path());
    cmd!(shell, "apt-get download -qq {package}").ignore_stderr().run()?;
    let archives = shell.read_dir(".")?;
    Ok(cmd!(shell, "dpkg -x {archives...} {to}").run()?)
}

/// Installs all of `tools`. Debian's packages need root.
pub fn install(tools: &BTreeSet<Tool>) -> Result<()> {
    let shell = crate::shell()?;
    let packages = tools.iter().flat_map(|tool| match tool {
        Tool::Debian(names) => names.split_whitespace(),
        _ => "".split_whitespace(),
    });
    let packages: BTreeSet<_> = packages.collect();
    if !packages.is_empty() {
        shell.set_var("DEBIAN_FRONTEND", "noninteractive");
        cmd!(shell, "apt-get update -qq").run()?;
        let install = cmd!(shell, "apt-get install -y -qq --no-install-recommends {packages...}");
        install.ignore_stdout().run()?;
    }
    tools.iter().try_for_each(|tool| tool.installed().map(drop))
}
