//! Finding and opening devices.

use super::context::Context;
use super::driver::{Driver, Outcome};
use super::info::{DeviceInfo, DriverInfo};
use crate::lock::lock;
use ferroblas_types::{DeviceId, Fault, Result, internal::device_error};
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

/// A way to reach GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA's driver, of CUDA 12 or later.
    Cuda,
    /// AMD's ROCm. It has never run on AMD hardware.
    Hip,
    /// Any vendor's driver of Vulkan 1.2 or later.
    Vulkan,
}

/// A backend's functions.
struct Entries {
    devices: fn() -> Outcome<Vec<DeviceInfo>>,
    driver: fn() -> Outcome<DriverInfo>,
    open: fn(u32) -> Outcome<Box<dyn Driver>>,
}

impl Backend {
    /// Every backend, the preferred first.
    pub const ALL: &[Self] = &[Self::Cuda, Self::Hip, Self::Vulkan];

    fn entries(self) -> Outcome<Entries> {
        macro_rules! entries {
            ($backend:ident) => {{
                use super::$backend::{devices, driver, open};
                Ok(Entries { devices, driver, open })
            }};
        }
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => entries!(cuda),
            #[cfg(feature = "hip")]
            Self::Hip => entries!(hip),
            #[cfg(feature = "vulkan")]
            Self::Vulkan => entries!(vulkan),
            #[allow(unreachable_patterns)]
            _ => Err((Fault::NoDriver, "ferroblas-device was built without this backend")),
        }
    }

    fn list(self) -> Outcome<Vec<DeviceInfo>> {
        let devices = (self.entries()?.devices)()?;
        if devices.is_empty() { Err((Fault::NoDevice, "the driver has none")) } else { Ok(devices) }
    }

    /// Its devices.
    ///
    /// # Errors
    /// [`Fault::NoDriver`] or [`Fault::NoDevice`], with the reason, if there is none.
    pub fn devices(self) -> Result<Vec<DeviceInfo>> {
        self.list().map_err(|(fault, cause)| device_error(None, fault, cause))
    }

    /// The library that it has loaded, whether or not that works.
    ///
    /// # Errors
    /// [`Fault::NoDriver`] if there is none.
    pub fn driver(self) -> Result<DriverInfo> {
        let found = self.entries().and_then(|entries| (entries.driver)());
        found.map_err(|(fault, cause)| device_error(None, fault, cause))
    }
}

/// The errors of the drivers that are installed and fail. A driver that is merely too old for us
/// counts only if `counts_old_version`.
///
/// Vulkan is never among them: distributions install its drivers for every maker, and those fail
/// wherever they find no card.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
pub fn broken_drivers(counts_old_version: bool) -> Vec<(Backend, ferroblas_types::Error)> {
    let is_broken = |backend: &&Backend| match backend {
        #[cfg(feature = "cuda")]
        Backend::Cuda => super::cuda::is_broken(counts_old_version),
        Backend::Hip => matches!(backend.list(), Err((Fault::Driver | Fault::Lost, _))),
        _ => false,
    };
    let broken = Backend::ALL.iter().filter(is_broken);
    broken.filter_map(|&backend| Some((backend, backend.devices().err()?))).collect()
}

/// The device that [`Device::best`] opens.
pub fn best_device() -> Option<DeviceId> {
    let best_of = |backend: &Backend| {
        let usable = backend.list().ok()?.into_iter().filter(|it| !it.is_cpu && it.lacks.is_none());
        usable.min_by_key(|info| (info.is_integrated, std::cmp::Reverse(info.memory)))
    };
    Backend::ALL.iter().find_map(best_of).map(|info| info.id)
}

/// Whether a GPU's memory is the host's.
pub fn is_integrated(info: &DeviceInfo) -> bool {
    info.is_integrated
}

/// The bytes of a device's memory that are free just now. That is all of it, if its driver cannot
/// say.
///
/// # Errors
/// If the driver fails.
pub fn free_memory(device: &Device) -> Result<u64> {
    Ok(device.0.call(|driver| driver.free_bytes())?.unwrap_or(device.info().memory))
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["cuda", "hip", "vulkan"][*self as usize])
    }
}

/// An open GPU. Clones, and later openings of the same name, are the same device.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Context>);

impl Device {
    /// The devices of every backend that has any. One card may be there under several.
    pub fn list() -> Vec<DeviceInfo> {
        Backend::ALL.iter().flat_map(|backend| backend.list()).flatten().collect()
    }

    /// Opens a device by its name: `Device::open("cuda:0".parse()?)`.
    ///
    /// # Errors
    /// [`Error::Device`](crate::Error::Device) if it or its driver is missing or will not do.
    pub fn open(id: DeviceId) -> Result<Self> {
        static OPEN: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        open.retain(|context| context.upgrade().is_some_and(|context| !context.is_lost()));
        if let Some(known) = open.iter().filter_map(Weak::upgrade).find(|it| it.info.id == id) {
            return Ok(Self(known));
        }
        let context =
            Self::connect(id).map_err(|(fault, cause)| device_error(Some(id), fault, cause))?;
        open.push(Arc::downgrade(&context));
        Ok(Self(context))
    }

    fn connect(id: DeviceId) -> Outcome<Arc<Context>> {
        let (backend, index) = match id {
            DeviceId::Cuda(index) => (Backend::Cuda, index),
            DeviceId::Hip(index) => (Backend::Hip, index),
            DeviceId::Vulkan(index) => (Backend::Vulkan, index),
            _ => return Err((Fault::NoDevice, "the host's routines are in ferroblas-host")),
        };
        let info = backend.list()?.into_iter().nth(index as usize);
        let info = info.ok_or((Fault::NoDevice, "the driver has fewer devices"))?;
        info.lacks.map_or(Ok(()), |cause| Err((Fault::Unsupported, cause)))?;
        Ok(Context::new(info, (backend.entries()?.open)(index)?))
    }

    /// Opens a GPU of the first backend that has one: a separate card before an integrated one, and
    /// then the one with the most memory. It is never the CPU.
    ///
    /// # Errors
    /// [`Fault::NoDevice`] if there is none; [`Backend::devices`] tells why. Otherwise as for
    /// [`open`](Self::open).
    pub fn best() -> Result<Self> {
        let none = device_error(None, Fault::NoDevice, "CUDA, HIP and Vulkan have no usable GPU");
        Self::open(best_device().ok_or(none)?)
    }

    /// What it is and has.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    pub(crate) fn check_interoperable(&self) -> Result {
        let cause = "only CUDA and HIP share streams and memory with other code";
        match self.info().id {
            DeviceId::Vulkan(_) => Err(self.0.error(Fault::Unsupported, cause)),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.info().id, self.info().name)
    }
}
