//! The report that `FERROBLAS_PROFILE` asks for, when the process exits.

use crate::store::{self, LOST_CALLS, Owner, Store};
use crate::{origin::origin, profile::Profile};
use ferroblas_os::memory::{SMALL_JOB_BYTES, has_room};
use ferroblas_os::print_error;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, process, sync::Mutex};

/// The variables in which MPI launchers give a process its rank, in order: Open MPI's, PMIx's,
/// MPICH's and Intel MPI's, and MVAPICH's.
const RANK_VARIABLES: [&str; 4] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK"];

/// The name of the folder in which `ferroblas profile` collects reports. It removes that when it
/// has shown them, and a process that ends later has nobody left to report to.
pub const COLLECTING_FOLDER: &str = "ferroblas-profile-reports";

#[derive(Clone)]
enum Destination {
    Stderr,
    /// `FERROBLAS_PROFILE` names this file. Other processes may have been given the same name.
    Named(PathBuf),
    /// `FERROBLAS_PROFILE` names a folder, and this is the process's own file in it. The file is
    /// created at the first call, so an empty one shows that a process was killed or called
    /// `_exit`.
    InFolder(PathBuf),
}

/// Locked only under the store's lock, so a fork never finds it held.
static DESTINATION: Mutex<Option<Destination>> = Mutex::new(None);

/// The id of the process that set `DESTINATION`. A forked child has to set its own.
static SCHEDULED_PID: AtomicU32 = AtomicU32::new(0);

/// Registers [`report`] to run at exit. On Linux it is a destructor, which runs after the program's
/// `atexit` handlers, because those may still make BLAS calls.
fn register_exit_handler() {
    #[cfg(target_os = "linux")]
    {
        #[used]
        // SAFETY: `.fini_array` holds pointers to C functions without arguments, as `report` is.
        #[unsafe(link_section = ".fini_array")]
        static ON_UNLOAD: extern "C" fn() = report;
        // Without a reference to it, the linker would leave the destructor in the static library.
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

/// Opens the profile that is reported at exit, and chooses its destination from `value`, the value
/// of `FERROBLAS_PROFILE`. Only the first call in each process has an effect.
pub fn schedule_report(store: &mut Store, value: &OsStr) {
    if SCHEDULED_PID.swap(process::id(), Relaxed) == process::id() {
        return;
    }
    // Resolve the path now, since the program may change its working directory.
    let path = std::path::absolute(value).unwrap_or_else(|_| value.into());
    let destination = if value == "stderr" {
        Destination::Stderr
    } else if path.is_dir() || value.as_encoded_bytes().ends_with(b"/") {
        let wanted = tagged(&path.join("profile.json"), &pid_tag());
        Destination::InFolder(create_unique(&wanted).map_or(wanted, |(_, created)| created))
    } else {
        Destination::Named(path)
    };
    store.profile(Owner::Exit);
    // A forked child inherits its parent's destination, and the exit handler with it.
    if DESTINATION.lock().is_ok_and(|mut slot| slot.replace(destination).is_none()) {
        register_exit_handler();
    }
}

/// The memory that the report needs for each row of the profile, with a wide margin. It covers the
/// row, its sorted copies and its text.
const REPORT_BYTES_PER_ROW: usize = 2048;

/// The exit handler. It probes for memory before it allocates, because a failed allocation would
/// abort the process and change its exit status.
extern "C" fn report() {
    let explain =
        |cause: &str| print_error(format_args!("ferroblas: there is no profile: {cause}"));
    let no_memory = "no memory was left";
    if SCHEDULED_PID.load(Relaxed) != process::id() {
        if LOST_CALLS.load(Relaxed) > 0 {
            explain(no_memory);
        }
        return;
    } else if store::is_interrupted() {
        return explain("a signal handler called exit while a call was counted");
    } else if !has_room(SMALL_JOB_BYTES) {
        return explain(no_memory);
    }
    let (mut profile, destination) = Store::with(|store| {
        (store.close(Owner::Exit), DESTINATION.lock().ok().and_then(|slot| slot.clone()))
    });
    if !has_room(SMALL_JOB_BYTES + profile.len() * REPORT_BYTES_PER_ROW) {
        return explain(no_memory);
    }
    if let lost @ 1.. = LOST_CALLS.load(Relaxed) {
        print_message(&format!(
            "the profile lacks about {lost} calls, made while no memory was left"
        ));
    }
    let Some(destination) = destination.filter(|_| !profile.is_empty()) else { return };
    profile.note_loaded_libraries();
    let (path, written) = match &destination {
        Destination::Stderr => return print_message(&format!("{}:\n{profile}", title())),
        Destination::Named(path) => (path, write_named(path, &text_for(path, &profile))),
        Destination::InFolder(path) => (path, fs::write(path, profile.to_json())),
    };
    let is_too_late =
        path.parent().is_some_and(|it| it.ends_with(COLLECTING_FOLDER) && !it.exists());
    if let Err(error) = written
        && !is_too_late
    {
        print_message(&format!(
            "cannot write {}: {error}; {}:\n{profile}",
            path.display(),
            title()
        ));
    }
}

/// Prints to standard error in one write, so that several processes' reports do not interleave.
fn print_message(text: &str) {
    let _ = io::stderr().write_all(format!("ferroblas: {text}\n").as_bytes());
}

/// This process's rank, if an MPI launcher has started it.
pub fn rank() -> Option<u64> {
    RANK_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

fn title() -> String {
    let rank = rank().map_or(String::new(), |rank| format!(", rank {rank}"));
    format!("the calls of process {}{rank}", process::id())
}

fn pid_tag() -> String {
    format!("pid{}", process::id())
}

/// The profile in the format that the extension of `path` asks for.
fn text_for(path: &Path, profile: &Profile) -> String {
    match path.extension().and_then(|end| end.to_str()).map(str::to_ascii_lowercase).as_deref() {
        Some("csv") => profile.to_csv(),
        Some("txt") => format!("{}\n", profile.table(usize::MAX)),
        _ => profile.to_json(),
    }
}

/// Inserts `tag` before the extension: `name.json` becomes `name.tag.json`.
pub fn tagged(path: &Path, tag: &str) -> PathBuf {
    let tagged = path.with_extension(tag);
    path.extension().map_or(tagged.clone(), |end| tagged.with_added_extension(end))
}

/// Creates a new file at `path`, or if that exists at the first free one of `name.2.json`,
/// `name.3.json` and so on. Returns the file and its path.
fn create_unique(path: &Path) -> io::Result<(File, PathBuf)> {
    let numbered = (2u64..).map(|number| tagged(path, &number.to_string()));
    let mut attempts = [path.to_owned()]
        .into_iter()
        .chain(numbered)
        .map(|path| File::create_new(&path).map(|file| (file, path)));
    let is_taken = |error: &io::Error| error.kind() == io::ErrorKind::AlreadyExists;
    attempts.find(|made| !made.as_ref().is_err_and(is_taken)).expect("the numbers are endless")
}

/// Writes the report to the file that `FERROBLAS_PROFILE` names, with a rank's or a forked child's
/// tag added. A file from an earlier run is replaced. If another process wrote the file while this
/// one ran, that file is kept and the report goes to `name.pidN.json`.
fn write_named(named: &Path, text: &str) -> io::Result<()> {
    // Devices and pipes are appended to. /dev/stdout is recognised by its name, because it may be
    // redirected to a regular file that holds the program's own output.
    if named.starts_with("/dev") && !named.starts_with("/dev/shm")
        || fs::metadata(named).is_ok_and(|found| !found.is_file())
    {
        #[cfg(unix)]
        // SAFETY: `fflush` accepts a null pointer, and then flushes every open C stream.
        unsafe {
            libc::fflush(std::ptr::null_mut())
        };
        return File::options().append(true).open(named)?.write_all(text.as_bytes());
    }
    let path = rank().map_or(named.to_owned(), |rank| tagged(named, &format!("rank{rank}")));
    let write_own = || {
        let (mut file, own) = create_unique(&tagged(&path, &pid_tag()))?;
        file.write_all(text.as_bytes()).map(|()| own)
    };
    let is_forked_child = process::id() != origin().pid;
    if is_forked_child {
        return write_own().map(drop);
    }
    let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
    // Some file systems cannot lock. Ranks and children still do not collide, as their names
    // differ.
    let _ = file.lock();
    // By its name, since another process may have replaced the file while this one waited.
    let found = fs::metadata(&path)?;
    if found.len() > 0 && found.modified()? >= origin().time {
        let own = write_own()?;
        print_message(&format!(
            "another process wrote {}, so ours is {}",
            path.display(),
            own.display()
        ));
        return Ok(());
    }
    // It is written beside the old one and renamed, so that a full disk does not destroy that.
    let path = fs::canonicalize(&path)?;
    match create_unique(&path.with_added_extension("partial")) {
        Ok((mut new, beside)) => {
            let _ = new.set_permissions(found.permissions());
            let written = new.write_all(text.as_bytes());
            if written.is_ok() && fs::rename(&beside, &path).is_ok() {
                return Ok(());
            }
            let _ = fs::remove_file(beside);
            written?;
        }
        Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
        Err(_) => {}
    }
    // The folder is not ours to write in, or the file is a mount point.
    file.set_len(0)?;
    file.write_all(text.as_bytes())
}
