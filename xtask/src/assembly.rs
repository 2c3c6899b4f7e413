//! `cargo xtask asm`: disassembles the micro-kernels ("tiles") of gemm and matmul in the release
//! build, and checks that they have no call, and no register spill in their inner loop. Either
//! would cost much of their speed without failing any test.

use anyhow::{Result, bail, ensure};
use std::{collections::BTreeSet, path::Path, path::PathBuf};
use xshell::{Shell, cmd};

/// This mangling keeps generic arguments in the symbols, which is how the tiles are recognised.
const TYPED_SYMBOLS: &str = "-Csymbol-mangling-version=v0";
/// The crates that hold tiles. The second has those for pairs of `bf16`.
const LIBRARIES: [&str; 2] = ["libferroblas_kernel.rlib", "libferroblas_tables.rlib"];
/// Each of the four element types has over eight tiles. Finding no more than this for an
/// instruction set means that the symbols are no longer recognised.
const TOO_FEW_TILES: usize = 32;

/// Checks the tiles of this machine's build.
pub fn check_x86() -> Result<()> {
    let shell = crate::shell()?;
    // Use a separate target folder, or the flag would make the next release build recompile the
    // kernels.
    let folder = crate::target().join("assembly");
    cmd!(shell, "cargo build --release --target-dir {folder}")
        .args(["--package=ferroblas-kernel", "--package=ferroblas-tables"])
        .env("RUSTFLAGS", TYPED_SYMBOLS)
        .run()?;
    X86.check_tiles(&shell, &LIBRARIES.map(|name| folder.join("release").join(name)))
}

/// Checks the tiles for aarch64. The Rust in `shell` must have that target installed.
pub fn check_arm(shell: &Shell) -> Result<()> {
    let target = ARM.target;
    cmd!(shell, "cargo build --release --package ferroblas-kernel --target {target}")
        .env("RUSTFLAGS", TYPED_SYMBOLS)
        .run()?;
    let folder = Path::new(&shell.var("CARGO_TARGET_DIR")?).join(target);
    ARM.check_tiles(shell, &[folder.join("release").join(LIBRARIES[0])])
}

/// How to read one architecture's disassembly.
struct Architecture {
    target: &'static str,
    objdump: &'static str,
    /// The instruction-set tokens whose tiles are checked.
    tokens: &'static [&'static str],
    // Each of the next four is a list of prefixes of mnemonics.
    calls: &'static [&'static str],
    branches: &'static [&'static str],
    /// Instructions that never fall through to the next one.
    terminators: &'static [&'static str],
    multiplications: &'static [&'static str],
    /// Substrings that mark an operand on the stack.
    stack: &'static [&'static str],
    is_store: fn(&str) -> bool,
}

const X86: Architecture = Architecture {
    target: "x86_64-unknown-linux-gnu",
    objdump: "objdump",
    tokens: &["Avx512", "Avx2", "Baseline"],
    calls: &["call"],
    branches: &["j"],
    terminators: &["jmp", "ret"],
    multiplications: &[
        "vfmadd",
        "vdpbf16",
        "vpmaddwd",
        "vpdpbusd",
        "{vex} vpdpbusd",
        "mulp",
        "muls",
    ],
    stack: &["(%rsp"],
    is_store: |text| {
        text.contains("mov") && text.split('{').next().is_some_and(|it| it.ends_with(')'))
    },
};

const ARM: Architecture = Architecture {
    target: "aarch64-unknown-linux-gnu",
    objdump: "aarch64-linux-gnu-objdump",
    tokens: &["Baseline"],
    calls: &["bl"],
    branches: &["b.", "b ", "cbz", "cbnz", "tbz", "tbnz"],
    terminators: &["b ", "ret"],
    multiplications: &["fmla", "sdot"],
    stack: &["[sp", "[x29"],
    is_store: |text| text.starts_with("st"),
};

struct Instruction {
    address: u64,
    /// The mnemonic and the operands, one space apart.
    text: String,
}

impl Instruction {
    fn parse(line: &str) -> Option<Self> {
        let (address, text) = line.split_once(":\t")?;
        let words: Vec<_> = text.split_whitespace().take_while(|it| !it.starts_with('<')).collect();
        Some(Self { address: u64::from_str_radix(address.trim(), 16).ok()?, text: words.join(" ") })
    }

    fn is(&self, kinds: &[&str]) -> bool {
        kinds.iter().any(|kind| self.text.starts_with(kind))
    }
}

impl Architecture {
    /// The control-flow graph: for each instruction, the indices of those that can run just before
    /// it.
    fn predecessors(&self, code: &[Instruction]) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); code.len() + 1];
        for (at, instruction) in code.iter().enumerate() {
            let last_operand =
                instruction.text.rsplit(' ').next().filter(|_| instruction.is(self.branches));
            let address = last_operand.and_then(|text| u64::from_str_radix(text, 16).ok());
            let target = code.iter().position(|it| Some(it.address) == address);
            let next = (!instruction.is(self.terminators)).then_some(at + 1);
            target.into_iter().chain(next).for_each(|to| predecessors[to].push(at));
        }
        predecessors
    }

    /// The natural loops of a function, each as the indices of its instructions.
    ///
    /// For an edge from `tail` to `head`, the body is `head` and all that reaches `tail` without
    /// passing through `head`. If that includes the function's entry, `head` does not dominate
    /// `tail`, and the edge closes no loop.
    fn loops(&self, code: &[Instruction]) -> Vec<BTreeSet<usize>> {
        let predecessors = &self.predecessors(code);
        let natural_loop = |(head, tail): (usize, usize)| {
            let mut body = BTreeSet::from([head]);
            let mut worklist = vec![tail];
            while let Some(at) = worklist.pop() {
                if body.insert(at) {
                    worklist.extend(&predecessors[at]);
                }
            }
            (head == 0 || !body.contains(&0)).then_some(body)
        };
        // A loop's head has two predecessors or more, or one if it is the function's entry.
        (0..code.len())
            .filter(|&head| predecessors[head].len() > usize::from(head > 0))
            .flat_map(|head| predecessors[head].iter().map(move |&tail| (head, tail)))
            .filter_map(natural_loop)
            .collect()
    }

    /// Checks that a tile has no call, and that its loops over `k` do not access the stack. A loop
    /// over `k` is recognised as one that multiplies and does not store to C.
    fn check(&self, listing: &str) -> Result<()> {
        let code: Vec<_> = listing.lines().filter_map(Instruction::parse).collect();
        if let Some(call) = code.iter().find(|it| it.is(self.calls)) {
            bail!("it has a call: {}", call.text);
        }
        let uses_stack = |it: &Instruction| self.stack.iter().any(|at| it.text.contains(at));
        let mut loops = self.loops(&code);
        loops.retain(|body| {
            body.iter().any(|&at| code[at].is(self.multiplications))
                && body.iter().all(|&at| !(self.is_store)(&code[at].text) || uses_stack(&code[at]))
        });
        ensure!(!loops.is_empty(), "it has no inner loop");
        match loops.iter().flatten().map(|&at| &code[at]).find(|it| uses_stack(it)) {
            Some(spill) => bail!("its inner loop spills at {:x}: {}", spill.address, spill.text),
            None => Ok(()),
        }
    }

    /// Checks the tiles in libraries of a release build.
    fn check_tiles(&self, shell: &Shell, libraries: &[PathBuf]) -> Result<()> {
        let Self { target, objdump, .. } = *self;
        let listing =
            cmd!(shell, "{objdump} --disassemble --demangle --no-show-raw-insn {libraries...}");
        let listing = listing.ignore_stderr().read()?;

        let mut faults = 0;
        for token in self.tokens {
            let is_tile = |name: &str| {
                let has = |part: &str| name.contains(part);
                // SSE2's tiles on bytes keep an address or two on the stack.
                let is_of_matmul = has("tile::Tiles<") && !has("BaselinePairs");
                has("::enter")
                    && (has("tile::Tiling<") || is_of_matmul)
                    && has(&format!("::{token}"))
            };
            let functions = listing.split("\n\n").filter_map(|it| it.split_once(">:\n"));
            let tiles: Vec<_> = functions.filter(|it| is_tile(it.0)).collect();
            ensure!(
                tiles.len() > TOO_FEW_TILES,
                "only {} tiles of {token} were found",
                tiles.len()
            );
            for (name, code) in &tiles {
                if let Err(fault) = self.check(code) {
                    eprintln!("{name}: {fault}");
                    faults += 1;
                }
            }
            eprintln!("{target}: {} tiles of {token} were checked", tiles.len());
        }
        ensure!(faults == 0, "{faults} tiles have a call or a spill");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks a listing of two nested loops, with the instruction `outer` in the outer loop and
    /// `inner` in the inner one.
    fn verdict(
        arch: &Architecture,
        [multiply, branch, store]: [&str; 3],
        outer: &str,
        inner: &str,
    ) -> String {
        let listing = format!(
            "  10:\t{outer}\n  14:\t{multiply}\n  18:\t{inner}\n  1c:\t{branch} 14 <f+0x14>\n  \
             20:\t{store}\n  24:\t{branch} 10 <f+0x10>  // b.any\n"
        );
        arch.check(&listing).map_or_else(|fault| fault.to_string(), |()| "clean".into())
    }

    #[test]
    fn calls_and_spills_in_the_inner_loop_are_found() {
        for (arch, usual, spill, call) in [
            (
                &X86,
                ["vfmadd231pd %ymm0,%ymm1,%ymm2", "jne   ", "vmovupd %ymm2,(%rdi)"],
                "mov 0x8(%rsp),%rax",
                "call *%rax",
            ),
            (
                &ARM,
                ["fmla\tv0.2d, v1.2d, v2.d[0]", "b.ne\t", "str\tq0, [x0]"],
                "ldr\tq0, [sp, #16]",
                "bl\t0 <g>",
            ),
        ] {
            assert_eq!(verdict(arch, usual, spill, "nop"), "clean");
            assert!(verdict(arch, usual, "nop", spill).starts_with("its inner loop spills at 18"));
            assert!(verdict(arch, usual, "nop", call).starts_with("it has a call"));
            assert_eq!(
                verdict(arch, ["nop", usual[1], usual[2]], "nop", "nop"),
                "it has no inner loop"
            );
        }
    }
}
