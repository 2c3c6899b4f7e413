//! Lowers matmul to copies of its factors, a product, and an epilogue.
//!
//! ```text
//! for each chunk of the batch, panel of columns and panel of rows     as the workspace allows
//!   copy each factor that the product's kernel cannot read in place   dequantize
//!   on Hopper:  the product, with the epilogue on its registers       hopper_matmul
//!   elsewhere:  the product, into sums that stay in L2                gemm, narrow_weights
//!               the epilogue                                          line_terms, finish
//! ```

mod factor;
mod finish;
mod method;

use super::planner::{GemmChoices, Planner, Scalars};
use super::product::Product;
use super::realign::panels;
use crate::memory::Operand;
use factor::Panel;
use ferroblas_types::internal::Addend;
use ferroblas_types::{ElementType, c64};
use method::{Arithmetic, Method};
use std::ops::Range;

type Problem = ferroblas_types::internal::Problem<Operand>;
type Lines = ferroblas_types::internal::Lines<Operand>;
type Blocks = ferroblas_types::internal::Blocks<Operand>;

/// Panels start at multiples of this many lines, which are whole tiles and whole blocks of scales.
const PANEL_UNIT: usize = 256;
/// Unless the columns are few, a panel of sums has at most this many rows.
const SUM_ROWS: usize = 4096;

/// The size of the fewest equal panels of at most `most` lines, or of one unit.
fn even_panels(lines: usize, most: usize) -> usize {
    let count = lines.div_ceil((most / PANEL_UNIT).max(1) * PANEL_UNIT);
    if lines <= most { lines } else { lines.div_ceil(count).next_multiple_of(PANEL_UNIT) }
}

/// The same product for gemm's kernels, if those can do all of it.
fn as_gemm(problem: &Problem) -> Option<Product> {
    use ElementType::{Bf16, F16, F32};
    let [a, b, d] = [problem.a.entries, problem.b.entries, problem.d];
    let has_types = matches!(a.element, F32 | F16 | Bf16)
        && b.element == a.element
        && [a.element, F32].contains(&d.element);
    let beta = match problem.addend {
        Addend::Result => problem.beta,
        _ => problem.c().is_none().then_some(0.0)?,
    };
    let [alpha, beta] = [problem.alpha, beta].map(|scalar| c64::from(f64::from(scalar)));
    (has_types && problem.has_gemm_epilogue())
        .then(|| Product::new(a, b.t(), d, Scalars { alpha, beta }))
}

/// The part of a problem's epilogue for a block of D. The factors keep all their lines.
fn with_block(problem: &Problem, rows: &Range<usize>, cols: &Range<usize>) -> Problem {
    let block = |matrix: Operand| matrix.part(rows.clone(), cols.clone());
    Problem {
        addend: if let Addend::Matrix(c) = problem.addend {
            Addend::Matrix(block(c))
        } else {
            problem.addend
        },
        row_bias: problem.row_bias.map(|bias| bias.part(rows.clone(), 0..1)),
        col_bias: problem.col_bias.map(|bias| bias.part(cols.clone(), 0..1)),
        d: block(problem.d),
        ..*problem
    }
}

impl Planner<'_> {
    /// Plans a problem that has been checked.
    pub fn matmul(&mut self, problem: Problem) {
        if let Some(product) = as_gemm(&problem) {
            return self.product(product, GemmChoices::default());
        } else if problem.d.shape().is_empty() || problem.d.count() == 0 {
            return;
        }
        let (problem, method) = Method::choose(self.profile, problem);
        let [count, height, width] = self.chunk_sizes(&problem, method);
        // Copying a `Problem` shows in the time of a small call, so a whole one is passed as it is.
        if count >= problem.d.count() {
            return self.matmul_in_panels(&problem, method, [height, width]);
        }
        for problems in panels(problem.d.count(), count) {
            let chunk = problem.map(|_, operand| operand.problems(problems.clone()));
            self.matmul_in_panels(&chunk, method, [height, width]);
        }
    }

    fn matmul_in_panels(&mut self, chunk: &Problem, method: Method, [height, width]: [usize; 2]) {
        let [m, n, _] = chunk.sizes();
        for cols in panels(n, width) {
            self.with_panel(&chunk.b, cols.clone(), method, 1, |planner, b| {
                for rows in panels(m, height) {
                    let is_whole = rows.len() == m && cols.len() == n;
                    let block = if is_whole { chunk } else { &with_block(chunk, &rows, &cols) };
                    planner.with_panel(&chunk.a, rows, method, 0, |planner, a| {
                        planner.multiply_and_finish(block, method, [a, b]);
                    });
                }
            });
        }
    }

    /// The problems, the rows and the columns that are done at a time.
    fn chunk_sizes(&self, problem: &Problem, method: Method) -> [usize; 3] {
        let [m, n, _] = problem.sizes();
        let copy_budget = self.free_workspace_bytes() / 8 * 3;
        let sum_budget = match method.is_fused {
            true => usize::MAX,
            false => (self.free_workspace_bytes() / 6).min(self.profile.l2_bytes.max(16 << 20)),
        };
        let [a_line, b_line] =
            [(&problem.a, 0), (&problem.b, 1)].map(|(it, at)| method.copied_line_bytes(it, at));
        let most_lines =
            |line_bytes: usize| copy_budget.checked_div(line_bytes).unwrap_or(usize::MAX);
        let most_sums = sum_budget / size_of::<f32>();
        let most_rows = if method.is_fused { usize::MAX } else { SUM_ROWS.max(most_sums / n) };
        let height = even_panels(m, most_lines(a_line).min(most_rows));
        let width = even_panels(n, most_lines(b_line).min(most_sums / height));
        let fitting =
            [most_lines(a_line) / height, most_lines(b_line) / width, most_sums / height / width];
        [fitting.into_iter().min().unwrap_or(1).max(1), height, width]
    }

    fn multiply_and_finish(&mut self, block: &Problem, method: Method, panels: [&Panel; 2]) {
        let [m, n, _] = block.sizes();
        if method.arithmetic == Arithmetic::Nothing {
            return self.finish(block, panels, None);
        } else if method.is_fused {
            return self.fused_product(block, method, panels);
        }
        let is_integer = method.arithmetic == Arithmetic::Integers;
        let sum_type = if is_integer { ElementType::I32 } else { ElementType::F32 };
        self.with_scratch_batch(sum_type, [m, n], block.d.count(), |planner, sums| {
            let product =
                Product::new(panels[0].entries, panels[1].entries.t(), sums, Scalars::OVERWRITE);
            match method.arithmetic {
                Arithmetic::NarrowWeights(_) => planner.narrow_weights(panels, sums),
                Arithmetic::Integers => planner.integer_product(product),
                _ => planner.product(product, GemmChoices::default()),
            }
            planner.finish(block, panels, Some(sums));
        });
    }
}
