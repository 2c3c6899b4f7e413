//! The physical devices: each card once, and the numbers by which RVS's files name them.

use super::action::Selection;
use anyhow::{Context, Result, ensure};
use ferroblas_device::{Device, DeviceId, DeviceInfo};
use std::{fs, path::Path};

#[derive(Clone, Debug)]
pub struct Card {
    /// `None` for the host.
    pub info: Option<DeviceInfo>,
    /// Its place among the cards, and the id that AMD's kernel driver gives it, or else that.
    pub index: u64,
    pub number: u64,
    /// Its PCI device id.
    model: Option<u64>,
}

impl Card {
    pub fn host() -> Self {
        Self { info: None, index: 0, number: 0, model: None }
    }

    fn new(system: &Path, info: DeviceInfo, index: u64) -> Self {
        let address = info.pci_address.as_deref();
        let number = address.and_then(|address| amd_id(system, address)).unwrap_or(index);
        let model = address.and_then(|address| {
            let text =
                fs::read_to_string(system.join("bus/pci/devices").join(address).join("device"));
            u64::from_str_radix(text.ok()?.trim().strip_prefix("0x")?, 16).ok()
        });
        Self { info: Some(info), index, number, model }
    }

    pub fn id(&self) -> DeviceId {
        self.info.as_ref().map_or(DeviceId::Host, |info| info.id)
    }

    pub fn name(&self) -> String {
        self.info.as_ref().map_or_else(crate::info::processor, |info| info.name.clone())
    }
}

/// The `gpu_id` of the node of AMD's kernel driver that is at a PCI address.
fn amd_id(system: &Path, address: &str) -> Option<u64> {
    fs::read_dir(system.join("class/kfd/kfd/topology/nodes")).ok()?.find_map(|node| {
        let node = node.ok()?.path();
        let properties = fs::read_to_string(node.join("properties")).ok()?;
        let property = |name| {
            properties.lines().find_map(|it| it.strip_prefix(name)?.trim().parse::<u32>().ok())
        };
        let (domain, at) = (property("domain ").unwrap_or(0), property("location_id ")?);
        let own = format!("{domain:04x}:{:02x}:{:02x}.{}", at >> 8, at >> 3 & 31, at & 7);
        let id = fs::read_to_string(node.join("gpu_id")).ok()?.trim().parse().ok();
        id.filter(|&id| id != 0 && own == address)
    })
}

/// Whether a device is a card that an earlier one is too. One backend's devices at one address are
/// parts of a card, except that Vulkan may have two drivers for it.
fn is_same(earlier: &DeviceInfo, later: &DeviceInfo) -> bool {
    let is_other_backend = std::mem::discriminant(&earlier.id) != std::mem::discriminant(&later.id);
    match (&earlier.pci_address, &later.pci_address) {
        (Some(a), Some(b)) => {
            a == b && (is_other_backend || matches!(later.id, DeviceId::Vulkan(_)))
        }
        _ => is_other_backend && earlier.name == later.name,
    }
}

/// Every GPU, through its best backend. One that no backend can use is there too, to be reported.
pub fn all() -> Vec<Card> {
    let (mut devices, mut cards) = (Device::list(), Vec::<Card>::new());
    devices.sort_by_key(|info| info.lacks.is_some());
    for info in devices.into_iter().filter(|info| !info.is_cpu) {
        if !cards.iter().flat_map(|card| &card.info).any(|known| is_same(known, &info)) {
            cards.push(Card::new(Path::new("/sys"), info, cards.len() as u64));
        }
    }
    cards
}

/// The devices that `--device` names.
pub fn named(names: &[String]) -> Result<Vec<Card>> {
    let (gpus, mut cards) = (std::cell::LazyCell::new(all), Vec::<Card>::new());
    for name in names {
        let card = match name.parse::<usize>() {
            Ok(index) => {
                gpus.get(index).cloned().with_context(|| format!("there is no GPU {index}"))?
            }
            Err(_) => match crate::devices::open(name)?.map(|device| device.info().clone()) {
                None => Card::host(),
                Some(info) => {
                    let is_it = |it: &DeviceInfo| it.id == info.id || is_same(it, &info);
                    let known = gpus.iter().find(|card| card.info.as_ref().is_some_and(is_it));
                    let index = known.map_or((gpus.len() + cards.len()) as u64, |card| card.index);
                    Card::new(Path::new("/sys"), info, index)
                }
            },
        };
        if cards.iter().all(|known| known.id() != card.id()) {
            cards.push(card);
        }
    }
    Ok(cards)
}

/// The cards that a file's action asks for, all of which must be there.
pub fn select(cards: &[Card], Selection { ids, indices, model }: &Selection) -> Result<Vec<Card>> {
    let advice = "name the devices with --device";
    for id in ids {
        ensure!(cards.iter().any(|card| card.number == *id), "no GPU has the id {id}; {advice}");
    }
    for index in indices {
        ensure!(*index < cards.len() as u64, "there is no GPU {index}; {advice}");
    }
    let is_in = |list: &[u64], number| list.is_empty() || list.contains(&number);
    let is_chosen = |card: &&Card| {
        is_in(ids, card.number)
            && is_in(indices, card.index)
            && model.is_none_or(|it| card.model == Some(it))
    };
    let chosen: Vec<_> = cards.iter().filter(is_chosen).cloned().collect();
    ensure!(!chosen.is_empty(), "there is no such GPU; {advice}");
    Ok(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amds_ids_are_found_by_pci_address() {
        let system = tempfile::tempdir().unwrap();
        for (node, id, properties) in
            [(0, 0, "location_id 0\n"), (1, 33367, "location_id 49417\ndomain 1\n")]
        {
            let node = system.path().join(format!("class/kfd/kfd/topology/nodes/{node}"));
            fs::create_dir_all(&node).unwrap();
            fs::write(node.join("gpu_id"), format!("{id}\n")).unwrap();
            fs::write(node.join("properties"), properties).unwrap();
        }
        let ids =
            ["0001:c1:01.1", "0000:c1:01.1", "0000:00:00.0"].map(|it| amd_id(system.path(), it));
        assert_eq!(ids, [Some(33367), None, None]);
    }

    #[test]
    fn a_selection_takes_ids_indices_and_models_and_misses_no_card() {
        let card = |index, number, model| Card { info: None, index, number, model: Some(model) };
        let cards = [card(0, 500, 7), card(1, 600, 8), card(2, 700, 8)];
        let chosen = |ids: &[u64], indices: &[u64], model| {
            let chosen =
                select(&cards, &Selection { ids: ids.into(), indices: indices.into(), model });
            chosen.ok().map(|cards| cards.iter().map(|card| card.index).collect::<Vec<_>>())
        };
        assert_eq!(chosen(&[], &[], None), Some(vec![0, 1, 2]));
        assert_eq!(chosen(&[500, 700], &[], Some(8)), Some(vec![2]));
        assert_eq!(chosen(&[], &[1], None), Some(vec![1]));
        assert_eq!([chosen(&[500, 9], &[], None), chosen(&[], &[0, 3], None)], [None, None]);
    }
}
