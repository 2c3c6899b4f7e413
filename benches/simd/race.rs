//! Times one operation in every variant, and collects the times for the final table.

use comfy_table::{CellAlignment, Table, presets};
use criterion::Criterion;
use ferroblas_kernel::Isa;
use ferroblas_kernel::simd::{Lane, Simd, dispatch};
use ferroblas_testkit::{Generator, Pattern};
use std::hint::black_box;
use std::time::{Duration, Instant};

/// The arrays' length, which is a multiple of every vector's lane count.
pub const LEN: usize = 50_000;

/// An operation's arguments. `b` ranges from 1 to 15, `c` from 1 to 100, and `indices` is a
/// permutation.
pub struct Arrays<'a, T: Lane> {
    pub a: &'a [T],
    pub b: &'a [T],
    pub c: &'a [T],
    pub indices: &'a [T::Bits],
    pub out: &'a mut [T],
}

/// Runs `work` for each index below `len`. With `no_vec`, a barrier stops auto-vectorisation.
#[inline(always)]
fn repeat(len: usize, no_vec: bool, mut work: impl FnMut(usize)) {
    match no_vec {
        true => (0..len).for_each(|at| {
            work(at);
            black_box(());
        }),
        false => (0..len).for_each(work),
    }
}

#[inline(always)]
pub fn for_each_index(no_vec: bool, work: impl FnMut(usize)) {
    repeat(LEN, no_vec, work);
}

impl<T: Lane> Arrays<'_, T> {
    #[inline(always)]
    pub fn each(self, no_vec: bool, f: impl Fn(T, T, T) -> T) {
        let (a, b, c, out) = (&self.a[..LEN], &self.b[..LEN], &self.c[..LEN], &mut self.out[..LEN]);
        repeat(LEN, no_vec, |at| out[at] = f(a[at], b[at], c[at]));
    }

    #[inline(always)]
    pub fn reduce(
        self,
        no_vec: bool,
        start: T,
        join: impl Fn(T, T) -> T,
        takes: impl Fn(T) -> bool,
    ) {
        let (a, b, out) = (&self.a[..LEN], &self.b[..LEN], &mut self.out[..LEN]);
        let run = 32 / size_of::<T>();
        repeat(LEN / run, no_vec, |part| {
            let terms =
                (part * run..(part + 1) * run).map(|at| if takes(b[at]) { a[at] } else { start });
            out[part] = terms.fold(start, &join);
        });
    }
}

/// A type's name in Kokkos's benchmark, and its conversions.
pub trait Named: Lane {
    const NAME: &str;
    fn of(x: f64) -> Self;
}

macro_rules! named {
    ($($lane:ty: $name:literal),+) => {$(
        impl Named for $lane {
            const NAME: &str = $name;
            fn of(x: f64) -> Self {
                x as Self
            }
        }
    )+};
}
named!(f32: "float", f64: "double", i32: "i32", u32: "u32", i64: "i64", u64: "u64");

/// `LEN` values from the start of a cache line, within `storage`.
fn aligned<T: Named>(storage: &mut Vec<T>, value: impl Fn(usize) -> f64) -> &mut [T] {
    storage.resize(LEN + 16, T::default());
    let start = storage.as_ptr().align_offset(64);
    let values = &mut storage[start..][..LEN];
    values.iter_mut().enumerate().for_each(|(at, x)| *x = T::of(value(at)));
    values
}

fn label(isa: Isa) -> &'static str {
    match isa {
        Isa::Baseline if cfg!(target_arch = "x86_64") => "sse2",
        Isa::Baseline if cfg!(target_arch = "aarch64") => "neon",
        Isa::Scalar => "arrays",
        _ => isa.as_str(),
    }
}

pub struct Race {
    criterion: Criterion,
    /// Three columns of `LEN` random numbers from zero to one.
    uniform: Vec<f64>,
    table: Table,
}

impl Race {
    pub fn from_arguments() -> Self {
        let criterion = Criterion::default()
            .warm_up_time(Duration::from_millis(20))
            .measurement_time(Duration::from_millis(100))
            .sample_size(10)
            .nresamples(1001);
        let centred = Generator::new(1, Pattern::Uniform).general::<f64>(LEN, 3);
        let mut table = Table::new();
        let first = ["operation", "scalar, ns", "scalar no-vec"];
        table.load_style(presets::ASCII_MARKDOWN);
        table.set_header(first.into_iter().chain(Isa::available().map(label)));
        table.column_iter_mut().skip(1).for_each(|it| it.set_cell_alignment(CellAlignment::Right));
        let uniform = centred.entries().iter().map(|x| x + 0.5).collect();
        Self { criterion: criterion.configure_from_args(), uniform, table }
    }

    /// The median time of `pass` in seconds, or `None` if the filter excludes `name`.
    fn time(&mut self, name: String, pass: &mut dyn FnMut()) -> Option<f64> {
        let mut times = Vec::new();
        self.criterion.bench_function(&name, |bencher| {
            bencher.iter_custom(|passes| {
                let start = Instant::now();
                (0..passes).for_each(|_| pass());
                let elapsed = start.elapsed();
                times.push(elapsed.as_secs_f64() / passes as f64);
                elapsed
            });
        });
        times.sort_by(f64::total_cmp);
        times.get(times.len() / 2).copied()
    }

    #[inline(never)]
    pub fn run<T: Named<Bits: Named>>(
        &mut self,
        group: &str,
        name: &str,
        interval: [f64; 2],
        scalar: fn(Arrays<T>, bool),
        vector: fn(Arrays<T>, Isa),
    ) {
        let mut storage = [const { Vec::new() }; 4];
        let mut index_storage = Vec::new();
        let mut columns = [interval, [1.0, 15.0], [1.0, 100.0], [0.0, 0.0]].into_iter().zip(0..);
        let [a, b, c, out] = storage.each_mut().map(|storage| {
            let ([low, high], column) = columns.next().unwrap();
            aligned(storage, |at| low + (high - low) * self.uniform[column % 3 * LEN + at])
        });
        let indices = aligned(&mut index_storage, |at| (at * 7919 % LEN) as f64);
        let mut time = |variant: &str, pass: &dyn Fn(Arrays<T>)| {
            let name = format!("host {group} {variant} {} {name}", T::NAME);
            self.time(name, &mut || pass(black_box(Arrays { a, b, c, indices, out })))
        };
        let base = time("scalar", &|arrays| scalar(arrays, false));
        let mut others = vec![time("scalar no-vec", &|arrays| scalar(arrays, true))];
        for isa in Isa::available() {
            let variant = format!("{} x{}", label(isa), dispatch!(isa, |simd| simd.lanes::<T>()));
            others.push(time(&variant, &|arrays| vector(arrays, isa)));
        }
        if let Some(base) = base {
            let speed_up =
                |time: Option<f64>| time.map_or("-".into(), |it| format!("{:.1}", base / it));
            let start = [format!("{} {name}", T::NAME), format!("{:.2}", base * 1e9 / LEN as f64)];
            self.table.add_row(start.into_iter().chain(others.into_iter().map(speed_up)));
        }
    }

    pub fn finish(self) {
        self.criterion.final_summary();
        // Under `cargo test` each operation runs once, unoptimised, so the times mean nothing.
        if std::env::args().any(|argument| argument == "--bench") && !self.table.is_empty() {
            println!("\nScalar code's time for an element, and the speed of the others over it:\n");
            println!("{}", self.table);
        }
    }
}
