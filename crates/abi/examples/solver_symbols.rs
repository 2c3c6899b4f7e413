//! Lists the symbols of the solvers, for a link that must leave them out.

fn main() {
    ferroblas_abi::internal::solver_symbols().for_each(|symbol| println!("{}", symbol.name));
}
