//! Where counts are kept: a table for each thread, which is emptied into the profiles that are open
//! whenever one opens, closes or is read.

use crate::profile::{Profile, Table, Totals};
use crate::{Call, DeviceId, clock::Rate, process};
use ferroblas_os::ThreadKey;
use ferroblas_os::memory::{SMALL_JOB_BYTES, has_room};
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The distinct calls at which a thread empties its table, and so takes the one shared lock. It is
/// seven eighths of a power of two, which is what such a table holds before it grows.
const THREAD_SHAPES: usize = 3584;

/// Any of the flags below, so that a call has one word to test.
static STATE: AtomicU8 = AtomicU8::new(UNSTARTED);
/// The process has not looked at its environment yet.
const UNSTARTED: u8 = 1;
const COUNTING: u8 = 2;

/// Aligned, so that two threads' locks share no cache line.
#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Table<Key, Tally>>);

/// Where a call ran, and what it was.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(pub DeviceId, pub Call);

/// A few independent products are several times as fast as hashing field by field. The options
/// are left to the comparison: a program uses few of them with one shape.
impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        const HALF: u32 = usize::BITS / 2;
        let call = &self.1;
        let term = |field: usize, index: u32| {
            (field as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15u64.rotate_left(7 * index) | 1)
        };
        let spaced = call.stride_a ^ call.stride_b << 8 ^ call.stride_c << 16;
        let sizes = term(call.m, 0) ^ term(call.n, 1) ^ term(call.k ^ call.kl << HALF, 2);
        let strides = term(call.lda ^ (call.incx as usize) << HALF, 3)
            ^ term(call.ldb ^ (call.incy as usize) << HALF, 4)
            ^ term(call.ldc ^ call.ku << HALF, 5);
        let rest = term(call.routine as usize ^ call.batch << 8, 6) ^ term(spaced, 7);
        state.write_u64(sizes ^ strides ^ rest);
    }
}

/// Calls, and their time: partly as that, and partly in the clock's ticks.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub calls: u64,
    pub ticks: u64,
    pub time: Duration,
}

/// It is locked before a shard, never after.
pub struct Store {
    shards: Vec<Arc<Shard>>,
    open: Vec<(Owner, Profile)>,
    is_enabled: bool,
    has_listener: bool,
    scopes_opened: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// [`snapshot`] and [`reset`].
    Program,
    /// The report at exit, which the program's switches do not affect.
    Exit,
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
        process::survive_forks();
        lock(&STORE)
    }

    /// Runs `change` when every finished call has been counted, and then starts or stops counting.
    pub fn with<R>(change: impl FnOnce(&mut Self) -> R) -> R {
        let mut store = Self::lock();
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
            lose(tally.calls);
        }
    }

    fn drain(&mut self, shard: &Shard) {
        let rate = Rate::measure();
        lock(&shard.0).drain().for_each(|(key, tally)| self.add(key, tally, &rate));
    }

    /// The profile of `owner`, which is opened if it is not.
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

    /// Counts from now on, for something outside that sees each call.
    #[cfg(all(feature = "papi", target_os = "linux"))]
    pub fn add_listener(&mut self) {
        self.has_listener = true;
    }

    /// Forgets the parent's calls. Its other threads are gone, and may have left their tables
    /// locked and half changed, so those are never touched or freed.
    #[cfg(unix)]
    pub fn restart_in_child(&mut self) {
        std::mem::forget(std::mem::take(&mut self.shards));
        if !ENROLLED.get().is_null() {
            std::mem::forget(OWN.with(|own| own.take()));
        }
        LOST_CALLS.store(0, Relaxed);
        self.open.iter_mut().for_each(|open| open.1 = Profile::default());
        STATE.fetch_or(UNSTARTED, Relaxed);
    }
}

/// The calls that could not be counted for want of memory. The report at exit gives their number.
pub static LOST_CALLS: AtomicU64 = AtomicU64::new(0);

#[cold]
pub fn lose(calls: u64) {
    LOST_CALLS.fetch_add(calls, Relaxed);
}

thread_local! {
    /// This thread's shard, once it has one. `ENROLLED`'s destructor frees it.
    static OWN: ManuallyDrop<RefCell<Option<Arc<Shard>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Not null on a thread that has passed [`enrol_thread`]. Once the thread has a shard, it is the
/// shard's address.
static ENROLLED: ThreadKey = ThreadKey::new(Some(release_shard));

extern "C" fn release_shard(value: *mut std::ffi::c_void) {
    // On macOS the thread's `thread_local!` values have been reset by now, so this may be `None`.
    OWN.with(|own| own.take());
    let mut store = Store::lock();
    let is_own = |shard: &Arc<Shard>| Arc::as_ptr(shard).addr() == value.addr();
    if let Some(index) = store.shards.iter().position(is_own) {
        let shard = store.shards.swap_remove(index);
        store.drain(&shard);
    }
}

/// Prepares this thread for counting, and returns false if there is no memory for that. It comes
/// before any use of thread-local storage, which a library loaded by `dlopen` has to allocate.
#[inline]
pub fn enrol_thread() -> bool {
    #[cold]
    fn enrol() -> bool {
        // SAFETY: the destructor never dereferences the value.
        has_room(SMALL_JOB_BYTES) && unsafe { ENROLLED.set(std::ptr::dangling_mut()) }
    }
    !ENROLLED.get().is_null() || enrol()
}

/// Whether this thread is in the middle of counting a call. That is so if a signal handler has
/// called `exit` there, and the thread may then hold any lock.
pub fn is_interrupted() -> bool {
    !ENROLLED.get().is_null() && OWN.with(|own| own.try_borrow_mut().is_err())
}

/// Whether [`is_counting`] may be true. This is all that a call pays while counters are off.
#[inline(always)]
pub fn may_be_counting() -> bool {
    STATE.load(Relaxed) != 0
}

/// Whether calls are being counted, for whatever reason.
#[inline]
pub fn is_counting() -> bool {
    if STATE.load(Relaxed) & UNSTARTED != 0 && crate::exit::start() {
        STATE.fetch_and(!UNSTARTED, Relaxed);
    }
    STATE.load(Relaxed) & COUNTING != 0
}

/// Counts a call that took `time`, if calls are being counted.
pub fn add(device: DeviceId, call: &Call, time: Duration) {
    if is_counting() {
        match enrol_thread() {
            true => count(&Key(device, *call), Tally { calls: 1, ticks: 0, time }),
            false => lose(1),
        }
    }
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

/// Adds to this thread's shard. The thread has passed [`enrol_thread`].
#[inline]
pub fn count(key: &Key, more: Tally) {
    #[cfg(all(feature = "papi", target_os = "linux"))]
    crate::papi::add(key.0, &key.1);
    OWN.with(|own| {
        let mut own = own.borrow_mut();
        if own.is_none() {
            *own = new_shard();
        }
        let Some(shard) = &*own else { return lose(more.calls) };
        let mut table = lock(&shard.0);
        if let Some(tally) = table.get_mut(key) {
            tally.calls += more.calls;
            tally.ticks = tally.ticks.saturating_add(more.ticks);
            tally.time = tally.time.saturating_add(more.time);
            return;
        }
        if table.try_reserve(1).is_err() {
            return lose(more.calls);
        }
        table.insert(*key, more);
        if table.len() >= THREAD_SHAPES {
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

/// Stops what [`enable`] started, and keeps the counts. Regions under [`measure`] and the report
/// that `FERROBLAS_PROFILE` asks for go on.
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
    /// Closes the profile even if the region panics.
    struct Scope(Owner);
    impl Drop for Scope {
        fn drop(&mut self) {
            Store::with(|store| store.close(self.0));
        }
    }
    let scope = Store::with(|store| {
        store.scopes_opened += 1;
        let owner = Owner::Scope(store.scopes_opened);
        store.profile(owner);
        Scope(owner)
    });
    let result = region();
    (result, Store::with(|store| store.close(scope.0)))
}
