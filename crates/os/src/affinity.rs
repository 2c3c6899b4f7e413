//! The CPUs that a library's threads may use. Affinity is handled on Linux only.
//!
//! Linux has no affinity mask for a process, only one for each thread, and a new thread inherits
//! its creator's. The main thread's mask stands for the process's here: it is the one that
//! `taskset`, an MPI launcher or the program's `main` sets. The exception is an OpenMP runtime
//! under `OMP_PROC_BIND`, which narrows the main thread to the first of its places. The process
//! then has the CPUs of all the places.

use crate::memory::{SMALL_JOB_BYTES, has_room};

/// The number of threads that can run at once on the process's CPUs, within its cgroup quota.
/// `None` if there is no memory to read the quota.
pub fn parallelism() -> Option<usize> {
    if !has_room(SMALL_JOB_BYTES) {
        return None;
    }
    let count = || std::thread::available_parallelism().map_or(1, usize::from);
    #[cfg(target_os = "linux")]
    if let Some(process) = CpuSet::of_process()
        && let Some(caller) = CpuSet::of_thread(CALLER).filter(|caller| *caller != process)
    {
        // std knows where the quota is, but takes the lesser of it and the calling thread's CPUs.
        // So the caller has the process's mask while it asks.
        // SAFETY: `pthread_self` has no precondition, and gives a thread that is running.
        unsafe {
            process.apply_to(libc::pthread_self());
            let count = count();
            caller.apply_to(libc::pthread_self());
            return Some(count);
        }
    }
    Some(count())
}

/// The thread id that stands for the calling thread.
#[cfg(target_os = "linux")]
const CALLER: libc::pid_t = 0;

/// How the file names of the runtimes start: GNU's, LLVM's, Intel's, NVIDIA's and Cray's.
#[cfg(target_os = "linux")]
const OPENMP_RUNTIMES: [&str; 5] = ["libgomp", "libomp", "libiomp", "libnvomp", "libcraymp"];

/// An affinity mask. libc's own has room for 1,024 CPUs, and Linux allows 8,192.
#[cfg(target_os = "linux")]
#[derive(PartialEq)]
pub(crate) struct CpuSet([usize; MAX_CPUS / WORD_BITS]);

#[cfg(target_os = "linux")]
const MAX_CPUS: usize = 8192;
#[cfg(target_os = "linux")]
const WORD_BITS: usize = usize::BITS as usize;

#[cfg(target_os = "linux")]
impl CpuSet {
    const EMPTY: Self = Self([0; _]);

    fn of_thread(id: libc::pid_t) -> Option<Self> {
        let mut set = Self::EMPTY;
        // SAFETY: the call writes at most the size that it is given, which is the array's.
        let status =
            unsafe { libc::sched_getaffinity(id, size_of::<Self>(), set.0.as_mut_ptr().cast()) };
        (status == 0).then_some(set)
    }

    /// The main thread's CPUs, or those of all OpenMP's places if it is bound to the first.
    pub(crate) fn of_process() -> Option<Self> {
        let mut set = Self::of_thread(std::process::id() as libc::pid_t)?;
        // Asking starts LLVM's OpenMP runtime, so it is not asked without a reason.
        if set.may_be_bound_by_openmp() {
            crate::libraries::for_each(&OPENMP_RUNTIMES, |library| set.widen_to_places(library));
        }
        Some(set)
    }

    fn may_be_bound_by_openmp(&self) -> bool {
        let is_set = |name| crate::environment::with_variable(name, |value| value.is_some());
        let variables = [c"OMP_PROC_BIND", c"OMP_PLACES", c"GOMP_CPU_AFFINITY", c"KMP_AFFINITY"];
        let count: u32 = self.0.iter().map(|word| word.count_ones()).sum();
        // SAFETY: `sysconf` takes any number.
        let online = || unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
        variables.into_iter().any(is_set) && (count as libc::c_long) < online()
    }

    /// Adds all the places of `library`, if that is an OpenMP runtime and this is its first place.
    /// Any other mask was chosen by the program, and stands.
    fn widen_to_places(&mut self, library: &crate::libraries::Library) {
        use libc::c_int;
        // SAFETY: these are the signatures of OpenMP 4.5.
        let functions = unsafe {
            (
                library.function::<extern "C" fn() -> c_int>(c"omp_get_num_places"),
                library.function::<extern "C" fn(c_int) -> c_int>(c"omp_get_place_num_procs"),
                library
                    .function::<unsafe extern "C" fn(c_int, *mut c_int)>(c"omp_get_place_proc_ids"),
            )
        };
        let (Some(place_count), Some(cpu_count), Some(list_cpus)) = functions else { return };
        let add_place = |set: &mut Self, place: c_int| {
            let len = usize::try_from(cpu_count(place)).unwrap_or(0);
            let mut cpus = Vec::new();
            if cpus.try_reserve_exact(len).is_ok() {
                cpus.extend(std::iter::repeat_n(0, len));
                // SAFETY: the list has room for as many CPUs as the runtime says the place has.
                unsafe { list_cpus(place, cpus.as_mut_ptr()) };
                cpus.into_iter().for_each(|cpu| set.insert(cpu as usize));
            }
        };
        let mut first_place = Self::EMPTY;
        add_place(&mut first_place, 0);
        if first_place == *self {
            (1..place_count()).for_each(|place| add_place(self, place));
        }
    }

    pub(crate) fn contains(&self, cpu: usize) -> bool {
        self.0.get(cpu / WORD_BITS).is_some_and(|word| word >> (cpu % WORD_BITS) & 1 == 1)
    }

    fn insert(&mut self, cpu: usize) {
        if let Some(word) = self.0.get_mut(cpu / WORD_BITS) {
            *word |= 1 << (cpu % WORD_BITS);
        }
    }

    /// Binds a thread to these CPUs. If the system refuses, the thread stays where it is.
    ///
    /// # Safety
    /// The thread has not exited.
    pub(crate) unsafe fn apply_to(&self, thread: libc::pthread_t) {
        // SAFETY: the thread exists, and the call reads the size that it is given.
        unsafe { libc::pthread_setaffinity_np(thread, size_of::<Self>(), self.0.as_ptr().cast()) };
    }
}
