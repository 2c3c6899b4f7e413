//! Worker threads that leave the rest of the process alone.

/// What a worker thread does, until the process ends.
pub trait Body: Sync + 'static {
    /// Runs on the new thread. A panic aborts the process.
    fn run(&'static self) -> !;
}

/// A thread that never exits.
pub struct Thread {
    #[cfg(target_os = "linux")]
    id: libc::pthread_t,
}

// SAFETY: the id is only a name for the thread, which any other thread may use. It is a pointer
// under musl.
unsafe impl Send for Thread {}

/// Kernels need less than 64 KiB in an optimised build, but many times that in a debug build.
const STACK_BYTES: usize = 2 << 20;

/// Starts a thread named `ferroblas`, or returns `None` if the system cannot.
///
/// It blocks every asynchronous signal, so those go to the program's own threads. On Linux it calls
/// no `malloc` unless `body` does.
pub fn spawn<B: Body>(body: &'static B) -> Option<Thread> {
    crate::libraries::keep_ours_loaded();
    with_signals_blocked(|| create(body))
}

/// Binds `threads` to [the process's CPUs](crate::affinity).
pub fn bind_to_process<'a>(threads: impl Iterator<Item = &'a Thread>) {
    #[cfg(target_os = "linux")]
    if let Some(cpus) = crate::affinity::CpuSet::of_process() {
        // SAFETY: the body of a `Thread` never returns, so the thread has not exited.
        threads.for_each(|thread| unsafe { cpus.apply_to(thread.id) });
    }
    #[cfg(not(target_os = "linux"))]
    drop(threads);
}

/// A new thread inherits its creator's signal mask. Were it to block the signals itself, one could
/// reach it first.
#[cfg(all(unix, not(target_family = "wasm")))]
fn with_signals_blocked<R>(create: impl FnOnce() -> R) -> R {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    // SAFETY: all zeros is a valid `sigset_t`, and both sets outlive the calls that are given them.
    unsafe {
        let mut blocked = std::mem::zeroed();
        let mut previous = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        // A thread's own faults must still reach the program's handlers.
        for fault in [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS] {
            libc::sigdelset(&mut blocked, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut previous);
        let created = create();
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous, std::ptr::null_mut());
        created
    }
}

#[cfg(not(all(unix, not(target_family = "wasm"))))]
fn with_signals_blocked<R>(create: impl FnOnce() -> R) -> R {
    create()
}

#[cfg(target_os = "linux")]
fn create<B: Body>(body: &'static B) -> Option<Thread> {
    use libc::{c_void, pthread_attr_t};

    extern "C" fn start<B: Body>(body: *mut c_void) -> *mut c_void {
        // SAFETY: `create` passes a `&'static B`, and `B` is `Sync`.
        unsafe { &*body.cast::<B>() }.run()
    }

    /// glibc takes a thread's static thread-local storage out of its stack, and a Fortran program's
    /// `threadprivate` arrays can be larger than our whole stack. musl adds it by itself.
    fn thread_local_bytes(attributes: &pthread_attr_t) -> usize {
        type MinStack = unsafe extern "C" fn(*const pthread_attr_t) -> usize;
        // SAFETY: this is the signature of glibc's function, and a null address becomes `None`.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, c"__pthread_get_minstack".as_ptr());
            let min_stack = std::mem::transmute::<*mut c_void, Option<MinStack>>(address);
            min_stack.map_or(0, |min_stack| min_stack(attributes))
        }
    }

    // SAFETY: the attributes are initialised before they are used, and destroyed afterwards.
    // `start::<B>` gets the argument that it expects. The id is used only if a thread was made.
    unsafe {
        let mut attributes = std::mem::zeroed();
        let mut id = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        let stack_bytes = STACK_BYTES + thread_local_bytes(&attributes);
        libc::pthread_attr_setstacksize(&mut attributes, stack_bytes);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        let argument = std::ptr::from_ref(body).cast_mut().cast();
        let status = libc::pthread_create(&mut id, &attributes, start::<B>, argument);
        libc::pthread_attr_destroy(&mut attributes);
        (status == 0).then(|| {
            libc::pthread_setname_np(id, c"ferroblas".as_ptr());
            Thread { id }
        })
    }
}

#[cfg(not(target_os = "linux"))]
fn create<B: Body>(body: &'static B) -> Option<Thread> {
    if !crate::memory::has_room(crate::memory::SMALL_JOB_BYTES) {
        return None;
    }
    let builder = std::thread::Builder::new().name("ferroblas".into()).stack_size(STACK_BYTES);
    builder.spawn(|| body.run()).ok().map(|_| Thread {})
}
