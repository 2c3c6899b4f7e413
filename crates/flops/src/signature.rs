//! What the table of routines says about each one: its parameters, in BLAS's order, and its cost.

use crate::cost::Work;
use crate::{Call, Routine};

/// One row of the table.
#[derive(Clone, Copy)]
pub struct Signature {
    /// The BLAS level.
    pub level: Level,
    /// The parameters of the Fortran interface, in order. An operand stands for its array and for
    /// the leading dimension or increment that follows it.
    pub parameters: &'static [Parameter],
    /// How the type's letters join the name.
    pub naming: Naming,
    /// The routine that this one is on real numbers, if that is another.
    pub real_twin: Option<Routine>,
    /// Whether BLAS does nothing unless the increment is positive.
    pub needs_positive_increment: bool,
    pub(crate) work: fn(&Call) -> Work,
    /// A bit for each choice and size in `parameters`. The counters ask for these in every call.
    pub(crate) choices_and_sizes: u16,
}

/// What a routine works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Vectors.
    One = 1,
    /// A matrix and vectors.
    Two,
    /// Matrices.
    Three,
    /// Factorisations: the routine is LAPACK's.
    Solver,
}

/// How BLAS makes the name of a routine for one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// `zgemm`: the type's letter comes first.
    Plain,
    /// `dznrm2`: for a complex type, the letter of the real result comes before that.
    RealResult,
    /// `zdrot`: for a complex type, the letter of the real scalar comes before this stem.
    RealScalar(&'static str),
    /// `izamax`: an `i` and the type's letter come before this stem.
    Index(&'static str),
    /// `zdotc`: for a complex type, a `c` follows.
    Conjugating,
    /// `dsdot`: the name has its types already.
    Fixed,
}

/// A parameter of a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A character.
    Choice(Choice),
    /// An integer.
    Size(Size),
    /// A number that is only read.
    Scalar(Factor, Domain),
    /// An array.
    Operand(Operand),
    /// Something that only a solver has.
    Auxiliary(Auxiliary),
}

/// A parameter of a solver that its cost does not depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Auxiliary {
    /// An array of integers: the pivots.
    Pivots,
    /// The workspace, and its length.
    Workspace,
    /// The integer that reports the outcome.
    Info,
    /// An integer that is usually one, such as the first row of laswp.
    One,
}

/// A character parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Whether A is on the left or the right.
    Side,
    /// Which triangle is stored.
    Uplo,
    /// Whether A is transposed or conjugated.
    TransA,
    /// Whether B is.
    TransB,
    /// Whether A's diagonal is stored.
    Diag,
}

/// An integer parameter, under the name of its field of [`Call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// The rows of a general matrix.
    M,
    /// The columns of a matrix, or the length of a vector.
    N,
    /// The depth of a product, the diagonals beside the main one in a half band, or a solver's
    /// right-hand sides, reflectors or swaps.
    K,
    /// The diagonals of a general band below the main one.
    Kl,
    /// The diagonals above it.
    Ku,
}

/// What a scalar parameter multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factor {
    /// The product, or the first term.
    Alpha,
    /// The output, or geam's B.
    Beta,
    /// The diagonal of a rotation.
    Cosine,
    /// The rest of a rotation.
    Sine,
}

/// The type of a scalar parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// That of the elements.
    Element,
    /// That of their real parts.
    Real,
}

/// An array parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// `a`, `b` or `c` for a matrix, `x` or `y` for a vector, and `p` for a few numbers.
    pub name: char,
    /// How it lies in memory.
    pub storage: Storage,
    /// What is known of its entries.
    pub structure: Structure,
    /// What the routine does with it.
    pub access: Access,
}

/// How an operand lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A few adjacent numbers, with no increment.
    Numbers,
    /// A vector, with an increment.
    Vector,
    /// A matrix, with a leading dimension.
    Dense,
    /// The diagonals of a band, with a leading dimension.
    Band,
    /// A triangle whose columns follow each other without gaps.
    Packed,
}

/// What is known of a matrix. Unless it is general, only one triangle is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    /// Nothing.
    General,
    /// It equals its transpose.
    Symmetric,
    /// It equals its conjugate transpose.
    Hermitian,
    /// The other triangle of an input is zero, and that of an output is left alone.
    Triangular,
}

/// What a routine does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads it.
    Read,
    /// It reads and writes it. If the routine has a beta that is zero, it only writes it.
    Update,
    /// It only writes it.
    Write,
}

impl Signature {
    /// The character parameters, in order.
    pub fn choices(&self) -> impl Iterator<Item = Choice> + use<> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Choice(choice) => Some(*choice),
            _ => None,
        })
    }

    /// The integer parameters that are sizes, in order.
    pub fn sizes(&self) -> impl Iterator<Item = Size> + use<> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Size(size) => Some(*size),
            _ => None,
        })
    }

    /// The array parameters, in order.
    pub fn operands(&self) -> impl Iterator<Item = Operand> + use<> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Operand(operand) => Some(*operand),
            _ => None,
        })
    }

    /// The array parameter with a name, if the routine has it.
    pub fn operand(&self, name: char) -> Option<Operand> {
        self.operands().find(|operand| operand.name == name)
    }

    /// Whether the routine has a character parameter.
    #[inline]
    pub fn has_choice(&self, choice: Choice) -> bool {
        self.choices_and_sizes & Parameter::Choice(choice).bit() != 0
    }

    /// Whether the routine has a size.
    #[inline]
    pub fn has_size(&self, size: Size) -> bool {
        self.choices_and_sizes & Parameter::Size(size).bit() != 0
    }

    /// The type of a scalar parameter, if the routine has it.
    pub fn scalar(&self, wanted: Factor) -> Option<Domain> {
        self.parameters.iter().find_map(|parameter| match *parameter {
            Parameter::Scalar(factor, domain) if factor == wanted => Some(domain),
            _ => None,
        })
    }

    /// The storage of A, if the routine has a matrix.
    pub fn storage(&self) -> Option<Storage> {
        self.operand('a').map(|a| a.storage)
    }

    /// The structure of the one matrix that is not general, if there is one.
    pub fn structure(&self) -> Structure {
        let mut structures = self.operands().map(|operand| operand.structure);
        structures.find(|&it| it != Structure::General).unwrap_or(Structure::General)
    }
}

impl Parameter {
    /// Its bit in `Signature::choices_and_sizes`, if it has one.
    #[inline]
    pub(crate) const fn bit(self) -> u16 {
        match self {
            Self::Choice(choice) => 1 << choice as u16,
            Self::Size(size) => 0x100 << size as u16,
            Self::Scalar(..) | Self::Operand(_) | Self::Auxiliary(_) => 0,
        }
    }
}

impl Choice {
    /// Its name in hipBLAS's benchmark.
    pub fn name(self) -> &'static str {
        match self {
            Self::Side => "side",
            Self::Uplo => "uplo",
            Self::TransA => "transposeA",
            Self::TransB => "transposeB",
            Self::Diag => "diag",
        }
    }

    /// Its value in `call`.
    pub fn of(self, call: &Call) -> char {
        match self {
            Self::Side => call.side.to_char(),
            Self::Uplo => call.uplo.to_char(),
            Self::TransA => call.op_a.to_char(),
            Self::TransB => call.op_b.to_char(),
            Self::Diag => call.diag.to_char(),
        }
    }
}

impl Size {
    /// Its name in BLAS.
    pub fn name(self) -> &'static str {
        match self {
            Self::M => "m",
            Self::N => "n",
            Self::K => "k",
            Self::Kl => "kl",
            Self::Ku => "ku",
        }
    }

    /// Its value in `call`.
    pub fn of(self, call: &Call) -> usize {
        match self {
            Self::M => call.m,
            Self::N => call.n,
            Self::K => call.k,
            Self::Kl => call.kl,
            Self::Ku => call.ku,
        }
    }
}
