//! Puts a kernel's source together, from definitions and the files in `kernels/`.

use super::{Family::*, Kernel, PARTIAL_BYTES, THREADS, Tier, Tile, Type::*, flag};

/// The language that a source is completed for.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// HIP too.
    Cuda,
    #[allow(dead_code, reason = "only the generator makes SPIR-V")]
    Glsl,
}

macro_rules! files {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../kernels/", $name, ".h"))),+) };
}

impl Kernel {
    fn definitions(self) -> String {
        let Tile { rows, cols, depth, threads, stages, resident } = self.tile();
        let numbers = [
            ("THREADS", threads),
            ("THREAD_SHIFT", THREADS.ilog2() as usize),
            ("PARTIAL_BYTES", PARTIAL_BYTES),
            ("RESIDENT", resident),
            ("ITEMS", self.items()),
            ("ROWS", rows),
            ("COLS", cols),
            ("DEPTH", depth),
            ("STAGES", stages),
            ("SHARED_BYTES", self.shared_bytes()),
        ];
        let numbers = numbers.iter().filter(|it| it.1 > 0).map(|it| format!("{} {}", it.0, it.1));
        let flags = flag::ALL.iter().map(|(name, bit)| format!("{name} {bit}u"));
        let names = [format!("{:?}", self.element), format!("{:?}", self.family)];
        let all = numbers.chain(flags).chain(names.map(|name| name.to_uppercase()));
        all.map(|definition| format!("#define {definition}\n")).collect()
    }

    pub fn source(self, dialect: Dialect) -> String {
        let (version, start) = match (dialect, self.tier) {
            (Dialect::Glsl, _) => ("#version 460\n", files!("dialect_glsl", "common")),
            (_, Tier::Portable) => ("", files!("dialect_cuda", "common")),
            _ => ("", files!("dialect_cuda", "common", "dialect_sm80")),
        };
        let fragments = match self.element {
            F16 | Bf16 | Tf32 => files!("fragments_tensor", "fragments_narrow"),
            F32 | C32 => files!("product_runs", "fragments_single"),
            F64 | C64 => files!("fragments_tensor", "fragments_double"),
        };
        let (operand, rest) =
            (files!("product_operand"), files!("product_place", "product_store", "product"));
        let own: &[&str] = match self.family {
            Copy | Combine | Rotate | Update => &[files!("elementwise")],
            Asum | Dot | Iamax | Nrm2 => &[files!("reduce")],
            Givens => &[files!("givens")],
            Differ => &[files!("differ")],
            Sweep | SymmetricSweep => &[files!("sweep")],
            Solve | VectorSolve => &[files!("pivot", "solve")],
            WarpSolve | SmallWarpSolve => &[files!("pivot", "warp_triangle", "warp_solve")],
            ChainedSolve => &[files!("pivot", "warp_triangle", "chained_solve")],
            Gather => &[files!("gather")],
            TinyProduct => &[files!("tiny_product")],
            HopperProduct | SmallHopperProduct => {
                &[files!("product_place", "hopper_store", "hopper_product")]
            }
            CooperativeProduct => &[files!("product_place", "cooperative_product")],
            StagedProduct | SmallStagedProduct => {
                &[fragments, files!("product_store", "staged_product")]
            }
            Product | SmallProduct | Structured if self.tier == Tier::Portable => {
                &[operand, files!("product_runs", "product_scalar"), rest]
            }
            Product | SmallProduct | Structured => {
                &[operand, fragments, files!("pipeline_fetch", "pipeline"), rest]
            }
        };
        [version, &self.definitions(), start, &own.concat()].concat()
    }
}
