//! Opens the device that a `--device` flag names, and lists the machine's devices.

use anyhow::Result;
use ferroblas_device::{Backend, Device, DeviceId, DeviceInfo, ElementType, Error, Fault};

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

/// What starts a line that continues the previous one.
const INDENT: &str = "           ";

fn describe(info: &DeviceInfo) -> Vec<String> {
    let state = match info.lacks {
        Some(cause) => format!("cannot be used: {cause}"),
        None => format!("{}, {}", info.kernels, types(info).join(" ")),
    };
    let kind = if info.is_cpu { "; the CPU, used only when named" } else { "" };
    let id = info.id.to_string();
    let memory = info.memory as f64 / f64::from(1 << 30);
    let mut lines = vec![format!("{id:10} {}, {memory:.1} GiB, {state}{kind}", info.name)];
    lines.extend(info.driver.iter().map(|driver| format!("{INDENT}driver: {driver}")));
    lines.extend(info.remedy.map(|remedy| format!("{INDENT}what to do: {remedy}")));
    lines
}

fn describe_driver(backend: Backend) -> Option<String> {
    let driver = backend.driver().ok()?;
    Some(format!("{INDENT}{} from {}", driver.version, driver.path.display()))
}

/// The lines for one device and its backend's library.
pub fn describe_whole(info: &DeviceInfo) -> Vec<String> {
    let backend = match info.id {
        DeviceId::Cuda(_) => Backend::Cuda,
        DeviceId::Hip(_) => Backend::Hip,
        _ => Backend::Vulkan,
    };
    describe(info).into_iter().chain(describe_driver(backend)).collect()
}

/// What to do about a backend without devices, if the machine has a card for it.
pub fn remedy(backend: Backend, error: &Error) -> Option<&'static str> {
    let Error::Device { fault, cause, .. } = error else { return None };
    let is_installed = backend.driver().is_ok();
    Some(match (backend, fault) {
        _ if cause.starts_with("FERROBLAS_") || cause.contains("built without") => return None,
        (Backend::Cuda, _) if !is_installed => {
            "for an NVIDIA card, install its driver; in a container, pass the card in, as with --gpus all"
        }
        (Backend::Cuda, Fault::NoDevice) => {
            "check CUDA_VISIBLE_DEVICES, and that nvidia-smi lists a card"
        }
        (Backend::Cuda, _) => {
            "install a driver of CUDA 12 or later, and reboot if it has just been changed"
        }
        (Backend::Hip, _) if !is_installed => {
            "for an AMD card, install ROCm or set ROCM_PATH; Vulkan needs neither"
        }
        (Backend::Hip, _) => {
            "check HIP_VISIBLE_DEVICES, that you may open /dev/kfd, and that this ROCm knows the card"
        }
        _ if !is_installed => "install Vulkan's loader, which Debian calls libvulkan1",
        _ => "install the card's Vulkan driver, such as mesa-vulkan-drivers, or on macOS MoltenVK",
    })
}

/// The lines for each device, and for each backend that has none.
pub fn lines() -> impl Iterator<Item = String> {
    Backend::ALL.iter().flat_map(|&backend| {
        let (lines, remedy) = match backend.devices() {
            Ok(devices) => (devices.iter().flat_map(describe).collect(), None),
            Err(error) => (vec![format!("{backend:10} {error}")], remedy(backend, &error)),
        };
        let remedy = remedy.map(|remedy| format!("{INDENT}what to do: {remedy}"));
        lines.into_iter().chain(describe_driver(backend)).chain(remedy)
    })
}
