//! The counts: a row for each distinct call.

use ferroblas_flops::{Call, ElementType, Routine};
use ferroblas_types::DeviceId;
use std::{cmp::Reverse, collections::HashMap, ops::AddAssign, time::Duration};

/// The most distinct calls that a [`Profile`] keeps separate rows for. It bounds the memory used.
const MAX_SHAPES: usize = 1 << 16;

/// The libraries whose LAPACK calls their own BLAS directly, and so past our symbols.
pub(crate) const SELF_CONTAINED: [&str; 4] =
    ["libopenblas", "libscipy_openblas", "libmkl", "libflame"];

/// The totals of a set of calls. Each sum saturates at its type's maximum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The number of calls. A batch is one.
    pub calls: u64,
    /// Operations on real numbers, as [`Call::cost`] counts them.
    pub flops: u128,
    /// The minimum memory traffic, as [`Call::cost`] counts it.
    pub bytes: u128,
    /// The time from entry to return, or on a GPU from the first kernel's start to the last's end.
    pub time: Duration,
}

impl Totals {
    pub(crate) fn of(call: &Call, calls: u64, time: Duration) -> Self {
        let cost = call.cost();
        let [flops, bytes] = [cost.flops, cost.bytes].map(|each| each.saturating_mul(calls.into()));
        Self { calls, flops, bytes, time }
    }

    /// The rate in Gflop/s, or zero if no time passed.
    pub fn gflops(&self) -> f64 {
        self.per_nanosecond(self.flops)
    }

    /// The rate in GB/s, or zero if no time passed.
    pub fn gbytes(&self) -> f64 {
        self.per_nanosecond(self.bytes)
    }

    fn per_nanosecond(&self, count: u128) -> f64 {
        if self.time.is_zero() { 0.0 } else { count as f64 / self.time.as_nanos() as f64 }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, more: Self) {
        self.calls = self.calls.saturating_add(more.calls);
        self.flops = self.flops.saturating_add(more.flops);
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.time = self.time.saturating_add(more.time);
    }
}

/// Calls that are counted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// Where they ran.
    pub device: DeviceId,
    /// Their routine.
    pub routine: Routine,
    /// The type of their inputs.
    pub element: ElementType,
    /// Their arguments, or `None` if the row has calls of many shapes.
    pub call: Option<Call>,
    /// What they add up to.
    pub totals: Totals,
}

pub(crate) type Table<K, V> = HashMap<K, V, foldhash::fast::FixedState>;

/// The calls of a program, or of a region of one. It prints as a short [`table`](Self::table).
///
/// It has a row for each distinct call, up to tens of thousands. Further calls are folded into one
/// row for each routine, type and device, so the totals stay exact.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    shapes: Table<(DeviceId, Call), Totals>,
    folded: Table<(DeviceId, Routine, ElementType), Totals>,
    /// For each of [`SELF_CONTAINED`], whether a profiled process had it loaded.
    pub(crate) is_bypassed_by: [bool; SELF_CONTAINED.len()],
}

impl Profile {
    pub(crate) fn add(&mut self, Row { device, routine, element, call, totals }: Row) {
        let has_room = |key: &_| self.shapes.len() < MAX_SHAPES || self.shapes.contains_key(key);
        match call.map(|call| (device, call)).filter(has_room) {
            Some(key) => *self.shapes.entry(key).or_default() += totals,
            None => *self.folded.entry((device, routine, element)).or_default() += totals,
        }
    }

    /// Adds calls, and returns false if there is no memory for their row.
    pub(crate) fn try_add(&mut self, device: DeviceId, call: Call, totals: Totals) -> bool {
        let has_memory = self.shapes.try_reserve(1).is_ok() && self.folded.try_reserve(1).is_ok();
        if has_memory {
            self.add(Row::of(device, call, totals));
        }
        has_memory
    }

    /// The number of rows.
    pub(crate) fn len(&self) -> usize {
        self.shapes.len() + self.folded.len()
    }

    /// Adds another profile's calls to this one.
    pub fn merge(&mut self, other: &Self) {
        other.rows().into_iter().for_each(|row| self.add(row));
        self.is_bypassed_by
            .iter_mut()
            .zip(other.is_bypassed_by)
            .for_each(|(own, other)| *own |= other);
    }

    /// Notes which libraries in this process may make calls that are not counted.
    #[doc(hidden)]
    pub fn note_loaded_libraries(&mut self) {
        self.is_bypassed_by = SELF_CONTAINED.map(ferroblas_os::libraries::is_loaded);
    }

    /// The libraries, such as `libopenblas`, that the process had loaded and whose LAPACK calls
    /// their own BLAS directly. If there is one, the profile may lack calls.
    pub fn bypassed_by(&self) -> impl Iterator<Item = &'static str> + use<> {
        SELF_CONTAINED
            .into_iter()
            .zip(self.is_bypassed_by)
            .filter_map(|(name, is)| is.then_some(name))
    }

    /// A row for each distinct call, and the folded rows, in order of decreasing time.
    pub fn rows(&self) -> Vec<Row> {
        let shapes =
            self.shapes.iter().map(|(&(device, call), &totals)| Row::of(device, call, totals));
        let folded = self.folded.iter().map(|(&(device, routine, element), &totals)| Row {
            device,
            routine,
            element,
            call: None,
            totals,
        });
        let mut rows: Vec<Row> = shapes.chain(folded).collect();
        rows.sort_by_key(|row| {
            (Reverse(row.totals.time), row.device, row.routine, row.element, row.call)
        });
        rows
    }

    /// A row for each routine, type and device, in order of decreasing time.
    pub fn by_routine(&self) -> Vec<Row> {
        let mut folded = Self::default();
        self.rows().into_iter().for_each(|row| folded.add(Row { call: None, ..row }));
        folded.rows()
    }

    /// What all the calls add up to.
    pub fn total(&self) -> Totals {
        let mut total = Totals::default();
        self.shapes.values().chain(self.folded.values()).for_each(|&totals| total += totals);
        total
    }

    /// Whether there is no call.
    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty() && self.folded.is_empty()
    }
}

impl Row {
    fn of(device: DeviceId, call: Call, totals: Totals) -> Self {
        Self { device, routine: call.routine, element: call.element, call: Some(call), totals }
    }

    /// The BLAS name, and the device unless that is the host: `dgemm`, or `dgemm on cuda:0`.
    pub fn name(&self) -> String {
        self.on_device(self.routine.name(self.element))
    }

    pub(crate) fn on_device(&self, what: impl std::fmt::Display) -> String {
        match self.device {
            DeviceId::Host => what.to_string(),
            device => format!("{what} on {device}"),
        }
    }
}
