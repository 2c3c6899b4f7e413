//! The kernels that there are, and the source of each. `cargo xtask codegen` reads this file too,
//! so it stands on std alone.

/// The threads of a block.
pub const THREADS: usize = 256;
/// The room for a partial result of a reduction.
pub const PARTIAL_BYTES: usize = 32;

macro_rules! flags {
    ($($name:ident)+) => {
        /// The bits of a launch's flags. Each kernel says what they mean to it.
        pub mod flag {
            #[expect(clippy::upper_case_acronyms, non_camel_case_types)]
            enum Bit { $($name),+ }
            $(pub const $name: u32 = 1 << Bit::$name as u32;)+
            pub(super) const ALL: &[(&str, u32)] = &[$((stringify!($name), $name)),+];
        }
    };
}

flags! {
    CONJUGATE_A CONJUGATE_B LOWER UPPER UNIT HERMITIAN SYMMETRIC TRIANGULAR WIDE ACROSS FILL
    MULTIPLY MODIFIED SWAP TWO_TERMS FINAL PARTIALS UNWEIGHTED
}

/// The type of a kernel's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    F16,
    Bf16,
    F32,
    F64,
    C32,
    C64,
}

macro_rules! families {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        /// What a kernel does. Those that share a source are described at its top.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Family { $($(#[$doc])* $name),+ }
        const FAMILIES: &[Family] = &[$(Family::$name),+];
    };
}

families! {
    Copy,
    Combine,
    Rotate,
    Update,
    Asum,
    Dot,
    Iamax,
    Nrm2,
    Givens,
    Sweep,
    SymmetricSweep,
    Solve,
    /// A solve with one column, which has time to fetch far ahead.
    VectorSolve,
    /// A general product, in large tiles or in small ones.
    Product,
    SmallProduct,
    /// A large product of 16-bit matrices that have tensor maps, on sm_90a alone.
    HopperProduct,
    /// Many products of a few rows and columns.
    TinyProduct,
    /// The sum of the parts of a product whose depth was split.
    Gather,
    /// A product with a symmetric or triangular factor.
    Structured,
}

/// What a kernel is compiled for. A device uses the highest that it has and the kernel has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tier {
    /// Every backend. For CUDA, sm_75.
    Portable,
    Sm80,
    Sm90a,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Portable, Self::Sm80, Self::Sm90a];

    /// CUDA's name for it.
    pub const fn architecture(self) -> &'static str {
        ["sm_75", "sm_80", "sm_90a"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub family: Family,
    pub element: Type,
    pub tier: Tier,
}

/// The language that a source is completed for.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// HIP too.
    Cuda,
    Glsl,
}

/// What one block of a product or a solve covers, or one thread of a sweep or a tiny product.
#[derive(Clone, Copy)]
pub struct Tile {
    pub rows: usize,
    pub cols: usize,
    pub depth: usize,
}

macro_rules! files {
    ($($name:literal),+) => { &[$(include_str!(concat!("../kernels/", $name, ".h"))),+] };
}

impl Kernel {
    /// The kernel for a device of `tier`.
    pub fn new(family: Family, element: Type, tier: Tier) -> Self {
        use {Family::*, Type::*};
        let is_tuned = matches!(
            (family, element),
            (Product | SmallProduct | Structured, F64 | C64) | (HopperProduct, _)
        );
        // Copying does not tell the 16-bit types apart.
        let element = if (family, element) == (Copy, Bf16) { F16 } else { element };
        Self { family, element, tier: if is_tuned { tier } else { Tier::Portable } }
    }

    pub fn all() -> Vec<Self> {
        use {Family::*, Type::*};
        let hopper = |element| Self::new(HopperProduct, element, Tier::Sm90a);
        let mut all = vec![hopper(F16), hopper(Bf16)];
        for &family in FAMILIES.iter().filter(|&&family| family != HopperProduct) {
            let has_narrow = matches!(family, Copy | Product | SmallProduct | Gather);
            for &element in &[F16, Bf16, F32, F64, C32, C64][if has_narrow { 0 } else { 2 }..] {
                let each = Tier::ALL.map(|tier| Self { family, element, tier });
                all.extend(each.iter().filter(|it| **it == Self::new(family, element, it.tier)));
            }
        }
        all
    }

    /// Such as `product_f64_sm_80`.
    pub fn name(self) -> String {
        let name = format!("{:?}_{:?}", self.family, self.element).to_lowercase();
        match self.tier {
            Tier::Portable => name,
            tier => format!("{name}_{}", tier.architecture()),
        }
    }

    pub fn is_product(self) -> bool {
        use Family::*;
        matches!(self.family, Product | SmallProduct | HopperProduct | Structured)
    }

    /// The threads of a block. Hopper's product has one more warp, which fetches.
    pub fn threads(self) -> usize {
        THREADS + if self.family == Family::HopperProduct { 32 } else { 0 }
    }

    /// The bytes of a sum.
    fn scalar_bytes(self) -> usize {
        match self.element {
            Type::F16 | Type::Bf16 | Type::F32 => 4,
            Type::F64 | Type::C32 => 8,
            Type::C64 => 16,
        }
    }

    /// The entries that a thread has in flight: 32 bytes or more, which hides memory's latency.
    pub fn items(self) -> usize {
        match (self.family, self.scalar_bytes()) {
            (Family::Sweep | Family::SymmetricSweep, 16) => 2,
            (Family::Sweep | Family::SymmetricSweep, 8) => 4,
            (_, 4) | (Family::Asum | Family::Nrm2 | Family::Iamax, 8) => 8,
            _ => 4,
        }
    }

    /// The tile of a product: as large as the registers hold. Portable ones fit 32 KiB of shared
    /// memory, which is all that some devices have.
    pub fn tile(self) -> Tile {
        let [rows, cols, depth] = match (self.family, self.scalar_bytes(), self.tier) {
            (Family::HopperProduct, ..) => [256, 128, 64],
            (Family::TinyProduct, 16, _) => [0, 4, 2],
            (Family::TinyProduct, ..) => [0, 4, 4],
            (Family::Sweep | Family::SymmetricSweep, ..) => [4, 0, 0],
            (Family::VectorSolve, 16, _) => [256, 1, 8],
            (Family::VectorSolve, ..) => [256, 1, 16],
            (Family::Solve, 16, _) => [128, 4, 2],
            (Family::Solve, ..) => [128, 8, 4],
            (Family::SmallProduct, 16, Tier::Portable) => [32, 32, 8],
            (Family::SmallProduct, 16, _) => [32, 32, 16],
            (Family::SmallProduct, 8, Tier::Portable) => [64, 64, 8],
            (Family::SmallProduct, ..) => [64, 64, 16],
            (_, 4, _) => [128, 128, 8],
            (_, 8, Tier::Portable) => [128, 64, 8],
            (_, 8, Tier::Sm80) => [128, 128, 16],
            (_, 8, _) => [128, 128, 32],
            (_, _, Tier::Portable) => [64, 32, 8],
            (_, _, Tier::Sm80) => [64, 64, 16],
            _ => [64, 64, 32],
        };
        Tile { rows, cols, depth }
    }

    /// The tiles in shared memory at once. sm_86 and sm_89 allow 99 KiB, and sm_90 227.
    fn stages(self) -> usize {
        match (self.family, self.tier) {
            (Family::HopperProduct, _) => 4,
            (Family::SmallProduct, _) | (_, Tier::Sm90a) => 3,
            _ => 2,
        }
    }

    /// The shared memory that a launch must ask for. Portable kernels declare their own.
    pub fn shared_bytes(self) -> usize {
        let Tile { rows, cols, depth } = self.tile();
        if self.tier == Tier::Portable {
            0
        } else if self.family == Family::HopperProduct {
            // The results pass through the rest.
            self.stages() * depth * (rows + cols) * 2 + (21 << 10)
        } else {
            self.stages() * (depth + 4) * (rows + cols) * self.scalar_bytes()
        }
    }

    /// The blocks that should fit a multiprocessor at once, which caps the registers.
    fn resident(self) -> usize {
        match self.family {
            Family::SmallProduct | Family::Sweep | Family::SymmetricSweep | Family::VectorSolve => {
                2
            }
            Family::Product if self.scalar_bytes() == 4 => 2,
            _ if self.is_product() => 1,
            _ => 3,
        }
    }

    pub fn source(self, dialect: Dialect) -> String {
        use Family::*;
        let mut source = String::from(if dialect == Dialect::Glsl { "#version 460\n" } else { "" });
        let mut define = |name: &str, value: &dyn std::fmt::Display| {
            source += &format!("#define {} {value}\n", name.to_uppercase());
        };
        flag::ALL.iter().for_each(|(name, bit)| define(name, &format_args!("{bit}u")));
        define(&format!("{:?}", self.element), &"");
        define(&format!("{:?}", self.family), &"");
        let Tile { rows, cols, depth } = self.tile();
        for (name, value) in [
            ("threads", self.threads()),
            ("thread_shift", THREADS.ilog2() as usize),
            ("partial_bytes", PARTIAL_BYTES),
            ("resident", self.resident()),
            ("items", self.items()),
            ("rows", rows),
            ("cols", cols),
            ("depth", depth),
            ("stages", self.stages()),
            ("shared_bytes", self.shared_bytes()),
        ] {
            if value > 0 {
                define(name, &value);
            }
        }
        let start: &[&str] = match dialect {
            Dialect::Cuda => files!("dialect_cuda", "common"),
            Dialect::Glsl => files!("dialect_glsl", "common"),
        };
        let rest: &[&str] = match self.family {
            Copy | Combine | Rotate | Update => files!("elementwise"),
            Asum | Dot | Iamax | Nrm2 => files!("reduce"),
            Givens => files!("givens"),
            Sweep | SymmetricSweep => files!("sweep"),
            TinyProduct => files!("tiny_product"),
            HopperProduct => files!("hopper_product"),
            Gather => files!("gather"),
            Solve | VectorSolve => files!("solve"),
            _ if self.tier == Tier::Portable => {
                files!("product_operand", "product_scalar", "product")
            }
            _ => files!("product_operand", "product_tensor", "product"),
        };
        source + &start.concat() + &rest.concat()
    }
}
