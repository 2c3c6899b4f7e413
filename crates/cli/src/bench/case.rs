//! One benchmark case: the flags of hipblas-bench and rocblas-bench.

use super::census::Drawn;
use clap::{Args, ValueEnum};
use ferroblas_host::{Diag, ElementType, Op, Side, Uplo};

/// The largest size that the 32-bit interface of a peer can take.
const MAX: i64 = i32::MAX as i64;
const MOST_SWEPT: usize = 10_000;

fn size() -> clap::builder::RangedI64ValueParser<usize> {
    clap::builder::RangedI64ValueParser::new().range(0..=MAX)
}

fn lower_case(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.to_lowercase())
}

fn increment(text: &str) -> Result<i32, String> {
    text.parse()
        .ok()
        .filter(|&value| value != 0)
        .ok_or("expected a whole number other than 0".into())
}

#[derive(Clone, Copy, Debug, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Initialization {
    /// Uniform from -0.5 to 0.5
    Hpl,
    /// Integers from 1 to 10
    #[value(alias = "random_int")]
    RandInt,
    /// The sine of the index
    TrigFloat,
}

#[derive(Args, Clone, Debug)]
#[command(rename_all = "snake_case")]
pub struct Case {
    /// The routine without its type letter, such as gemm; also with _batched,
    /// _strided_batched or _ex. set_get_vector and set_get_matrix time the copies to a GPU and back
    #[arg(short, long, value_parser = lower_case)]
    pub function: Option<String>,
    /// The element type: s, d, c, z, h, or f32_r, f64_r, f32_c, f64_c, f16_r, bf16_r
    #[arg(short = 'r', long, default_value = "f32_r")]
    pub precision: String,
    /// The type of A and B, where it differs from the precision
    #[arg(long)]
    pub a_type: Option<String>,
    /// The type of C, where it differs from that of A
    #[arg(long)]
    pub c_type: Option<String>,
    /// The rows of the result
    #[arg(short, long = "sizem", default_value_t = 128, value_parser = size())]
    pub m: usize,
    /// The columns of the result, or the length of a vector
    #[arg(short, long = "sizen", default_value_t = 128, value_parser = size())]
    pub n: usize,
    /// The depth of a product, or the width of a symmetric or triangular band
    #[arg(short, long = "sizek", default_value_t = 128, value_parser = size())]
    pub k: usize,
    /// The diagonals of a band below the main one
    #[arg(long, default_value_t = 128, value_parser = size())]
    pub kl: usize,
    /// The diagonals of a band above the main one
    #[arg(long, default_value_t = 128, value_parser = size())]
    pub ku: usize,
    /// The leading dimension of A; if omitted or too small, the tight one
    #[arg(long, value_parser = size())]
    pub lda: Option<usize>,
    /// The same for B
    #[arg(long, value_parser = size())]
    pub ldb: Option<usize>,
    /// The same for C
    #[arg(long, value_parser = size())]
    pub ldc: Option<usize>,
    /// The distance between the A matrices of a strided batch; if omitted, the tight one
    #[arg(long)]
    pub stride_a: Option<usize>,
    /// The same for B
    #[arg(long)]
    pub stride_b: Option<usize>,
    /// The same for C
    #[arg(long)]
    pub stride_c: Option<usize>,
    /// The same for x
    #[arg(long)]
    pub stride_x: Option<usize>,
    /// The same for y
    #[arg(long)]
    pub stride_y: Option<usize>,
    /// The number of problems in a batch
    #[arg(long, alias = "batch", default_value_t = 1, value_parser = size())]
    pub batch_count: usize,
    /// The increment of x
    #[arg(long, default_value_t = 1, value_parser = increment)]
    pub incx: i32,
    /// The increment of y
    #[arg(long, default_value_t = 1, value_parser = increment)]
    pub incy: i32,
    /// The real part of alpha
    #[arg(long, default_value_t = 1.0, allow_hyphen_values = true)]
    pub alpha: f64,
    /// The imaginary part of alpha
    #[arg(long, default_value_t = 0.0, allow_hyphen_values = true)]
    pub alphai: f64,
    /// The real part of beta
    #[arg(long, default_value_t = 0.0, allow_hyphen_values = true)]
    pub beta: f64,
    /// The imaginary part of beta
    #[arg(long, default_value_t = 0.0, allow_hyphen_values = true)]
    pub betai: f64,
    /// What is done to A: N, T or C
    #[arg(long = "transposeA", value_name = "OP", default_value = "N")]
    pub transa: Op,
    /// What is done to B: N, T or C
    #[arg(long = "transposeB", value_name = "OP", default_value = "N")]
    pub transb: Op,
    /// The side of the symmetric or triangular factor: L or R
    #[arg(long, default_value = "L")]
    pub side: Side,
    /// The stored triangle: U or L
    #[arg(long, default_value = "U")]
    pub uplo: Uplo,
    /// The diagonal: N if it is stored, U if it is all ones
    #[arg(long, default_value = "N")]
    pub diag: Diag,
    /// What the operands hold
    #[arg(long, value_enum, ignore_case = true, default_value_t = Initialization::Hpl)]
    pub initialization: Initialization,
    /// Timed calls in each round [default: enough for 10 ms]
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    pub iters: Option<u32>,
    /// Untimed calls before each round [default: enough for 5 ms]
    #[arg(short = 'j', long)]
    pub cold_iters: Option<u32>,
    /// Take turns with this many copies of the operands, to get past the caches
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = size())]
    pub flush_batch_count: usize,
    /// The same, with enough copies for so many bytes
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub flush_memory_size: usize,
    /// Run a case for each size from this one, as m, n and k
    #[arg(long, value_name = "SIZE", requires = "end", value_parser = size())]
    pub start: Option<usize>,
    /// The last size
    #[arg(long, value_name = "SIZE", requires = "start", value_parser = size())]
    pub end: Option<usize>,
    /// The distance between the sizes [default: the first]
    #[arg(long, requires = "start", value_parser = clap::value_parser!(u32).range(1..))]
    pub step: Option<u32>,
    /// Check the result against a plain reference: bare, or 0 or 1
    #[arg(short, long, num_args = 0..=1, default_value_t = 0, default_missing_value = "1")]
    pub verify: u8,
    /// Where to run: host, cuda:N, hip:N, vulkan:N, or a GPU's index; ignored in a file's lines
    #[arg(long, value_parser = crate::devices::check_name)]
    pub device: Option<String>,
    /// Let a GPU round the factors of an f32 gemm to TF32; they are drawn to fit it. Ignored in a
    /// file's lines
    #[arg(long)]
    pub tf32: bool,
    /// How often a workload makes this call; adds a total time to the report
    #[arg(long, value_name = "N")]
    pub calls: Option<u64>,
    #[command(flatten)]
    pub other: Other,
    /// Where the case was read, to begin a message with.
    #[arg(skip)]
    pub origin: String,
    /// What the census knows of it, if it was drawn at random.
    #[arg(skip)]
    pub census: Option<Drawn>,
}

/// Declares flags that are accepted so that other clients' lines run, and are not shown in help.
macro_rules! other_flags {
    (values: $($value:ident),+; switches: $($switch:ident),+;) => {
        #[derive(Args, Clone, Debug)]
        #[command(rename_all = "snake_case")]
        pub struct Other {
            $(#[arg(long, hide = true)] pub $value: Option<String>,)+
            $(#[arg(long, hide = true)] pub $switch: bool,)+
            #[arg(long = "HMM", hide = true, num_args = 0..=1, default_missing_value = "1")]
            managed: Option<String>,
            #[arg(short, long, hide = true)]
            test: Option<String>,
        }

        impl Other {
            /// The flags that were given.
            fn given(&self) -> impl Iterator<Item = &'static str> {
                let all = [
                    $((stringify!($value), self.$value.is_some()),)+
                    $((stringify!($switch), self.$switch),)+
                    ("HMM", self.managed.is_some()),
                    ("test", self.test.is_some()),
                ];
                all.into_iter().filter(|flag| flag.1).map(|flag| flag.0)
            }
        }
    };
}

// The types of B and D must agree with the others, and files of cases in YAML are refused. The rest
// choose among a GPU library's internals, or place an output that we write over C.
other_flags! {
    values: b_type, d_type, yaml, data, compute_type, compute_type_gemm, composite_compute_type,
        ldd, stride_d, algo, solution_index, flags, parallel_devices, api, workspace,
        workspace_size, math_mode, geam_ex_op, function_filter, name_filter, norm_check,
        unit_check, timing;
    switches: atomics_allowed, atomics_not_allowed, log_function_name, log_datatype, fortran,
        inplace, outofplace, any_stride;
}

impl Case {
    /// The routine's name.
    pub fn routine(&self) -> &str {
        self.function.as_deref().unwrap_or_default()
    }

    /// The leading dimension given for operand `a`, `b` or `c`.
    pub fn leading_of(&self, operand: char) -> Option<usize> {
        *[self.lda, self.ldb, self.ldc].get("abc".find(operand)?)?
    }

    /// The batch stride given for an operand.
    pub fn stride_of(&self, operand: char) -> Option<usize> {
        [self.stride_a, self.stride_b, self.stride_c, self.stride_x, self.stride_y]
            ["abcxy".find(operand)?]
    }

    /// The flags that were given and have no meaning here.
    pub fn ignored(&self) -> impl Iterator<Item = &'static str> {
        let is_read = |flag: &&str| ["b_type", "d_type", "yaml", "data"].contains(flag);
        self.other.given().filter(move |flag| !is_read(flag))
    }

    /// Itself, or the cases of its sweep.
    pub fn swept(self) -> anyhow::Result<Vec<Self>> {
        let (Some(start), Some(end)) = (self.start, self.end) else { return Ok(vec![self]) };
        let sizes = (start..=end).step_by(self.step.map_or(start.max(1), |step| step as usize));
        let count = sizes.clone().take(MOST_SWEPT + 1).count();
        let origin = &self.origin;
        anyhow::ensure!(count > 0, "{origin}--end is before --start");
        anyhow::ensure!(count <= MOST_SWEPT, "{origin}a sweep has at most {MOST_SWEPT} sizes");
        Ok(sizes.map(|size| Self { m: size, n: size, k: size, ..self.clone() }).collect())
    }

    /// Whether it is a complex scal, rot or nrm2 whose second type, that of its scalar, is the real
    /// one.
    pub fn has_real_part(&self) -> bool {
        use ElementType::*;
        let first = self.a_type.as_ref().unwrap_or(&self.precision).parse();
        let second = self.other.b_type.as_ref().and_then(|name| name.parse().ok());
        ["scal", "rot", "nrm2"].contains(&self.routine().split('_').next().unwrap_or_default())
            && matches!((first, second), (Ok(C32), Some(F32)) | (Ok(C64), Some(F64)))
    }

    /// The element types of the inputs and of the output.
    pub fn types(&self) -> anyhow::Result<(ElementType, ElementType)> {
        let parse =
            |name: &String| name.parse().map_err(|_| anyhow::anyhow!("there is no type {name}"));
        let input: ElementType = parse(self.a_type.as_ref().unwrap_or(&self.precision))?;
        let output = self.c_type.as_ref().map_or(Ok(input), parse)?;
        for (name, same) in [(&self.other.b_type, input), (&self.other.d_type, output)] {
            let agrees = name.as_ref().map_or(Ok(same), parse)? == same || self.has_real_part();
            anyhow::ensure!(agrees, "A and B must have one type, and C and D one type");
        }
        Ok((input, output))
    }
}
