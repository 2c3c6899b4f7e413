//! The kernels that there are. `cargo xtask codegen` reads this module too, so it stands on std
//! alone.

mod source;
mod tuning;

pub use {source::Dialect, tuning::Tile};

/// The threads of a block, in every portable kernel.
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
    /// Stored as `f32`, and rounded to 11 bits for the tensor cores.
    Tf32,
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
    Differ,
    Sweep,
    SymmetricSweep,
    Solve,
    /// A solve with one column, which has time to fetch far ahead.
    VectorSolve,
    /// A solve in which each warp has columns of its own.
    WarpSolve,
    SmallWarpSolve,
    /// A solve with one column and any order, in one launch.
    ChainedSolve,
    /// A general product, in large tiles or in small ones.
    Product,
    SmallProduct,
    /// A product of 16-bit matrices that have tensor maps, on sm_90a alone.
    HopperProduct,
    SmallHopperProduct,
    /// A product on Vulkan's cooperative matrices.
    CooperativeProduct,
    /// Products on the tensor cores whose factors fit in shared memory whole.
    StagedProduct,
    SmallStagedProduct,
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
    /// Vulkan with cooperative matrices.
    Cooperative,
}

impl Tier {
    /// CUDA's tiers, with its names for them.
    pub const OF_CUDA: [(Self, &str); 3] =
        [(Self::Portable, "sm_75"), (Self::Sm80, "sm_80"), (Self::Sm90a, "sm_90a")];

    pub fn architecture(self) -> Option<&'static str> {
        Self::OF_CUDA.iter().find(|it| it.0 == self).map(|it| it.1)
    }

    fn runs(self, other: Self) -> bool {
        other == self || other == Self::Portable || (self, other) == (Self::Sm90a, Self::Sm80)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub family: Family,
    pub element: Type,
    pub tier: Tier,
}

/// The tiers that a family has for a type, from the lowest.
fn tiers(family: Family, element: Type) -> &'static [Tier] {
    use {Family::*, Tier::*, Type::*};
    match (family, element) {
        (Product | SmallProduct, Tf32) => &[Sm80],
        (_, Tf32) => &[],
        (Product | SmallProduct | Structured, F64 | C64) => &[Portable, Sm80, Sm90a],
        (Product | SmallProduct, _) | (Structured, F32 | C32) => &[Portable, Sm80],
        (HopperProduct | SmallHopperProduct, F16 | Bf16) => &[Sm90a],
        (CooperativeProduct, F16) => &[Cooperative],
        (StagedProduct, F64 | C64) | (SmallStagedProduct, F64) => &[Sm80, Sm90a],
        (Gather, _) | (Copy, F16) | (Differ, F32) => &[Portable],
        (HopperProduct | SmallHopperProduct | CooperativeProduct, _) => &[],
        (StagedProduct | SmallStagedProduct | Differ, _) => &[],
        (_, F16 | Bf16) => &[],
        (WarpSolve | SmallWarpSolve | ChainedSolve, _) => &[Sm80],
        _ => &[Portable],
    }
}

impl Kernel {
    /// The kernel for a device of `tier`, if there is one.
    pub fn best(family: Family, element: Type, tier: Tier) -> Option<Self> {
        // Copying does not tell the 16-bit types apart.
        let is_copy = (family, element) == (Family::Copy, Type::Bf16);
        let element = if is_copy { Type::F16 } else { element };
        let tier = *tiers(family, element).iter().rfind(|&&it| tier.runs(it))?;
        Some(Self { family, element, tier })
    }

    pub fn all() -> Vec<Self> {
        use Type::*;
        let types = [F16, Bf16, Tf32, F32, F64, C32, C64];
        let pairs = FAMILIES.iter().flat_map(|&family| types.map(|element| (family, element)));
        let in_each_tier = |(family, element)| {
            tiers(family, element).iter().map(move |&tier| Self { family, element, tier })
        };
        pairs.flat_map(in_each_tier).collect()
    }

    /// Such as `product_f64_sm_80`.
    pub fn name(self) -> String {
        let name = format!("{:?}_{:?}", self.family, self.element).to_lowercase();
        match self.tier.architecture() {
            Some(architecture) if self.tier != Tier::Portable => format!("{name}_{architecture}"),
            _ => name,
        }
    }

    /// Whether it reads its factors through tensor maps.
    pub fn is_mapped(self) -> bool {
        matches!(self.family, Family::HopperProduct | Family::SmallHopperProduct)
    }
}
