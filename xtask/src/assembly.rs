//! `cargo xtask asm`: checks the release build's tiles, whose speed a failed inlining or one
//! register too many would take away without failing a test.

use anyhow::{Result, bail, ensure};
use std::{collections::BTreeSet, path::Path, path::PathBuf};
use xshell::{Shell, cmd};

/// The flag that puts the types in the symbols, by which tiles are found.
const TYPED_SYMBOLS: &str = "-Csymbol-mangling-version=v0";
/// The crates that hold tiles. The second has those for pairs of `bf16`.
const LIBRARIES: [&str; 2] = ["libferroblas_kernel.rlib", "libferroblas_tables.rlib"];

/// Checks the tiles of this machine's build.
pub fn check_x86() -> Result<()> {
    let shell = crate::shell()?;
    // A folder of its own, or the flag would make the next release build compile the kernels again.
    let folder = crate::target().join("assembly");
    cmd!(shell, "cargo build --release --target-dir {folder}")
        .args(["--package=ferroblas-kernel", "--package=ferroblas-tables"])
        .env("RUSTFLAGS", TYPED_SYMBOLS)
        .run()?;
    X86.check_tiles(&shell, &LIBRARIES.map(|name| folder.join("release").join(name)))
}

/// Checks the tiles for aarch64, which the shell's Rust can build for.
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
    /// The tokens whose tiles are checked.
    tokens: &'static [&'static str],
    /// The starts of mnemonics.
    calls: &'static [&'static str],
    branches: &'static [&'static str],
    /// What never goes on to the next instruction.
    leaps: &'static [&'static str],
    multiplications: &'static [&'static str],
    /// What an operand on the stack has.
    stack: &'static [&'static str],
    is_store: fn(&str) -> bool,
}

const X86: Architecture = Architecture {
    target: "x86_64-unknown-linux-gnu",
    objdump: "objdump",
    tokens: &["Avx512", "Avx2", "Baseline"],
    calls: &["call"],
    branches: &["j"],
    leaps: &["jmp", "ret"],
    multiplications: &["vfmadd", "vdpbf16", "mulp", "muls"],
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
    leaps: &["b ", "ret"],
    multiplications: &["fmla"],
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
    /// The instructions of each loop: those that reach a branch back without passing its target,
    /// unless the entry is among them.
    fn loops(&self, code: &[Instruction]) -> Vec<BTreeSet<usize>> {
        let mut sources = vec![Vec::new(); code.len() + 1];
        for (at, instruction) in code.iter().enumerate() {
            let last =
                instruction.text.rsplit(' ').next().filter(|_| instruction.is(self.branches));
            let target = last.and_then(|address| u64::from_str_radix(address, 16).ok());
            let target = code.iter().position(|it| Some(it.address) == target);
            let next = (!instruction.is(self.leaps)).then_some(at + 1);
            target.into_iter().chain(next).for_each(|to| sources[to].push(at));
        }
        let body = |(head, end): (usize, usize)| {
            let (mut body, mut open) = (BTreeSet::from([head]), vec![end]);
            while let Some(at) = open.pop() {
                open.extend(if body.insert(at) { &sources[at][..] } else { &[] });
            }
            (head == 0 || !body.contains(&0)).then_some(body)
        };
        let edges = (0..code.len()).flat_map(|to| sources[to].iter().map(move |&from| (to, from)));
        edges.filter(|&(to, _)| sources[to].len() > usize::from(to > 0)).filter_map(body).collect()
    }

    /// Checks that a tile calls nothing, and that its loops along the depth keep off the stack.
    /// Those are the ones that multiply and do not write C.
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
                has("::enter") && has("tile::Tiling<") && has(&format!("::{token}"))
            };
            let functions = listing.split("\n\n").filter_map(|it| it.split_once(">:\n"));
            let tiles: Vec<_> = functions.filter(|it| is_tile(it.0)).collect();
            // Each of the four types has over eight.
            ensure!(tiles.len() > 32, "only {} tiles of {token} were found", tiles.len());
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

    /// The verdict on two nested loops, with one more instruction in the outer and in the inner.
    fn verdict(
        of: &Architecture,
        [multiply, branch, store]: [&str; 3],
        outer: &str,
        inner: &str,
    ) -> String {
        let listing = format!(
            "  10:\t{outer}\n  14:\t{multiply}\n  18:\t{inner}\n  1c:\t{branch} 14 <f+0x14>\n  \
             20:\t{store}\n  24:\t{branch} 10 <f+0x10>  // b.any\n"
        );
        of.check(&listing).map_or_else(|fault| fault.to_string(), |()| "clean".into())
    }

    #[test]
    fn calls_and_spills_in_the_inner_loop_are_found() {
        for (of, usual, spill, call) in [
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
            assert_eq!(verdict(of, usual, spill, "nop"), "clean");
            assert!(verdict(of, usual, "nop", spill).starts_with("its inner loop spills at 18"));
            assert!(verdict(of, usual, "nop", call).starts_with("it has a call"));
            assert_eq!(
                verdict(of, ["nop", usual[1], usual[2]], "nop", "nop"),
                "it has no inner loop"
            );
        }
    }
}
