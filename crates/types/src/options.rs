//! The options that BLAS routines take, with their LAPACK characters and their names.

use crate::{Error, Result};
use core::{fmt, str::FromStr};

macro_rules! option {
    (
        $(#[$doc:meta])* $name:ident, $what:literal, $expected:literal;
        $($(#[$variant_doc:meta])* $variant:ident = $letter:literal,
            $text:literal $(| $alias:literal)*;)+
    ) => {
        $(#[$doc])*
        ///
        /// Parses from its name or its LAPACK character, in any letter case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The upper-case character that LAPACK uses for this value.
            pub const fn to_char(self) -> char {
                match self {
                    $(Self::$variant => $letter,)+
                }
            }

            /// The name that [`Display`](fmt::Display) prints.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl TryFrom<char> for $name {
            type Error = Error;

            #[inline]
            fn try_from(letter: char) -> Result<Self> {
                match letter.to_ascii_uppercase() {
                    $($letter => Ok(Self::$variant),)+
                    _ => Err(Error::Parse { what: $what, expected: $expected }),
                }
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                $(if [$text $(, $alias)*].iter().any(|name| name.eq_ignore_ascii_case(text)) {
                    return Ok(Self::$variant);
                })+
                Self::try_from(text.parse().unwrap_or('?'))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

option! {
    /// What is done to a matrix before it is used.
    Op, "operation", "N, T, C, notrans, trans or conjtrans";
    /// Nothing.
    NoTrans = 'N', "notrans";
    /// It is transposed.
    Trans = 'T', "trans";
    /// It is transposed and conjugated.
    ConjTrans = 'C', "conjtrans" | "conj";
}

option! {
    /// Which triangle of a square matrix is stored, the diagonal included.
    Uplo, "triangle", "U, L, upper or lower";
    /// The entries with `row <= col`.
    Upper = 'U', "upper";
    /// The entries with `row >= col`.
    Lower = 'L', "lower";
}

option! {
    /// On which side of a product the symmetric, triangular or diagonal factor stands.
    Side, "side", "L, R, left or right";
    /// As in `A B`.
    Left = 'L', "left";
    /// As in `B A`.
    Right = 'R', "right";
}

option! {
    /// Whether the diagonal of a triangular matrix is stored.
    Diag, "diagonal", "N, U, nonunit or unit";
    /// It is stored.
    NonUnit = 'N', "nonunit";
    /// It is taken to be all ones, and never read.
    Unit = 'U', "unit";
}

option! {
    /// The order in which a matrix lies in memory.
    Layout, "layout", "C, R, colmajor or rowmajor";
    /// Column after column, as in Fortran.
    ColMajor = 'C', "colmajor" | "col";
    /// Row after row, as in C.
    RowMajor = 'R', "rowmajor" | "row";
}

impl Uplo {
    /// The other triangle, which is where transposing moves this one.
    #[inline]
    #[must_use]
    pub const fn flip(self) -> Self {
        match self {
            Self::Upper => Self::Lower,
            Self::Lower => Self::Upper,
        }
    }

    /// The numbers of subdiagonals and superdiagonals of a triangular band, which has `width`
    /// off-diagonals in this triangle and none in the other.
    #[inline]
    pub const fn band(self, width: usize) -> (usize, usize) {
        match self {
            Self::Upper => (0, width),
            Self::Lower => (width, 0),
        }
    }
}

impl Side {
    /// The other side, which is where transposing a product moves a factor.
    #[inline]
    #[must_use]
    pub const fn flip(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }
}
