//! The physical cards, each listed once however many backends see it, and the numbers by which
//! RVS's files refer to them.

use super::action::Selection;
use anyhow::{Context, Result, ensure};
use ferroblas_device::{Device, DeviceId, DeviceInfo};
use std::{fs, path::Path};

#[derive(Clone, Debug)]
pub struct Card {
    /// `None` for the host.
    pub info: Option<DeviceInfo>,
    /// The card's position in the list of cards.
    pub index: u64,
    /// The `gpu_id` that AMD's kernel driver (KFD) gives the card. For other cards it equals
    /// `index`.
    pub gpu_id: u64,
    /// The PCI device id.
    model: Option<u64>,
}

impl Card {
    pub fn host() -> Self {
        Self { info: None, index: 0, gpu_id: 0, model: None }
    }

    fn new(sysfs: &Path, info: DeviceInfo, index: u64) -> Self {
        let address = info.pci_address.as_deref();
        let gpu_id = address.and_then(|address| amd_id(sysfs, address)).unwrap_or(index);
        let model = address.and_then(|address| {
            let text =
                fs::read_to_string(sysfs.join("bus/pci/devices").join(address).join("device"));
            u64::from_str_radix(text.ok()?.trim().strip_prefix("0x")?, 16).ok()
        });
        Self { info: Some(info), index, gpu_id, model }
    }

    pub fn id(&self) -> DeviceId {
        self.info.as_ref().map_or(DeviceId::Host, |info| info.id)
    }

    pub fn name(&self) -> String {
        self.info.as_ref().map_or_else(crate::info::processor, |info| info.name.clone())
    }
}

/// The `gpu_id` of the KFD topology node at a PCI address. `sysfs` is `/sys`, except in tests.
fn amd_id(sysfs: &Path, address: &str) -> Option<u64> {
    fs::read_dir(sysfs.join("class/kfd/kfd/topology/nodes")).ok()?.find_map(|node| {
        let node = node.ok()?.path();
        let properties = fs::read_to_string(node.join("properties")).ok()?;
        let property = |name| {
            properties.lines().find_map(|it| it.strip_prefix(name)?.trim().parse::<u32>().ok())
        };
        let domain = property("domain ").unwrap_or(0);
        let location = property("location_id ")?;
        let (bus, device, function) = (location >> 8, location >> 3 & 31, location & 7);
        let node_address = format!("{domain:04x}:{bus:02x}:{device:02x}.{function}");
        let id = fs::read_to_string(node.join("gpu_id")).ok()?.trim().parse().ok();
        // CPU nodes have the id 0.
        id.filter(|&id| id != 0 && node_address == address)
    })
}

/// Whether two devices are the same card. Two CUDA or two HIP devices at one PCI address are
/// partitions of a card, and count separately. Two Vulkan devices there are two drivers for one
/// card.
fn is_same_card(earlier: &DeviceInfo, later: &DeviceInfo) -> bool {
    let is_other_backend = std::mem::discriminant(&earlier.id) != std::mem::discriminant(&later.id);
    match (&earlier.pci_address, &later.pci_address) {
        (Some(a), Some(b)) => {
            a == b && (is_other_backend || matches!(later.id, DeviceId::Vulkan(_)))
        }
        _ => is_other_backend && earlier.name == later.name,
    }
}

/// Every GPU, through its best backend. A GPU that no backend can use is included, so that it is
/// reported.
pub fn all() -> Vec<Card> {
    let mut devices = Device::list();
    let mut cards = Vec::<Card>::new();
    devices.sort_by_key(|info| info.lacks.is_some());
    for info in devices.into_iter().filter(|info| !info.is_cpu) {
        if !cards.iter().flat_map(|card| &card.info).any(|known| is_same_card(known, &info)) {
            cards.push(Card::new(Path::new("/sys"), info, cards.len() as u64));
        }
    }
    cards
}

/// The devices that `--device` names.
pub fn named(names: &[String]) -> Result<Vec<Card>> {
    let gpus = std::cell::LazyCell::new(all);
    let mut cards = Vec::<Card>::new();
    for name in names {
        let card = match name.parse::<usize>() {
            Ok(index) => {
                gpus.get(index).cloned().with_context(|| format!("there is no GPU {index}"))?
            }
            Err(_) => match crate::devices::open(name)?.map(|device| device.info().clone()) {
                None => Card::host(),
                Some(info) => {
                    let is_named_card =
                        |it: &DeviceInfo| it.id == info.id || is_same_card(it, &info);
                    let known =
                        gpus.iter().find(|card| card.info.as_ref().is_some_and(is_named_card));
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

/// The cards that an RVS action asks for. It is an error if any of them is missing.
pub fn select(cards: &[Card], Selection { ids, indices, model }: &Selection) -> Result<Vec<Card>> {
    let advice = "name the devices with --device";
    for id in ids {
        ensure!(cards.iter().any(|card| card.gpu_id == *id), "no GPU has the id {id}; {advice}");
    }
    for index in indices {
        ensure!(*index < cards.len() as u64, "there is no GPU {index}; {advice}");
    }
    let is_in = |list: &[u64], value| list.is_empty() || list.contains(&value);
    let is_chosen = |card: &&Card| {
        is_in(ids, card.gpu_id)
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
        let sysfs = tempfile::tempdir().unwrap();
        for (node, id, properties) in
            [(0, 0, "location_id 0\n"), (1, 33367, "location_id 49417\ndomain 1\n")]
        {
            let node = sysfs.path().join(format!("class/kfd/kfd/topology/nodes/{node}"));
            fs::create_dir_all(&node).unwrap();
            fs::write(node.join("gpu_id"), format!("{id}\n")).unwrap();
            fs::write(node.join("properties"), properties).unwrap();
        }
        let ids =
            ["0001:c1:01.1", "0000:c1:01.1", "0000:00:00.0"].map(|it| amd_id(sysfs.path(), it));
        assert_eq!(ids, [Some(33367), None, None]);
    }

    #[test]
    fn a_selection_takes_ids_indices_and_models_and_misses_no_card() {
        let card = |index, gpu_id, model| Card { info: None, index, gpu_id, model: Some(model) };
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
