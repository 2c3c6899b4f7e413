//! Lists what the linker of the C libraries needs to know, as lines of a property and a symbol.

use ferroblas_abi::internal::{
    THREAD_ALIASES, aliases, blas_symbols, extension_symbols, solver_symbols,
};

fn main() {
    solver_symbols().for_each(|symbol| println!("solver {}", symbol.name));
    extension_symbols().for_each(|symbol| println!("extension {}", symbol.name));
    for symbol in blas_symbols().chain(solver_symbols()) {
        if symbol.can_be_forwarded() {
            println!("forwarded {}", symbol.name);
        }
        aliases(symbol.name).iter().for_each(|alias| println!("alias {alias}={}", symbol.name));
    }
    THREAD_ALIASES.iter().for_each(|(alias, name)| println!("alias {alias}={name}"));
}
