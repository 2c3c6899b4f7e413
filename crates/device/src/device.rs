//! Finding and opening devices.

use crate::backend::{self, Driver, Handle, Outcome};
use crate::catalog::{Kernel, Tier};
use crate::{Queue, lock};
use ferroblas_types::{DeviceId, ElementType, Fault, Result, internal::device_error};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::{collections::HashMap, ffi::c_void, fmt};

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

type Entries = (fn() -> Outcome<Vec<DeviceInfo>>, fn(u32) -> Outcome<Box<dyn Driver>>);

impl Backend {
    /// Every backend, the preferred first.
    pub const ALL: &[Self] = &[Self::Cuda, Self::Hip, Self::Vulkan];

    fn entries(self) -> Outcome<Entries> {
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => Ok((backend::cuda::devices, backend::cuda::open)),
            #[cfg(feature = "hip")]
            Self::Hip => Ok((backend::hip::devices, backend::hip::open)),
            #[cfg(feature = "vulkan")]
            Self::Vulkan => Ok((backend::vulkan::devices, backend::vulkan::open)),
            #[allow(unreachable_patterns)]
            _ => Err((Fault::NoDriver, "ferroblas-device was built without this backend")),
        }
    }

    fn list(self) -> Outcome<Vec<DeviceInfo>> {
        let devices = self.entries()?.0()?;
        if devices.is_empty() { Err((Fault::NoDevice, "the driver has none")) } else { Ok(devices) }
    }

    /// Its devices.
    ///
    /// # Errors
    /// [`Fault::NoDriver`] or [`Fault::NoDevice`], with the reason, if there is none.
    pub fn devices(self) -> Result<Vec<DeviceInfo>> {
        self.list().map_err(|(fault, cause)| device_error(None, fault, cause))
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["cuda", "hip", "vulkan"][*self as usize])
    }
}

/// What a device is and has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name to open it by.
    pub id: DeviceId,
    /// The name that its maker gave it.
    pub name: String,
    /// Its memory, in bytes.
    pub memory: u64,
    /// Where it is on the PCI bus, such as `0000:3b:00.0`, if its driver says. One card has the
    /// same under every backend.
    pub pci_address: Option<String>,
    /// The kernels that it runs, such as `sm_90a`. The words may change between releases.
    pub kernels: &'static str,
    /// Whether it is the CPU, behind a Vulkan driver. Such a device is used only when named.
    pub is_cpu: bool,
    /// Why it cannot be opened, if it cannot.
    pub lacks: Option<&'static str>,
    pub(crate) is_integrated: bool,
    pub(crate) has_double: bool,
    pub(crate) has_half: bool,
}

impl DeviceInfo {
    pub(crate) fn new(id: DeviceId, name: String, memory: u64) -> Self {
        Self {
            id,
            name,
            memory,
            pci_address: None,
            kernels: "",
            is_cpu: false,
            lacks: None,
            is_integrated: false,
            has_double: true,
            has_half: true,
        }
    }

    /// Whether it can compute with `element`.
    pub fn supports(&self, element: ElementType) -> bool {
        match element {
            ElementType::F32 | ElementType::C32 => true,
            ElementType::F64 | ElementType::C64 => self.has_double,
            ElementType::F16 | ElementType::Bf16 => self.has_half,
            _ => false,
        }
    }
}

/// What a device's queues and buffers share.
pub(crate) struct Context {
    pub info: DeviceInfo,
    driver: Box<dyn Driver>,
    kernels: Mutex<HashMap<Kernel, Arc<OnceLock<Outcome<Handle>>>>>,
    /// The cause, once the device is lost.
    loss: OnceLock<&'static str>,
}

impl Context {
    pub fn new(info: DeviceInfo, driver: Box<dyn Driver>) -> Arc<Self> {
        Arc::new(Self { info, driver, kernels: Mutex::default(), loss: OnceLock::new() })
    }

    /// The driver, for giving things back, which a lost device allows too.
    pub fn driver(&self) -> &dyn Driver {
        &*self.driver
    }

    /// Calls the driver, unless the device is lost.
    pub fn call<T>(&self, call: impl FnOnce(&dyn Driver) -> Outcome<T>) -> Result<T> {
        let outcome =
            self.loss.get().map_or_else(|| call(&*self.driver), |&it| Err((Fault::Lost, it)));
        outcome.map_err(|(fault, cause)| {
            if fault == Fault::Lost {
                self.loss.get_or_init(|| cause);
            }
            self.error(fault, cause)
        })
    }

    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some()
    }

    pub fn error(&self, fault: Fault, cause: &'static str) -> ferroblas_types::Error {
        device_error(Some(self.info.id), fault, cause)
    }

    pub fn check_supported(&self, element: ElementType) -> Result {
        let cause = if element.size() == 2 { "it lacks 16-bit types" } else { "it lacks f64" };
        if self.info.supports(element) {
            Ok(())
        } else {
            Err(self.error(Fault::Unsupported, cause))
        }
    }

    /// The names of the tuned kernels that this device would use, and has not loaded.
    pub fn unused_tuned_kernels(&self) -> Vec<String> {
        let (tier, loaded) = (self.driver.tier(), lock(&self.kernels));
        let is_ours = |it: &Kernel| Kernel::best(it.family, it.element, tier) == Some(*it);
        let tuned = Kernel::all().into_iter().filter(|it| it.tier != Tier::Portable && is_ours(it));
        tuned.filter(|it| !loaded.contains_key(it)).map(Kernel::name).collect()
    }

    /// Loads a kernel on its first use, without holding up the users of others.
    pub fn loaded(&self, kernel: Kernel) -> Result<Handle> {
        let slot = lock(&self.kernels).entry(kernel).or_default().clone();
        let outcome = self.call(|driver| *slot.get_or_init(|| driver.load(kernel)));
        if matches!(slot.get(), Some(Err((Fault::OutOfMemory, _)))) {
            lock(&self.kernels).remove(&kernel);
        }
        outcome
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
        Ok(Context::new(info, backend.entries()?.1(index)?))
    }

    /// Opens a GPU of the first backend that has one: a separate card before an integrated one, and
    /// then the one with the most memory. It is never the CPU.
    ///
    /// # Errors
    /// [`Fault::NoDevice`] if there is none; [`Backend::devices`] tells why. Otherwise as for
    /// [`open`](Self::open).
    pub fn best() -> Result<Self> {
        let best_of = |backend: &Backend| {
            let usable =
                backend.list().ok()?.into_iter().filter(|it| !it.is_cpu && it.lacks.is_none());
            usable.min_by_key(|info| (info.is_integrated, std::cmp::Reverse(info.memory)))
        };
        let none = device_error(None, Fault::NoDevice, "CUDA, HIP and Vulkan have no usable GPU");
        Self::open(Backend::ALL.iter().find_map(best_of).ok_or(none)?.id)
    }

    /// What it is and has.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// A new queue.
    ///
    /// # Errors
    /// [`Error::Device`](crate::Error::Device) if the driver fails.
    pub fn queue(&self) -> Result<Queue> {
        Ok(Queue::new(self.clone(), self.0.call(|driver| driver.create_stream())?, true))
    }

    /// A queue on a `CUstream` or `hipStream_t` of the program's own, which it does not destroy.
    ///
    /// # Errors
    /// [`Fault::Unsupported`] on Vulkan.
    ///
    /// # Safety
    /// The stream is this device's, on CUDA in its primary context, which CUDA's runtime uses. It
    /// outlives the queue, is not being captured into a graph, and is not a per-thread stream.
    pub unsafe fn adopt_stream(&self, stream: *mut c_void) -> Result<Queue> {
        self.check_interoperable()?;
        Ok(Queue::new(self.clone(), Handle(stream), false))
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
