//! `ferroblas info`: what the library found on this machine.

use crate::status::{self, Outcome};
use ferroblas_device::{Backend, DeviceInfo, internal::best_device};
use ferroblas_host::{Isa, internal::caches, isa, threads};
use serde_json::{Map, Value, json};

/// The processor's name, or else its architecture.
pub fn processor() -> String {
    match ferroblas_kernel::internal::brand() {
        Some(name) => String::from_utf8_lossy(&name).trim_matches([' ', '\0']).into(),
        None => std::env::consts::ARCH.into(),
    }
}

fn as_json(available_isas: &[&str]) -> Value {
    let device = |info: &DeviceInfo| {
        json!({
            "id": info.id.to_string(),
            "name": info.name,
            "memory": info.memory,
            "pci_address": info.pci_address,
            "kernels": info.kernels,
            "types": crate::devices::types(info),
            "is_cpu": info.is_cpu,
            "lacks": info.lacks,
            "remedy": info.remedy,
            "driver": info.driver,
        })
    };
    let mut devices = Vec::new();
    let mut errors = Map::new();
    let mut drivers = Map::new();
    for backend in Backend::ALL {
        if let Ok(driver) = backend.driver() {
            let described =
                json!({"path": driver.path.to_string_lossy(), "version": driver.version});
            drivers.insert(backend.to_string(), described);
        }
        match backend.devices() {
            Ok(found) => devices.extend(found.iter().map(device)),
            Err(error) => _ = errors.insert(backend.to_string(), error.to_string().into()),
        }
    }
    json!({
        "format": "ferroblas-info",
        "version": 1,
        "ferroblas": env!("CARGO_PKG_VERSION"),
        "cpu": processor(),
        "isa": isa().as_str(),
        "available_isas": available_isas,
        "caches": {"l1": caches().l1, "l2": caches().l2, "l3": caches().l3},
        "threads": threads(),
        "devices": devices,
        "best_device": best_device().map(|id| id.to_string()),
        "drivers": drivers,
        "unavailable_backends": errors,
    })
}

pub fn run(prints_json: bool) -> Outcome {
    let available: Vec<_> = Isa::available().map(Isa::as_str).collect();
    if prints_json {
        return status::print(&format!("{:#}", as_json(&available)));
    }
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
