//! One benchmark case: the flags of hipblas-bench and rocblas-bench.

use clap::{Args, ValueEnum};
use ferroblas_host::{Diag, ElementType, Op, Side, Uplo};

/// The largest size that the 32-bit interface of a peer can take.
const MAX: i64 = i32::MAX as i64;

fn size() -> clap::builder::RangedI64ValueParser<usize> {
    clap::builder::RangedI64ValueParser::new().range(0..=MAX)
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
    /// The routine without its type letter, such as gemm; Level 3 also with _batched or
    /// _strided_batched
    #[arg(short, long)]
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
    #[arg(long, value_enum, default_value_t = Initialization::Hpl)]
    pub initialization: Initialization,
    /// Timed calls in each round [default: enough for 10 ms]
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    pub iters: Option<u32>,
    /// Untimed calls before each round [default: enough for 5 ms]
    #[arg(short = 'j', long)]
    pub cold_iters: Option<u32>,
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
}

/// Declares flags that are accepted so that other clients' lines run, and are not shown in help.
macro_rules! other_flags {
    (values: $($value:ident),+; switches: $($switch:ident),+;) => {
        #[derive(Args, Clone, Debug)]
        #[command(rename_all = "snake_case")]
        pub struct Other {
            $(#[arg(long, hide = true)] pub $value: Option<String>,)+
            $(#[arg(long, hide = true)] pub $switch: bool,)+
        }
    };
}

// The types must agree with the others. The rest choose among a GPU library's internals, or place
// an output that we write over C.
other_flags! {
    values: b_type, d_type, compute_type, compute_type_gemm, ldd, stride_d, stride_x, stride_y,
        algo, solution_index, flags, parallel_devices, api, workspace, workspace_size;
    switches: atomics_allowed, atomics_not_allowed, log_function_name, log_datatype, fortran,
        inplace;
}

impl Case {
    /// The routine's name.
    pub fn routine(&self) -> &str {
        self.function.as_deref().unwrap_or_default()
    }

    /// The leading dimension given for operand `a`, `b` or `c`.
    pub fn leading_of(&self, operand: char) -> Option<usize> {
        Self::pick(operand, [self.lda, self.ldb, self.ldc])
    }

    /// The batch stride given for operand `a`, `b` or `c`.
    pub fn stride_of(&self, operand: char) -> Option<usize> {
        Self::pick(operand, [self.stride_a, self.stride_b, self.stride_c])
    }

    fn pick(operand: char, values: [Option<usize>; 3]) -> Option<usize> {
        values["abc".find(operand)?]
    }

    /// The element types of the inputs and of the output.
    pub fn types(&self) -> anyhow::Result<(ElementType, ElementType)> {
        let parse =
            |name: &String| name.parse().map_err(|error| anyhow::anyhow!("{name}: {error}"));
        let input: ElementType = parse(self.a_type.as_ref().unwrap_or(&self.precision))?;
        let output = self.c_type.as_ref().map_or(Ok(input), parse)?;
        for (name, same) in [(&self.other.b_type, input), (&self.other.d_type, output)] {
            let agrees = name.as_ref().map_or(Ok(same), parse)? == same;
            anyhow::ensure!(agrees, "A and B must have one type, and C and D one type");
        }
        Ok((input, output))
    }
}
