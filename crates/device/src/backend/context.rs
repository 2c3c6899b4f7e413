//! An open device: its driver, the kernels that it has loaded, and whether it has been lost.

use super::driver::{Driver, Handle, Outcome};
use super::info::DeviceInfo;
use crate::catalog::{Family, Kernel, Profile, Tier, Type};
use crate::lock::lock;
use ferroblas_types::{ElementType, Fault, Result, internal::device_error};
use foldhash::fast::FixedState;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

/// A kernel's function, or why it could not be loaded, from its first use on.
type Loaded = OnceLock<Outcome<Handle>>;

/// What a device's queues and buffers share.
pub struct Context {
    pub info: DeviceInfo,
    pub profile: Profile,
    driver: Box<dyn Driver>,
    kernels: Mutex<HashMap<Kernel, Arc<Loaded>, FixedState>>,
    /// The cause, once the device is lost.
    loss: OnceLock<&'static str>,
}

impl Context {
    pub fn new(info: DeviceInfo, driver: Box<dyn Driver>) -> Arc<Self> {
        Arc::new(Self {
            info,
            profile: driver.profile(),
            driver,
            kernels: Mutex::default(),
            loss: OnceLock::new(),
        })
    }

    /// The driver, for freeing things, which works on a lost device too.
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
        let missing = self.info.missing_feature(element);
        missing.map_or(Ok(()), |cause| Err(self.error(Fault::Unsupported, cause)))
    }

    /// The names of the tuned kernels that this device would use, and has not loaded.
    pub fn unused_tuned_kernels(&self) -> Vec<String> {
        let loaded = lock(&self.kernels);
        let is_ours =
            |it: &Kernel| self.profile.kernels(it.family, it.element).any(|own| own == *it);
        // These serve only shapes that the property tests seldom draw.
        let is_rare =
            |it: &Kernel| matches!(it.family, Family::Gemv | Family::Symv | Family::ThinGemm);
        // Hopper multiplies integers on matmul's own kernel.
        let is_replaced = |it: &Kernel| {
            (it.family, it.element, self.profile.tier) == (Family::Gemm, Type::I8, Tier::Sm90a)
        };
        let is_tuned = |it: &Kernel| it.tier != Tier::Portable && !is_replaced(it) || is_rare(it);
        let tuned = Kernel::all().into_iter().filter(|it| is_tuned(it) && is_ours(it));
        tuned.filter(|it| !loaded.contains_key(it)).map(Kernel::name).collect()
    }

    /// Loads a kernel on its first use, without blocking threads that use other kernels.
    pub fn loaded(&self, kernel: Kernel) -> Result<Handle> {
        let slot = lock(&self.kernels).entry(kernel).or_default().clone();
        let outcome = self.call(|driver| *slot.get_or_init(|| driver.load(kernel)));
        if matches!(slot.get(), Some(Err((Fault::OutOfMemory, _)))) {
            lock(&self.kernels).remove(&kernel);
        }
        outcome
    }
}
