//! Opens the device that a `--device` flag names, and lists the machine's devices.

use anyhow::Result;
use ferroblas_device::{Backend, Device, DeviceId, DeviceInfo, ElementType};

/// Checks the value of a `--device` flag.
pub fn check_name(name: &str) -> Result<String, ferroblas_device::Error> {
    if name.parse::<u32>().is_err() {
        name.parse::<DeviceId>()?;
    }
    Ok(name.into())
}

/// Opens the named GPU, or returns `None` for `host`. A bare number is an index among the devices
/// of the best GPU's backend.
pub fn open(name: &str) -> Result<Option<Device>> {
    let id = match name.parse() {
        Err(_) => name.parse()?,
        Ok(index) => match Device::best()?.info().id {
            DeviceId::Cuda(_) => DeviceId::Cuda(index),
            DeviceId::Hip(_) => DeviceId::Hip(index),
            _ => DeviceId::Vulkan(index),
        },
    };
    Ok((id != DeviceId::Host).then(|| Device::open(id)).transpose()?)
}

/// The names of the element types that a device can compute with.
pub fn types(info: &DeviceInfo) -> Vec<&'static str> {
    ElementType::ALL.iter().filter(|&&it| info.supports(it)).map(|it| it.as_str()).collect()
}

fn describe(info: &DeviceInfo) -> String {
    let state = match info.lacks {
        Some(cause) => format!("cannot be used: {cause}"),
        None => format!("{}, {}", info.kernels, types(info).join(" ")),
    };
    let kind = if info.is_cpu { "; the CPU, used only when named" } else { "" };
    let id = info.id.to_string();
    let memory = info.memory as f64 / f64::from(1 << 30);
    format!("{id:10} {}, {memory:.1} GiB, {state}{kind}", info.name)
}

/// A line for each device, and for each backend that has none.
pub fn lines() -> impl Iterator<Item = String> {
    Backend::ALL.iter().flat_map(|backend| match backend.devices() {
        Ok(devices) => devices.iter().map(describe).collect(),
        Err(error) => vec![format!("{backend:10} {error}")],
    })
}
