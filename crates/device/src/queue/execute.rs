//! Gets what a plan needs, and issues its steps to the driver.

use super::{check::Argument, emulation::Tally, workspace::Workspace};
use crate::backend::vendor::{self, Vendor};
use crate::backend::{self, Context, CopyEnd, Handle};
use crate::plan::{Chooser, Emulation, EngineCopy, GemmChoices, Launch, Plan, Planner, Room, Step};
use crate::timeline::{State, Timeline, Timing};
use ferroblas_counters::Call;
use ferroblas_types::Result;
use std::sync::Arc;

/// What a queue owns beside its stream, and its choices.
#[derive(Default)]
pub struct Resources {
    workspace: Workspace,
    pub chooser: Chooser,
    /// The library that general products go to, if there is one.
    pub vendor: Option<Arc<Vendor>>,
    /// How many have gone to it.
    pub vendor_products: u64,
    pub allows_tf32: bool,
    pub emulation: Option<Emulation>,
    /// It exists from when emulation is first allowed.
    pub tally: Option<Arc<Tally>>,
}

/// A plan whose workspace is allocated and whose kernels are loaded.
pub struct Prepared {
    plan: Plan,
    /// For each launch in turn.
    functions: Vec<Handle>,
}

impl Resources {
    /// Gives the workspace back too, once the work that uses it has run.
    pub fn stop_emulating(&mut self) {
        if self.emulation.take().is_some() {
            self.workspace = Workspace::default();
        }
    }

    /// Plans an operation for the queue whose work is on `timeline`.
    pub fn prepare(
        &mut self,
        context: &Arc<Context>,
        timeline: &Timeline,
        build: &dyn Fn(&mut Planner),
    ) -> Result<Prepared> {
        let (allows_tf32, uses_vendor) = (self.allows_tf32, self.vendor.is_some());
        let mut plan_with = |emulation, room| {
            let choices = GemmChoices { allows_tf32, uses_vendor, emulation };
            Plan::new(&context.profile, choices, room, &mut self.chooser, build)
        };
        let workspace = &mut self.workspace;
        let mut emulation = self.emulation;
        let plan = loop {
            let plan = plan_with(emulation, workspace.room(Room::MAX_BYTES));
            if plan.workspace_bytes <= workspace.arena_bytes() {
                break plan;
            }
            // This frees the outgrown workspaces whose work has run.
            timeline.lock().poll()?;
            // If it does grow, this plan has addresses in the old workspace, and is made again.
            if let Err(no_memory) = workspace.grow(context, plan.workspace_bytes)
                && emulation.take().is_none()
            {
                // A slower plan may do with what there is.
                let plan = plan_with(None, workspace.room(workspace.arena_bytes()));
                if plan.workspace_bytes > workspace.arena_bytes() {
                    return Err(no_memory);
                }
                break plan;
            }
        };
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
            self.resources.workspace.allocation.as_ref().filter(|_| plan.workspace_bytes > 0)
        {
            self.state.keep(workspace.clone());
        }
        if let Some(tally) = self.resources.emulation.and(self.resources.tally.as_ref()) {
            self.state.keep(tally.view().allocation.clone());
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
        self.resources.workspace.counters_are_zero |= plan.zeroes_counters;
        if let Some(start) = start {
            let end = self.state.mark(true)?;
            self.state.time(Timing { calls, start, end });
        }
        self.state.finish()
    }

    /// The blocks of each piece of a launch. A grid that is larger than the driver allows, or that
    /// might run into its watchdog, takes several. Blocks do not know of that, so the bits are the
    /// same.
    fn blocks_per_piece(&self, launch: &Launch) -> usize {
        let context = &self.state.context;
        let driver = context.driver();
        let in_budget = (driver.max_work() / launch.block_work.max(1)) as usize;
        // Whole waves are best, and then whole layers of one block on each multiprocessor.
        let layer = context.profile.multiprocessors;
        let units = [layer * launch.kernel.tile().blocks_per_sm, layer];
        let unit = units.into_iter().find(|&unit| unit <= in_budget).unwrap_or(1);
        (in_budget / unit * unit).clamp(1, driver.max_blocks() as usize)
    }

    fn launch(&self, mut launch: Launch, function: Handle) -> Result {
        let context = &self.state.context;
        let piece = self.blocks_per_piece(&launch);
        for first_block in (0..launch.blocks).step_by(piece) {
            launch.params.set_first_block(first_block);
            let blocks = piece.min(launch.blocks - first_block);
            let part = backend::Launch {
                kernel: launch.kernel,
                function,
                blocks: blocks as u32,
                work: launch.block_work.saturating_mul(blocks as u64),
                params: &launch.params,
                tma: launch.tma.as_ref(),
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
            let end =
                arguments.chain(&self.resources.workspace.allocation).find_map(|allocation| {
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
