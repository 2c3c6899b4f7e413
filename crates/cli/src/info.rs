//! `ferroblas info`: what the library found on this machine.

use crate::status::{self, Outcome};
use ferroblas_host::{Isa, internal::caches, isa, threads};

/// The processor's name, or else its architecture.
pub fn processor() -> String {
    match ferroblas_kernel::internal::brand() {
        Some(name) => String::from_utf8_lossy(&name).trim_matches([' ', '\0']).into(),
        None => std::env::consts::ARCH.into(),
    }
}

pub fn run() -> Outcome {
    let available: Vec<_> = Isa::available().map(Isa::as_str).collect();
    let size = |bytes: usize| match bytes {
        0 => "none".into(),
        _ if bytes.is_multiple_of(1 << 20) => format!("{} MiB", bytes >> 20),
        _ => format!("{} KiB", bytes >> 10),
    };
    let [l1, l2, l3] = [caches().l1, caches().l2, caches().l3].map(size);
    let lines = [
        format!("ferroblas  {}", env!("CARGO_PKG_VERSION")),
        format!("CPU        {}", processor()),
        format!("ISA        {} (available: {})", isa(), available.join(", ")),
        format!("caches     L1 {l1}, L2 {l2}, L3 {l3}"),
        format!("threads    {}", threads()),
    ];
    status::print(&lines.into_iter().chain(crate::devices::lines()).collect::<Vec<_>>().join("\n"))
}
