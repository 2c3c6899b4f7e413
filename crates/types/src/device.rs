//! Identifiers for the devices that routines run on.

use crate::{Error, Result};
use core::{fmt, str::FromStr};

/// The CPU, or a GPU as one backend numbers it.
///
/// Prints and parses as `host`, `cuda:N`, `hip:N` or `vulkan:N`. A backend's name without an index
/// means its first device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DeviceId {
    /// The CPU.
    Host,
    /// A device of NVIDIA's driver.
    Cuda(u32),
    /// A device of AMD's HIP runtime.
    Hip(u32),
    /// A physical device of Vulkan.
    Vulkan(u32),
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
            Self::Hip(index) => write!(f, "hip:{index}"),
            Self::Vulkan(index) => write!(f, "vulkan:{index}"),
        }
    }
}

impl FromStr for DeviceId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (backend, index) = text.split_once(':').unwrap_or((text, "0"));
        let is = |name: &str| backend.eq_ignore_ascii_case(name);
        match index.parse() {
            _ if text.eq_ignore_ascii_case("host") => Ok(Self::Host),
            Ok(index) if is("cuda") => Ok(Self::Cuda(index)),
            Ok(index) if is("hip") => Ok(Self::Hip(index)),
            Ok(index) if is("vulkan") => Ok(Self::Vulkan(index)),
            _ => Err(Error::Parse { what: "device", expected: "host, cuda:N, hip:N or vulkan:N" }),
        }
    }
}
