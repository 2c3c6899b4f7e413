//! The report that `FERROBLAS_PROFILE` asks for, when the process exits.

use crate::store::{self, LOST_CALLS, Owner, Store};
use crate::{Profile, process::birth};
use ferroblas_os::memory::{SMALL_JOB_BYTES, has_room};
use ferroblas_os::{environment::with_path_variable, print_error};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, process, sync::Mutex};

/// Where launchers put a process's rank: Open MPI, PMIx, MPICH and Intel MPI, MVAPICH.
const RANKS: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK"];

#[derive(Clone)]
enum Destination {
    Stderr,
    /// The file that was named, which other processes may want too.
    Named(PathBuf),
    /// A file of this process's own in the folder that was named. It is made at the first call, so
    /// one that stays empty tells of a process that was killed or left by `_exit`.
    InFolder(PathBuf),
}

/// Locked only under the store's lock, so a fork never finds it held.
static DESTINATION: Mutex<Option<Destination>> = Mutex::new(None);

/// The process that the destination is for.
static STARTED_IN: AtomicU32 = AtomicU32::new(0);

/// Has `report` run at exit: if possible after the program's own handlers, which may make calls.
fn report_at_exit() {
    #[cfg(target_os = "linux")]
    {
        #[used]
        // SAFETY: the section is a list of functions such as this.
        #[unsafe(link_section = ".fini_array")]
        static ON_UNLOAD: extern "C" fn() = report;
        // A linker takes from a static library only what is referred to.
        std::hint::black_box(&ON_UNLOAD);
    }
    #[cfg(not(target_os = "linux"))]
    {
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
        }
        atexit(report);
    }
}

/// Reads the variable at the first call of a process, or of a forked child. If it is not set, this
/// allocates nothing and takes no lock of ours. Returns false if there is no memory to start
/// counting, so that the next call tries again.
#[cold]
pub fn start() -> bool {
    // A wasm module has no process, and no exit to report at.
    if cfg!(target_family = "wasm") {
        return true;
    }
    birth();
    with_path_variable(c"FERROBLAS_PROFILE", |value| {
        let Some(value) = value else { return true };
        let has_memory = has_room(SMALL_JOB_BYTES);
        if has_memory {
            start_report(value)
        } else {
            store::lose(1)
        }
        has_memory
    })
}

fn start_report(value: &OsStr) {
    Store::with(|store| {
        if STARTED_IN.swap(process::id(), Relaxed) == process::id() {
            return;
        }
        // The program may change its folder later.
        let path = std::path::absolute(value).unwrap_or_else(|_| value.into());
        let destination = match path.is_dir() || value.as_encoded_bytes().ends_with(b"/") {
            _ if value == "stderr" => Destination::Stderr,
            true => {
                let wanted = tagged(&path.join("profile.json"), &own_tag());
                Destination::InFolder(create_beside(&wanted).map_or(wanted, |made| made.1))
            }
            false => Destination::Named(path),
        };
        store.profile(Owner::Exit);
        if DESTINATION.lock().is_ok_and(|mut slot| slot.replace(destination).is_none()) {
            report_at_exit();
        }
    });
}

/// What a report needs for each row of the profile, with a wide margin: the row, sorted copies of
/// it, and its text.
const REPORT_BYTES_PER_ROW: usize = 2048;

extern "C" fn report() {
    let explain =
        |cause: &str| print_error(format_args!("ferroblas: there is no profile: {cause}"));
    let no_memory = "no memory was left";
    if STARTED_IN.load(Relaxed) != process::id() {
        if LOST_CALLS.load(Relaxed) > 0 {
            explain(no_memory);
        }
        return;
    } else if store::is_interrupted() {
        return explain("a signal handler called exit while a call was counted");
    } else if !has_room(SMALL_JOB_BYTES) {
        return explain(no_memory);
    }
    let (profile, destination) = Store::with(|store| {
        (store.close(Owner::Exit), DESTINATION.lock().ok().and_then(|slot| slot.clone()))
    });
    if !has_room(SMALL_JOB_BYTES + profile.len() * REPORT_BYTES_PER_ROW) {
        return explain(no_memory);
    }
    if let lost @ 1.. = LOST_CALLS.load(Relaxed) {
        say(&format!("the profile lacks about {lost} calls, made while no memory was left"));
    }
    let Some(destination) = destination.filter(|_| !profile.is_empty()) else { return };
    let (path, written) = match &destination {
        Destination::Stderr => return say(&format!("{}:\n{profile}", title())),
        Destination::Named(path) => (path, write_named(path, &text_for(path, &profile))),
        Destination::InFolder(path) => (path, fs::write(path, profile.to_json())),
    };
    if let Err(error) = written {
        say(&format!("cannot write {}: {error}; {}:\n{profile}", path.display(), title()));
    }
}

/// In one write, so that the reports of several processes do not mix.
fn say(text: &str) {
    let _ = io::stderr().write_all(format!("ferroblas: {text}\n").as_bytes());
}

fn rank() -> Option<u64> {
    RANKS.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

fn title() -> String {
    let rank = rank().map_or(String::new(), |rank| format!(", rank {rank}"));
    format!("the calls of process {}{rank}", process::id())
}

fn own_tag() -> String {
    format!("pid{}", process::id())
}

fn text_for(path: &Path, profile: &Profile) -> String {
    match path.extension().and_then(|end| end.to_str()).map(str::to_ascii_lowercase).as_deref() {
        Some("csv") => profile.to_csv(),
        Some("txt") => format!("{}\n", profile.table(usize::MAX)),
        _ => profile.to_json(),
    }
}

/// `name.json` as `name.tag.json`.
fn tagged(path: &Path, tag: &str) -> PathBuf {
    let tagged = path.with_extension(tag);
    path.extension().map_or(tagged.clone(), |end| tagged.with_added_extension(end))
}

/// Creates `path`, or if that exists a numbered file beside it.
fn create_beside(path: &Path) -> io::Result<(File, PathBuf)> {
    let numbered = (2u64..).map(|number| tagged(path, &number.to_string()));
    let mut attempts = [path.to_owned()]
        .into_iter()
        .chain(numbered)
        .map(|path| File::create_new(&path).map(|file| (file, path)));
    let is_taken = |error: &io::Error| error.kind() == io::ErrorKind::AlreadyExists;
    attempts.find(|made| !made.as_ref().is_err_and(is_taken)).expect("the numbers are endless")
}

/// Replaces a file from an earlier run, but not one that was written while this process lived.
fn write_named(named: &Path, text: &str) -> io::Result<()> {
    // Such as a pipe, or /dev/stdout, which may also lead to a file that has the program's output.
    if named.starts_with("/dev") && !named.starts_with("/dev/shm")
        || fs::metadata(named).is_ok_and(|found| !found.is_file())
    {
        #[cfg(unix)]
        // SAFETY: a null stream stands for all of them.
        unsafe {
            libc::fflush(std::ptr::null_mut())
        };
        return File::options().append(true).open(named)?.write_all(text.as_bytes());
    }
    let path = rank().map_or(named.to_owned(), |rank| tagged(named, &format!("rank{rank}")));
    let write_own = || {
        let (mut file, own) = create_beside(&tagged(&path, &own_tag()))?;
        file.write_all(text.as_bytes()).map(|()| own)
    };
    if process::id() != birth().id {
        return write_own().map(drop);
    }
    let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
    // Some file systems have no locks. Ranks and children have their own names all the same.
    let _ = file.lock();
    let found = file.metadata()?;
    if found.len() > 0 && found.modified()? >= birth().time {
        let own = write_own()?;
        say(&format!("another process wrote {}, so ours is {}", path.display(), own.display()));
        return Ok(());
    }
    file.set_len(0)?;
    file.write_all(text.as_bytes())
}
