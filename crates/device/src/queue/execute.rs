//! Gets what a plan needs, and issues its steps to the driver.

use super::check::Argument;
use crate::backend::vendor::{self, Vendor};
use crate::backend::{self, Context, CopyEnd, Handle};
use crate::memory::Allocation;
use crate::plan::{EngineCopy, GemmChoices, Launch, Plan, Planner, Step};
use crate::timeline::{State, Timing};
use ferroblas_counters::Call;
use ferroblas_types::Result;
use std::sync::Arc;

/// The workspace starts at this size, and grows by powers of two.
const MIN_WORKSPACE_BYTES: usize = 1 << 20;

/// What a queue owns beside its stream, and its choices.
#[derive(Default)]
pub struct Resources {
    workspace: Option<Arc<Allocation>>,
    /// The library that general products go to, if there is one.
    pub vendor: Option<Arc<Vendor>>,
    /// How many have gone to it.
    pub vendor_products: u64,
    pub allows_tf32: bool,
}

/// A plan whose workspace is allocated and whose kernels are loaded.
pub struct Prepared {
    plan: Plan,
    /// For each launch in turn.
    functions: Vec<Handle>,
}

impl Resources {
    pub fn prepare(
        &mut self,
        context: &Arc<Context>,
        build: &dyn Fn(&mut Planner),
    ) -> Result<Prepared> {
        let choices =
            GemmChoices { allows_tf32: self.allows_tf32, uses_vendor: self.vendor.is_some() };
        let plan_with = |workspace: Option<&Arc<Allocation>>| {
            let address = workspace.map_or(0, |workspace| workspace.memory.address);
            Plan::new(&context.profile, choices, address, build)
        };
        let mut plan = plan_with(self.workspace.as_ref());
        if plan.workspace_bytes > self.workspace.as_ref().map_or(0, |workspace| workspace.bytes) {
            // A size that saturates is refused by `Allocation::new`.
            let bytes = plan.workspace_bytes.max(MIN_WORKSPACE_BYTES).checked_next_power_of_two();
            self.workspace = Some(Allocation::new(context, bytes.unwrap_or(usize::MAX), 1, false)?);
            // The first plan has addresses in the old workspace.
            plan = plan_with(self.workspace.as_ref());
        }
        let functions = plan.launches().map(|launch| context.loaded(launch.kernel));
        Ok(Prepared { functions: functions.collect::<Result<_>>()?, plan })
    }
}

/// Issues one operation to a locked stream.
///
/// Every address in a plan is within the operation's arguments or the workspace, and the timeline
/// keeps those until the operation has run. That is what makes the driver's calls sound.
pub struct Executor<'a> {
    pub state: &'a mut State,
    pub resources: &'a mut Resources,
    pub arguments: &'a [Argument<'a>],
}

impl Executor<'_> {
    /// If there are `calls`, they are counted with the time that the steps take.
    pub fn run(mut self, Prepared { plan, functions }: Prepared, calls: Vec<Call>) -> Result {
        for argument in self.arguments {
            self.state.keep(argument.view.allocation.clone());
        }
        if let Some(workspace) =
            self.resources.workspace.as_ref().filter(|_| plan.workspace_bytes > 0)
        {
            self.state.keep(workspace.clone());
        }
        let start = (!calls.is_empty()).then(|| self.state.mark(true)).transpose()?;
        let mut functions = functions.into_iter();
        for step in plan.steps {
            match step {
                Step::Launch(launch) => {
                    self.launch(launch, functions.next().expect("each launch has a function"))?;
                }
                Step::Copy(copy) => self.copy(&copy)?,
                Step::VendorGemm(gemm) => self.vendor_gemm(&gemm)?,
            }
        }
        if let Some(start) = start {
            let end = self.state.mark(true)?;
            self.state.time(Timing { calls, start, end });
        }
        self.state.finish()
    }

    /// A grid that is larger than the driver allows takes several launches.
    fn launch(&self, mut launch: Launch, function: Handle) -> Result {
        let context = &self.state.context;
        let max_blocks = context.driver().max_blocks() as usize;
        for first_block in (0..launch.blocks).step_by(max_blocks) {
            launch.params.set_first_block(first_block);
            let part = backend::Launch {
                kernel: launch.kernel,
                function,
                blocks: max_blocks.min(launch.blocks - first_block) as u32,
                params: &launch.params,
                tensors: launch.tensors.as_ref(),
            };
            // SAFETY: the stream is locked, the function is the kernel's, and the memory is kept.
            context.call(|driver| unsafe { driver.launch(self.state.stream, part) })?;
        }
        Ok(())
    }

    fn copy(&self, copy: &EngineCopy) -> Result {
        // Vulkan copies between buffers, not between addresses.
        let end = |address, pitch| {
            let arguments = self.arguments.iter().map(|argument| argument.view.allocation);
            let end = arguments.chain(&self.resources.workspace).find_map(|allocation| {
                let offset = allocation.offset_of(address)?;
                Some(CopyEnd { memory: &allocation.memory, offset, pitch })
            });
            end.expect("a plan has only addresses of the arguments and the workspace")
        };
        let source = end(copy.source, copy.source_pitch);
        let target = end(copy.target, copy.target_pitch);
        // SAFETY: the stream is locked, the memory is kept, and the planner has checked the
        // pitches.
        self.state.context.call(|driver| unsafe {
            driver.copy(self.state.stream, source, target, copy.run_bytes, copy.run_count)
        })
    }

    fn vendor_gemm(&mut self, gemm: &vendor::Gemm) -> Result {
        let vendor = self.resources.vendor.clone().expect("the planner was told that there is one");
        self.state.keep_bound(vendor.clone());
        // SAFETY: the stream is locked, and the memory and the handle are kept.
        unsafe { vendor.gemm(gemm) }?;
        self.resources.vendor_products += 1;
        Ok(())
    }
}
