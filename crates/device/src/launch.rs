//! Launching kernels and copies within an operation.

use crate::args::Args;
use crate::backend::{Runs, Tensor, vendor::Gemm};
use crate::catalog::{Family, Kernel, Type};
use crate::memory::Allocation;
use crate::operand::Operand;
use crate::timeline::{Marker, State};
use ferroblas_types::{ElementType, Result};
use std::sync::Arc;

/// Queues the commands of one operation. Every address that it is given is within the operation's
/// operands, which the queue holds, or within the workspace.
pub struct Launcher<'a> {
    state: &'a mut State,
    is_timed: bool,
    /// Whether kernels are only loaded, and scratch only allocated.
    is_rehearsal: bool,
    start: Option<Arc<Marker>>,
    /// The problems in the batch.
    pub problems: usize,
    /// Whether the operation is a general product, to which the queue's choices apply.
    pub is_gemm: bool,
}

impl<'a> Launcher<'a> {
    pub fn new(state: &'a mut State, is_timed: bool) -> Self {
        Self { state, is_timed, is_rehearsal: false, start: None, problems: 1, is_gemm: false }
    }

    /// Queues several commands that write an output, after a rehearsal in which all that can fail
    /// for want of memory does so before anything is written.
    pub fn rehearsed(&mut self, commands: impl Fn(&mut Self) -> Result) -> Result {
        if self.is_rehearsal {
            return commands(self);
        }
        self.is_rehearsal = true;
        let rehearsal = commands(self);
        self.is_rehearsal = false;
        rehearsal.and_then(|()| commands(self))
    }

    /// The clock starts at the first command, after its kernel has been loaded.
    fn start_clock(&mut self) -> Result {
        if self.is_timed && self.start.is_none() {
            self.start = Some(self.state.mark(true)?);
        }
        Ok(())
    }

    pub fn into_start(self) -> Result<Arc<Marker>> {
        self.start.map_or_else(|| self.state.mark(true), Ok)
    }

    pub fn uses_tf32(&self) -> bool {
        self.is_gemm && self.state.allows_tf32
    }

    /// Queues a product on the vendor's library, if the queue has one and `describe` can say it in
    /// its terms, and tells whether it did.
    pub fn hand_over(&mut self, describe: impl FnOnce() -> Option<Gemm>) -> Result<bool> {
        let vendor = self.state.vendor.clone().filter(|_| self.is_gemm);
        let Some((vendor, gemm)) = vendor.and_then(|it| Some((it, describe()?))) else {
            return Ok(false);
        };
        if !self.is_rehearsal {
            self.start_clock()?;
            // SAFETY: as for a launch.
            unsafe { vendor.gemm(&gemm) }?;
            self.state.handed_over += 1;
        }
        Ok(true)
    }

    /// A kernel of a family that only some devices and types have.
    pub fn special(&self, family: Family, element: ElementType) -> Option<Kernel> {
        let best = |element| Kernel::best(family, element, self.state.context.driver().tier());
        match element {
            ElementType::F16 => best(Type::F16),
            ElementType::Bf16 => best(Type::Bf16),
            ElementType::F32 => best(Type::Tf32).filter(|_| self.uses_tf32()).or(best(Type::F32)),
            ElementType::F64 => best(Type::F64),
            ElementType::C32 => best(Type::C32),
            _ => best(Type::C64),
        }
    }

    pub fn kernel(&self, family: Family, element: ElementType) -> Kernel {
        self.special(family, element).expect("the family is portable")
    }

    /// Launches so many blocks for each problem.
    pub fn launch(&mut self, kernel: Kernel, blocks: usize, args: Args) -> Result {
        self.launch_in_all(kernel, blocks * self.problems, args)
    }

    pub fn launch_in_all(&mut self, kernel: Kernel, blocks: usize, args: Args) -> Result {
        let context = self.state.context.clone();
        let (most, stream) = (context.driver().max_blocks() as usize, self.state.stream);
        for first in (0..blocks).step_by(most) {
            let kernel = (kernel, context.loaded(kernel)?);
            if self.is_rehearsal {
                break;
            }
            let (blocks, args) = (most.min(blocks - first) as u32, Args { first, ..args });
            self.start_clock()?;
            // SAFETY: the stream is locked, and the addresses are held until the kernel has run.
            context.call(|driver| unsafe { driver.launch(stream, kernel, blocks, &args) })?;
        }
        Ok(())
    }

    /// Launches a kernel that stays resident, and reads A and B through tensor maps.
    pub fn launch_mapped(
        &mut self,
        kernel: Kernel,
        blocks: u32,
        args: Args,
        tensors: [Tensor; 2],
    ) -> Result {
        let (context, stream) = (self.state.context.clone(), self.state.stream);
        let kernel = (kernel, context.loaded(kernel)?);
        if self.is_rehearsal {
            return Ok(());
        }
        self.start_clock()?;
        // SAFETY: as for any launch.
        context
            .call(|driver| unsafe { driver.launch_mapped(stream, kernel, blocks, &args, tensors) })
    }

    /// Copies matrices with contiguous columns, as `Driver::copy` allows.
    pub fn copy_columns(&mut self, from: Operand, to: Operand) -> Result {
        if self.is_rehearsal {
            return Ok(());
        }
        let size = from.element.size();
        let [source, target] = [from, to].map(|end| Runs {
            memory: &end.allocation.memory,
            offset: end.offset(),
            pitch: (end.geometry.col_stride as usize).wrapping_mul(size),
        });
        self.start_clock()?;
        let (stream, width) = (self.state.stream, from.rows() * size);
        // SAFETY: as for a launch.
        self.state
            .context
            .call(|driver| unsafe { driver.copy(stream, source, target, width, from.cols()) })
    }

    /// The queue's scratch, with any contents. Its size in bytes is at least the product of
    /// `factors`. That can overflow, since a view with a stride of zero may have any size.
    pub fn workspace(&mut self, factors: &[usize]) -> Result<Arc<Allocation>> {
        const LEAST: usize = 1 << 20;
        // The size saturates, and `Allocation::new` then refuses it.
        let bytes = factors.iter().copied().fold(1, usize::saturating_mul);
        if let Some(workspace) = self.state.workspace.as_ref().filter(|it| it.bytes >= bytes) {
            return Ok(workspace.clone());
        }
        let rounded = bytes.max(LEAST).checked_next_power_of_two().unwrap_or(usize::MAX);
        let new = Allocation::new(&self.state.context, rounded, 1, false)?;
        if let Some(old) = self.state.workspace.replace(new.clone()) {
            self.state.keep(old);
        }
        Ok(new)
    }
}
