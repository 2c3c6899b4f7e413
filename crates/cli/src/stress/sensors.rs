//! A device's temperature, power and clock, from NVML or Linux's hwmon, and its ECC counts and
//! throttle reasons, from NVML.

use super::cards::{Card, Kind, pci_folder};
use nvml_wrapper::Nvml;
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{Clock, EccCounter, MemoryError, TemperatureSensor};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{fmt, fs, sync::LazyLock};

/// Counts of memory errors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ecc {
    pub corrected: u64,
    pub uncorrected: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub celsius: Option<f64>,
    pub watts: Option<f64>,
    pub megahertz: Option<f64>,
    /// The errors since the driver was loaded.
    pub ecc: Option<Ecc>,
    /// Why the clock is held down just now.
    pub throttle_reasons: Option<Vec<String>>,
}

/// The names of the reasons that hold a busy card's clock down.
fn throttle_names(reasons: ThrottleReasons) -> Vec<String> {
    let names = [
        (ThrottleReasons::SW_POWER_CAP, "power cap"),
        (ThrottleReasons::SW_THERMAL_SLOWDOWN, "software thermal slowdown"),
        (ThrottleReasons::HW_THERMAL_SLOWDOWN, "hardware thermal slowdown"),
        (ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN, "power brake"),
        (ThrottleReasons::HW_SLOWDOWN, "hardware slowdown"),
        (ThrottleReasons::APPLICATIONS_CLOCKS_SETTING, "application clocks"),
        (ThrottleReasons::SYNC_BOOST, "sync boost"),
        (ThrottleReasons::DISPLAY_CLOCK_SETTING, "display clock"),
    ];
    names.into_iter().filter(|it| reasons.contains(it.0)).map(|it| it.1.into()).collect()
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures = [(self.celsius, "°C"), (self.watts, "W"), (self.megahertz, "MHz")];
        figures
            .iter()
            .try_for_each(|(value, unit)| value.map_or(Ok(()), |it| write!(f, ", {it:.0} {unit}")))
    }
}

/// The number in a sysfs file, divided by `unit`.
fn number(path: PathBuf, unit: f64) -> Option<f64> {
    Some(fs::read_to_string(path).ok()?.trim().parse::<f64>().ok()? / unit)
}

fn folders(parent: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Reads the sensors of the card at a PCI address, or of the CPU if there is no address. `sysfs` is
/// `/sys`, except in tests.
fn hwmon(sysfs: &Path, address: Option<&str>) -> Reading {
    let is_cpu_sensor = |folder: &PathBuf| {
        let name = fs::read_to_string(folder.join("name")).unwrap_or_default();
        ["coretemp", "k10temp", "zenpower", "cpu_thermal"].contains(&name.trim())
    };
    let folder = match address {
        Some(address) => folders(pci_folder(sysfs, address).join("hwmon")).next(),
        None => folders(sysfs.join("class/hwmon")).find(is_cpu_sensor),
    };
    let first =
        |names: &[&str], unit| names.iter().find_map(|it| number(folder.as_ref()?.join(it), unit));
    let cpu_megahertz =
        || number(sysfs.join("devices/system/cpu/cpu0/cpufreq/scaling_cur_freq"), 1e3);
    Reading {
        // Some AMD cards have only `temp2`, the junction temperature.
        celsius: first(&["temp1_input", "temp2_input"], 1e3),
        watts: first(&["power1_average", "power1_input"], 1e6),
        megahertz: address.map_or_else(cpu_megahertz, |_| first(&["freq1_input"], 1e6)),
        ..Reading::default()
    }
}

fn nvml(device: &nvml_wrapper::Device) -> Reading {
    let errors = |kind| device.total_ecc_errors(kind, EccCounter::Volatile).ok();
    let counts = errors(MemoryError::Corrected).zip(errors(MemoryError::Uncorrected));
    Reading {
        celsius: device.temperature(TemperatureSensor::Gpu).ok().map(f64::from),
        watts: device.power_usage().ok().map(|milliwatts| f64::from(milliwatts) / 1e3),
        megahertz: device.clock_info(Clock::SM).ok().map(f64::from),
        ecc: counts.map(|(corrected, uncorrected)| Ecc { corrected, uncorrected }),
        throttle_reasons: device.current_throttle_reasons().ok().map(throttle_names),
    }
}

pub fn read(card: &Card) -> Reading {
    static NVML: LazyLock<Option<Nvml>> = LazyLock::new(|| Nvml::init().ok());
    let sysfs = Path::new("/sys");
    match card.pci_address.as_deref() {
        _ if card.kind == Kind::Cpu => hwmon(sysfs, None),
        None => Reading::default(),
        Some(address) => match NVML.as_ref().and_then(|it| it.device_by_pci_bus_id(address).ok()) {
            Some(device) => nvml(&device),
            None => hwmon(sysfs, Some(address)),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hwmon_is_read_in_its_units() {
        let sysfs = tempfile::tempdir().unwrap();
        let card = "bus/pci/devices/0000:03:00.0/hwmon/hwmon4";
        for (folder, name, text) in [
            (card, "temp2_input", "71000\n"),
            (card, "power1_input", "412000000\n"),
            (card, "freq1_input", "2100000000\n"),
            ("class/hwmon/hwmon0", "temp1_input", "30000\n"),
            ("class/hwmon/hwmon1", "name", "k10temp\n"),
            ("class/hwmon/hwmon1", "temp1_input", "55250\n"),
            ("devices/system/cpu/cpu0/cpufreq", "scaling_cur_freq", "3400000\n"),
        ] {
            fs::create_dir_all(sysfs.path().join(folder)).unwrap();
            fs::write(sysfs.path().join(folder).join(name), text).unwrap();
        }
        let read = |address| hwmon(sysfs.path(), address).to_string();
        assert_eq!(read(Some("0000:03:00.0")), ", 71 °C, 412 W, 2100 MHz");
        assert_eq!([read(None), read(Some("0000:04:00.0"))], [", 55 °C, 3400 MHz", ""]);
        // A partition's function number names no PCI device.
        assert_eq!(read(Some("0000:03:00.5")), read(Some("0000:03:00.0")));
    }

    #[test]
    fn nvmls_throttle_bits_are_named_and_idling_is_none() {
        let names = |bits| throttle_names(ThrottleReasons::from_bits_truncate(bits));
        assert_eq!(names(0x4c), ["power cap", "hardware thermal slowdown", "hardware slowdown"]);
        assert_eq!(names(0x1), [""; 0]);
    }
}
