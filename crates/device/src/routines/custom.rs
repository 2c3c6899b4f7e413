//! Kernels of the program's own, which run in a queue's order.

use crate::backend::{Code, CustomLaunch, Device, Handle};
use crate::memory::{Plain, Slice, SliceMut};
use crate::queue::{Argument, Queue};
use ferroblas_types::{Fault, Result};
use std::{ffi::CString, fmt};

/// A kernel of the program's own, from [`Device::load_kernel`]. It stays loaded as long as its
/// device is open.
#[derive(Clone)]
pub struct CustomKernel {
    device: Device,
    function: Handle,
}

impl Device {
    /// Loads a kernel, from the first of `codes` that is for this device's backend. `entry` is its
    /// name in PTX or HIP source, where it must be `extern "C"`. In SPIR-V it is `main`.
    ///
    /// The example `device_softmax` has one kernel in all three forms.
    ///
    /// # Errors
    /// [`Fault::Unsupported`] if no code is for this backend, and [`Fault::Driver`] if the code
    /// does not compile or has no such kernel.
    ///
    /// # Safety
    /// SPIR-V must be valid, and need no feature beyond those that [`Code::Spirv`] lists. Vulkan's
    /// drivers do not check that.
    pub unsafe fn load_kernel(&self, codes: &[Code], entry: &str) -> Result<CustomKernel> {
        let refused = |cause| self.0.error(Fault::Unsupported, cause);
        let code = codes.iter().find(|code| code.is_for(self.info().id));
        let code = code.ok_or_else(|| refused("none of the kernel's codes is for this backend"))?;
        let entry = CString::new(entry).map_err(|_| refused("a kernel's name has a zero byte"))?;
        // SAFETY: the code is for this driver, and the caller vouches for SPIR-V.
        let function = self.0.call(|driver| unsafe { driver.load_custom(*code, &entry) })?;
        Ok(CustomKernel { device: self.clone(), function })
    }
}

mod sealed {
    pub trait Sealed {
        fn bytes(self) -> impl AsRef<[u8]>;
    }
}

/// A number that a [`Launch`] can pass: `u32`, `i32`, `u64`, `i64`, `f32` or `f64`. Sealed.
pub trait KernelValue: sealed::Sealed {}

macro_rules! kernel_values {
    ($($number:ty),+) => {$(
        impl KernelValue for $number {}

        impl sealed::Sealed for $number {
            fn bytes(self) -> impl AsRef<[u8]> {
                self.to_ne_bytes()
            }
        }
    )+};
}
kernel_values!(u32, i32, u64, i64, f32, f64);

/// The grid and the arguments of one run of a [`CustomKernel`].
///
/// Each of [`reads`](Self::reads), [`writes`](Self::writes) and [`value`](Self::value) adds the
/// next argument. Memory is passed as its 64-bit address. On Vulkan the arguments are the members
/// of the block of push constants, each aligned to its size. Together they may take 128 bytes.
#[must_use = "it runs only when it is given to `Queue::launch`"]
pub struct Launch<'a> {
    kernel: &'a CustomKernel,
    blocks: [u32; 3],
    threads: [u32; 3],
    shared_bytes: u32,
    memory: Vec<Argument<'a>>,
    bytes: Vec<u8>,
    /// Where each argument starts in `bytes`.
    offsets: Vec<usize>,
}

impl<'a> Launch<'a> {
    /// A grid of `blocks` in x, y and z, each of `threads`. SPIR-V has its workgroup's size within
    /// it, which `threads` should repeat.
    pub fn new(kernel: &'a CustomKernel, blocks: [u32; 3], threads: [u32; 3]) -> Self {
        let (memory, bytes, offsets) = Default::default();
        Self { kernel, blocks, threads, shared_bytes: 0, memory, bytes, offsets }
    }

    /// Gives each block dynamic shared memory, up to 48 KiB. SPIR-V has no such thing, and ignores
    /// it.
    pub fn shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Passes a number.
    pub fn value(mut self, value: impl KernelValue) -> Self {
        let bytes = value.bytes();
        let offset = self.bytes.len().next_multiple_of(bytes.as_ref().len());
        self.bytes.resize(offset, 0);
        self.bytes.extend(bytes.as_ref());
        self.offsets.push(offset);
        self
    }

    /// Passes memory that the kernel only reads.
    pub fn reads<T: Plain>(self, memory: impl Into<Slice<'a, T>>) -> Self {
        self.with_memory(Argument::input("an input", memory.into().into()))
    }

    /// Passes memory that the kernel writes, and may read too.
    pub fn writes<T: Plain>(self, memory: impl Into<SliceMut<'a, T>>) -> Self {
        self.with_memory(Argument::output("an output", memory.into().0.into()))
    }

    fn with_memory(mut self, argument: Argument<'a>) -> Self {
        self.memory.push(argument);
        self.value(argument.view.operand.address)
    }
}

impl Queue {
    /// Queues a kernel of the program's own. It runs after the queue's earlier work and before its
    /// later work. Its memory is kept, and other queues wait for it, as for any routine. A grid
    /// without blocks does nothing.
    ///
    /// # Errors
    /// [`Error::OtherDevice`](crate::Error::OtherDevice) if the kernel or its memory is another
    /// device's, and [`Error::Device`](crate::Error::Device) if the arguments or the grid are too
    /// large.
    ///
    /// # Safety
    /// The arguments are the kernel's parameters, in number, order and size. The kernel touches no
    /// memory but what was passed, and writes only what [`Launch::writes`] passed.
    pub unsafe fn launch(&self, launch: Launch) -> Result {
        let Launch { kernel, blocks, threads, shared_bytes, memory, bytes, offsets } = &launch;
        if bytes.len() > CustomLaunch::MAX_BYTES {
            let cause = "a kernel's arguments take over 128 bytes";
            return Err(self.device().0.error(Fault::Unsupported, cause));
        }
        let launch = CustomLaunch {
            function: kernel.function,
            blocks: *blocks,
            threads: *threads,
            shared_bytes: *shared_bytes,
            bytes,
            offsets,
        };
        // SAFETY: the caller vouches for the arguments, and `memory` has all that the kernel uses.
        unsafe { self.run_custom(&kernel.device, memory, &launch) }
    }
}

impl fmt::Debug for CustomKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CustomKernel on {:?}", self.device)
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Launch of {:?} blocks of {:?} threads", self.blocks, self.threads)
    }
}
