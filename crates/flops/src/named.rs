//! Enums whose values print as, and parse from, their names.

/// Defines such an enum. The two strings after its name say what it is and what parses.
macro_rules! named {
    (
        $(#[$doc:meta])+ $type:ident, $what:literal, $expected:literal;
        $($(#[$variant_doc:meta])* $variant:ident $name:literal)+
    ) => {
        $(#[$doc])+
        ///
        /// Parses from its name in any letter case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`.")] $(#[$variant_doc])* $variant,)+
        }

        impl $type {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name that `Display` prints.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl core::fmt::Display for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl core::str::FromStr for $type {
            type Err = ferroblas_types::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let named = Self::ALL.iter().find(|each| each.as_str().eq_ignore_ascii_case(text));
                named.copied().ok_or(ferroblas_types::internal::parse_error($what, $expected))
            }
        }
    };
}
pub(crate) use named;
