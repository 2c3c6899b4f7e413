//! Where the counts are kept.
//!
//! Each thread adds its calls to its own hash table, a [`Shard`], so threads do not contend. The
//! one [`Store`] holds the open profiles. Every shard is drained into them whenever a profile is
//! opened, closed or read, and a single shard is drained when it fills up or its thread exits.

use crate::profile::{Profile, Table, Totals};
use crate::{Call, DeviceId, clock::Rate};
use ferroblas_os::ThreadKey;
use ferroblas_os::memory::{SMALL_JOB_BYTES, has_room};
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The number of distinct calls at which a thread drains its shard, and so takes the store's lock.
/// It is 7/8 of 4096: the most that a hash table with 4096 buckets holds before it grows.
const MAX_SHARD_LEN: usize = 3584;

/// The flags `UNSTARTED` and `COUNTING`. They share a word so that, with counters off, a BLAS call
/// pays for one load and one test.
static STATE: AtomicU8 = AtomicU8::new(UNSTARTED);
/// This process has not read `FERROBLAS_PROFILE` yet.
const UNSTARTED: u8 = 1;
/// A profile is collecting calls, or PAPI is listening.
const COUNTING: u8 = 2;

/// One thread's counts. The alignment keeps two threads' locks out of the same cache line.
#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Table<Key, Tally>>);

/// Where a call ran, and what it was.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(pub DeviceId, pub Call);

/// Combines the sizes and strides with eight independent multiplications, which is several times as
/// fast as hashing field by field. The options, such as `op_a`, are not hashed: a program uses few
/// combinations of them with one shape, and `Eq` tells those apart.
impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        const HALF: u32 = usize::BITS / 2;
        let call = &self.1;
        let term = |field: usize, index: u32| {
            (field as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15u64.rotate_left(7 * index) | 1)
        };
        let batch_strides = call.stride_a ^ call.stride_b << 8 ^ call.stride_c << 16;
        let sizes = term(call.m, 0) ^ term(call.n, 1) ^ term(call.k ^ call.kl << HALF, 2);
        let strides = term(call.lda ^ (call.incx as usize) << HALF, 3)
            ^ term(call.ldb ^ (call.incy as usize) << HALF, 4)
            ^ term(call.ldc ^ call.ku << HALF, 5);
        let rest = term(call.routine as usize ^ call.batch << 8, 6) ^ term(batch_strides, 7);
        state.write_u64(sizes ^ strides ^ rest);
    }
}

/// A number of calls and their total time, which is the sum of `ticks` and `time`.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub calls: u64,
    /// From calls that were timed with our own clock.
    pub ticks: u64,
    /// From calls whose time was passed to [`add`](crate::add), such as those on a GPU.
    pub time: Duration,
}

/// The open profiles, and every thread's shard. Lock order: the store first, then a shard.
pub struct Store {
    shards: Vec<Arc<Shard>>,
    open: Vec<(Owner, Profile)>,
    /// Whether [`enable`] is in force.
    is_enabled: bool,
    /// Whether PAPI wants every call, even while no profile is open.
    has_listener: bool,
    scopes_opened: u64,
}

/// Who opened a profile.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// The program, which reads it with [`snapshot`] and [`reset`].
    Program,
    /// The report at exit. [`enable`], [`disable`] and [`reset`] do not affect it.
    Exit,
    /// A call of [`measure`], identified by a serial number.
    Scope(u64),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    pub fn lock() -> MutexGuard<'static, Self> {
        static STORE: Mutex<Store> = Mutex::new(Store {
            shards: Vec::new(),
            open: Vec::new(),
            is_enabled: false,
            has_listener: false,
            scopes_opened: 0,
        });
        #[cfg(all(unix, not(target_family = "wasm")))]
        register_fork_handlers();
        lock(&STORE)
    }

    /// Drains every shard, so that all finished calls are in the profiles, and runs `change`. Then
    /// switches counting on or off, according to whether anything still wants the calls.
    pub fn with<R>(change: impl FnOnce(&mut Self) -> R) -> R {
        let mut store = Self::lock();
        // The clock's calibration must begin before the first call is timed.
        Rate::measure();
        let shards = std::mem::take(&mut store.shards);
        shards.iter().for_each(|shard| store.drain(shard));
        store.shards = shards;
        let result = change(&mut store);
        let is_wanted = store.has_listener || store.collecting().next().is_some();
        match is_wanted {
            true => STATE.fetch_or(COUNTING, Relaxed),
            false => STATE.fetch_and(!COUNTING, Relaxed),
        };
        result
    }

    /// The profiles that take new calls: all open ones, except the program's while it is disabled.
    fn collecting(&mut self) -> impl Iterator<Item = &mut Profile> {
        let is_enabled = self.is_enabled;
        let open = self.open.iter_mut();
        open.filter(move |(owner, _)| is_enabled || *owner != Owner::Program)
            .map(|open| &mut open.1)
    }

    fn add(&mut self, Key(device, call): Key, tally: Tally, rate: &Rate) {
        let time = tally.time.saturating_add(rate.time(tally.ticks));
        let totals = Totals::of(&call, tally.calls, time);
        let mut is_lost = false;
        for profile in self.collecting() {
            is_lost |= !profile.try_add(device, call, totals);
        }
        if is_lost {
            add_lost_calls(tally.calls);
        }
    }

    fn drain(&mut self, shard: &Shard) {
        let rate = Rate::measure();
        lock(&shard.0).drain().for_each(|(key, tally)| self.add(key, tally, &rate));
    }

    /// Returns the profile of `owner`, and opens it first if necessary.
    pub fn profile(&mut self, owner: Owner) -> &mut Profile {
        let found = self.open.iter().position(|open| open.0 == owner);
        let index = found.unwrap_or_else(|| {
            self.open.push((owner, Profile::default()));
            self.open.len() - 1
        });
        &mut self.open[index].1
    }

    pub fn close(&mut self, owner: Owner) -> Profile {
        let profile = std::mem::take(self.profile(owner));
        self.open.retain(|open| open.0 != owner);
        profile
    }

    /// Keeps counting switched on from now on, because PAPI is told of each call.
    #[cfg(all(feature = "papi", target_os = "linux"))]
    pub fn add_listener(&mut self) {
        self.has_listener = true;
    }

    /// Resets the counts in a forked child. The parent's other threads do not exist here, and may
    /// have left their shards locked or half updated, so the shards are leaked without being
    /// touched.
    #[cfg(all(unix, not(target_family = "wasm")))]
    fn restart_in_child(&mut self) {
        std::mem::forget(std::mem::take(&mut self.shards));
        if !ENROLLED.get().is_null() {
            std::mem::forget(THREAD_SHARD.with(|own| own.take()));
        }
        LOST_CALLS.store(0, Relaxed);
        self.open.iter_mut().for_each(|open| open.1 = Profile::default());
        STATE.fetch_or(UNSTARTED, Relaxed);
    }
}

/// Registers handlers that hold the store's lock across `fork`, so that the child inherits the
/// store in a consistent state and can unlock it.
#[cfg(all(unix, not(target_family = "wasm")))]
fn register_fork_handlers() {
    use std::cell::Cell;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    static REGISTERED: AtomicBool = AtomicBool::new(false);
    thread_local! {
        /// The lock, while this thread is inside `fork`.
        static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Store>>>> =
            const { Cell::new(None) };
    }
    extern "C" fn before_fork() {
        // Keep `Store::lock` from calling `pthread_atfork`, which would deadlock inside a fork.
        REGISTERED.store(true, SeqCst);
        HELD.set(HELD.take().or_else(|| Some(ManuallyDrop::new(Store::lock()))));
    }
    extern "C" fn in_parent() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    extern "C" fn in_child() {
        if let Some(store) = HELD.take() {
            ManuallyDrop::into_inner(store).restart_in_child();
        }
    }
    // The flag is set after registering, so that no thread takes the lock before the handlers are
    // in place. Two racing threads may both register them, and the handlers tolerate running twice.
    if !REGISTERED.load(SeqCst) {
        // SAFETY: the handlers are C functions without arguments, and live as long as the process.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
        REGISTERED.store(true, SeqCst);
    }
}

/// The number of calls that went uncounted for lack of memory. The report at exit states it.
pub static LOST_CALLS: AtomicU64 = AtomicU64::new(0);

#[cold]
pub fn add_lost_calls(calls: u64) {
    LOST_CALLS.fetch_add(calls, Relaxed);
}

thread_local! {
    /// This thread's shard, once it has one. `ENROLLED`'s destructor frees it.
    static THREAD_SHARD: ManuallyDrop<RefCell<Option<Arc<Shard>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Non-null on a thread for which [`enrol_thread`] has succeeded. Once the thread has a shard, it
/// is the shard's address.
static ENROLLED: ThreadKey = ThreadKey::new(Some(release_shard));

/// Runs when an enrolled thread exits: drains its shard, and removes it from the store.
extern "C" fn release_shard(value: *mut std::ffi::c_void) {
    // On macOS the thread's `thread_local!` values have been reset by now, so this may be `None`.
    THREAD_SHARD.with(|own| own.take());
    let mut store = Store::lock();
    let is_own = |shard: &Arc<Shard>| Arc::as_ptr(shard).addr() == value.addr();
    if let Some(index) = store.shards.iter().position(is_own) {
        let shard = store.shards.swap_remove(index);
        store.drain(&shard);
    }
}

/// Prepares this thread for counting, and returns false if there is no memory for that.
///
/// Call it before touching any `thread_local!`. In a library loaded by `dlopen`, a thread's first
/// such access allocates, and glibc aborts if the allocation fails.
#[inline]
pub fn enrol_thread() -> bool {
    #[cold]
    fn enrol() -> bool {
        // SAFETY: the key's destructor, `release_shard`, never dereferences the value.
        has_room(SMALL_JOB_BYTES) && unsafe { ENROLLED.set(std::ptr::dangling_mut()) }
    }
    !ENROLLED.get().is_null() || enrol()
}

/// Whether this thread is inside [`count`]. The exit handler finds it so if a signal handler
/// interrupted `count` and called `exit`. The thread may then hold a shard's lock or the store's.
pub fn is_interrupted() -> bool {
    !ENROLLED.get().is_null() && THREAD_SHARD.with(|own| own.try_borrow_mut().is_err())
}

/// Whether [`is_counting`](crate::is_counting) may be true. While counters are off, this load and
/// test is all that a call pays.
#[inline(always)]
pub fn may_be_counting() -> bool {
    STATE.load(Relaxed) != 0
}

/// Whether this process has yet to read `FERROBLAS_PROFILE`.
#[inline]
pub fn needs_startup() -> bool {
    STATE.load(Relaxed) & UNSTARTED != 0
}

/// Notes that `FERROBLAS_PROFILE` has been read.
#[inline]
pub fn finish_startup() {
    STATE.fetch_and(!UNSTARTED, Relaxed);
}

/// Whether a profile is collecting calls, or PAPI is listening.
#[inline]
pub fn has_consumer() -> bool {
    STATE.load(Relaxed) & COUNTING != 0
}

/// Registers a new shard, or returns `None` if there is no memory.
#[cold]
fn new_shard() -> Option<Arc<Shard>> {
    let shard = has_room(SMALL_JOB_BYTES).then(Arc::<Shard>::default)?;
    let mut store = Store::lock();
    store.shards.try_reserve(1).ok()?;
    store.shards.push(shard.clone());
    // SAFETY: the key's destructor only compares the address. The thread has set the key before,
    // so setting it again cannot fail.
    unsafe { ENROLLED.set(Arc::as_ptr(&shard).cast_mut().cast()) };
    Some(shard)
}

/// Adds `more` to this thread's shard. [`enrol_thread`] must have succeeded on this thread.
#[inline]
pub fn count(key: &Key, more: Tally) {
    #[cfg(all(feature = "papi", target_os = "linux"))]
    crate::papi::add(key.0, &key.1);
    THREAD_SHARD.with(|own| {
        let mut own = own.borrow_mut();
        if own.is_none() {
            *own = new_shard();
        }
        let Some(shard) = &*own else { return add_lost_calls(more.calls) };
        let mut table = lock(&shard.0);
        if let Some(tally) = table.get_mut(key) {
            tally.calls += more.calls;
            tally.ticks = tally.ticks.saturating_add(more.ticks);
            tally.time = tally.time.saturating_add(more.time);
            return;
        }
        if table.try_reserve(1).is_err() {
            return add_lost_calls(more.calls);
        }
        table.insert(*key, more);
        if table.len() >= MAX_SHARD_LEN {
            drop(table);
            Store::lock().drain(shard);
        }
    });
}

/// Starts counting every thread's calls, for [`snapshot`].
pub fn enable() {
    Store::with(|store| {
        store.profile(Owner::Program);
        store.is_enabled = true;
    });
}

/// Stops what [`enable`] started, and keeps the counts. Regions under [`measure`], and the report
/// that `FERROBLAS_PROFILE` asks for, keep counting.
pub fn disable() {
    Store::with(|store| store.is_enabled = false);
}

/// The calls that ended while counting was [`enable`]d, since the last [`reset`].
pub fn snapshot() -> Profile {
    Store::with(|store| store.profile(Owner::Program).clone())
}

/// Empties the profile that [`snapshot`] gives, and returns what it held.
pub fn reset() -> Profile {
    Store::with(|store| std::mem::take(store.profile(Owner::Program)))
}

/// Runs `region`, and gives the calls that all threads made meanwhile, whether or not counting is
/// [`enable`]d. Regions may nest and overlap.
pub fn measure<R>(region: impl FnOnce() -> R) -> (R, Profile) {
    let scope = Scope::open();
    let result = region();
    (result, scope.close())
}

/// A profile of the calls that any thread makes while this lives.
pub struct Scope(Owner);

impl Scope {
    /// Starts counting.
    pub fn open() -> Self {
        Store::with(|store| {
            store.scopes_opened += 1;
            let owner = Owner::Scope(store.scopes_opened);
            store.profile(owner);
            Self(owner)
        })
    }

    /// Stops counting, and returns the counts.
    pub fn close(self) -> Profile {
        Store::with(|store| store.close(self.0))
    }
}

/// Closes the profile even if its region panics.
impl Drop for Scope {
    fn drop(&mut self) {
        Store::with(|store| store.close(self.0));
    }
}
