//! Links the C libraries from one build of `ferroblas-abi`.
//!
//! rustc makes the static library. The system's linker makes each shared library from that, since
//! they export different names, and rustc offers no choice of those.

use crate::dist::SYSTEM_LIBRARIES;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

type Names = BTreeSet<String>;

/// The start of the name of a symbol's twin, which passes its calls on to another BLAS.
const FORWARDER: &str = "ferroblas_forward_";

/// What the example `symbols` of `ferroblas-abi` lists.
struct Listing(String);

impl Listing {
    fn with(&self, property: &str) -> Names {
        let pairs = self.0.lines().filter_map(|line| line.split_once(' '));
        pairs.filter(|pair| pair.0 == property).map(|pair| pair.1.into()).collect()
    }
}

/// Links the libraries in cargo's folder `built`, and returns their paths.
pub fn libraries(shell: &Shell, built: &Path) -> Result<[PathBuf; 4]> {
    let lister = built.join("examples/symbols");
    let listing = Listing(cmd!(shell, "{lister}").read()?);
    let [solvers, extensions, forwarded, aliases] =
        ["solver", "extension", "forwarded", "alias"].map(|it| listing.with(it));
    let mut exported =
        defined(shell, &["--dynamic"], &with_rustc(shell, built, "cdylib", "exports.so")?)?;
    exported.retain(|name| !name.starts_with(FORWARDER));

    let archive = with_rustc(shell, built, "staticlib", "libferroblas.a")?;
    // With LLVM's bitcode in it, binutils would read an object through a plugin of another version.
    cmd!(shell, "objcopy --remove-section=.llvmbc --remove-section=.llvmcmd {archive}")
        .quiet()
        .run()?;
    let forwarders = built.join("forwarders.a");
    shell.copy_file(&archive, &forwarders)?;
    keep_names(shell, &forwarders, |name| {
        name.strip_prefix(FORWARDER).filter(|it| forwarded.contains(*it))
    })?;
    let forward = shared(shell, &forwarders, "libferroblas-forward.so", &forwarded, &aliases)?;

    keep_names(shell, &archive, |name| exported.contains(name).then_some(name))?;
    let whole = shared(shell, &archive, "libferroblas.so", &exported, &aliases)?;
    // It stands in for the system's BLAS, beneath the system's LAPACK.
    let blas = shared(shell, &archive, "libblas.so.3", &(&exported - &solvers), &Names::new())?;

    // Where a program also links the archive of OpenBLAS or of a LAPACK, their definitions win.
    let yields = |name: &&String| {
        let is_listed = solvers.contains(*name) || extensions.contains(*name);
        is_listed || name.starts_with("openblas_") || name.starts_with("lsame_")
    };
    let list = archive.with_extension("weak");
    shell.write_file(&list, lines(exported.iter().filter(yields), |name| name.into()))?;
    cmd!(shell, "objcopy --weaken-symbols={list} {archive}").quiet().run()?;
    Ok([whole, blas, forward, archive])
}

fn lines<'a>(names: impl IntoIterator<Item = &'a String>, line: impl Fn(&str) -> String) -> String {
    names.into_iter().map(|name| line(name) + "\n").collect()
}

/// Cargo cannot link again without compiling again, so rustc links an empty crate to ours.
fn with_rustc(shell: &Shell, built: &Path, kind: &str, name: &str) -> Result<PathBuf> {
    let rustc = shell.var("RUSTC").unwrap_or_else(|_| "rustc".into());
    let linked = built.join(name);
    cmd!(shell, "{rustc} - --crate-name=ferroblas --crate-type={kind} -o {linked} -O")
        .arg(format!("-Ldependency={}/deps", built.display()))
        .arg(format!("--extern=ferroblas_abi={}/libferroblas_abi.rlib", built.display()))
        .stdin("extern crate ferroblas_abi;")
        .quiet()
        .run()?;
    Ok(linked)
}

fn defined(shell: &Shell, options: &[&str], file: &Path) -> Result<Names> {
    let nm = cmd!(shell, "nm --defined-only --extern-only --format=just-symbols {options...}");
    Ok(nm.arg(file).ignore_stderr().read()?.lines().map(String::from).collect())
}

/// Gives each C symbol of `archive` the name that `public_name` gives it, or else a private one.
///
/// rustc puts its own `sqrt`, `fmod`, `__divdc3` and hundreds more into a static library. A linker
/// that meets the archive before libm and libgcc would give those to the whole program.
fn keep_names(
    shell: &Shell,
    archive: &Path,
    public_name: impl Fn(&str) -> Option<&str>,
) -> Result<()> {
    let mut names = defined(shell, &[], archive)?;
    let is_mangled = |name: &str| name.starts_with("_ZN") || name.starts_with("_R");
    names.retain(|name| !is_mangled(name) && public_name(name) != Some(name));
    let rename = |name: &str| match public_name(name) {
        Some(public) => format!("{name} {public}"),
        None => format!("{name} ferroblas.private.{name}"),
    };
    let list = archive.with_extension("renames");
    shell.write_file(&list, lines(&names, rename))?;
    Ok(cmd!(shell, "objcopy --redefine-syms={list} {archive}").quiet().run()?)
}

/// Links a shared library beside `archive`. It exports only the `exported` names, and those of the
/// `aliases`, each `ALIAS=NAME`, that stand for one of them.
fn shared(
    shell: &Shell,
    archive: &Path,
    name: &str,
    exported: &Names,
    aliases: &Names,
) -> Result<PathBuf> {
    let library = archive.with_file_name(name);
    let aliases = aliases
        .iter()
        .filter_map(|it| it.split_once('='))
        .filter(|(_, name)| exported.contains(*name));
    let (definitions, alias_names): (String, Names) =
        aliases.map(|(alias, name)| (format!("{alias} = {name};\n"), alias.into())).unzip();
    let globals = lines(&(exported | &alias_names), |name| format!("{name};"));
    let script = archive.with_file_name(format!("{name}.ld"));
    shell.write_file(
        &script,
        format!("{definitions}VERSION {{ {{ global:\n{globals}local: *; }}; }}\n"),
    )?;
    cmd!(shell, "cc -shared -o {library} {script}")
        // `nodelete`, because the pool's threads and the fork handler outlive any dlclose.
        .arg(format!("-Wl,-soname,{name},-z,nodelete,-z,relro,-z,now,-z,noexecstack,-z,defs"))
        .args(["-Wl,--gc-sections,--strip-debug,--as-needed", "-Wl,--whole-archive"])
        .arg(archive)
        .arg("-Wl,--no-whole-archive")
        .args(SYSTEM_LIBRARIES)
        .quiet()
        .run()?;
    Ok(library)
}
