//! What can go wrong with a GPU.

use core::fmt;

/// The kind of an [`Error::Device`](crate::Error::Device).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// The backend's library is missing or cannot start, or the crate was built without it.
    NoDriver,
    /// There is no such device.
    NoDevice,
    /// The device lacks a type or a feature.
    Unsupported,
    /// Memory could not be allocated.
    OutOfMemory,
    /// The device has failed, and every later call on it fails too.
    Lost,
    /// The driver refused a call for another reason.
    Driver,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoDriver => "no driver",
            Self::NoDevice => "no such device",
            Self::Unsupported => "not supported",
            Self::OutOfMemory => "out of memory",
            Self::Lost => "the device is lost",
            Self::Driver => "the driver failed",
        })
    }
}
