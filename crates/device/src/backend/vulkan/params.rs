//! How launches get their parameters on a device with few push constants.
//!
//! Vulkan guarantees only 128 bytes of those, and a product needs nearly twice that. On such a
//! device each launch gets a slot in a page of uniform buffer, and binds the page with the slot's
//! offset. Other devices use push constants, because on an H200 the uniform buffer costs a tenth of
//! the speed.

use super::loader::failure;
use super::memory::{Allocator, BoundBuffer, Purpose};
use crate::backend::driver::Outcome;
use crate::catalog::ParamBytes;
use ash::vk;
use std::sync::Arc;

/// No device may ask for a larger alignment of uniform buffers than this.
const SLOT_BYTES: usize = 256;
const SLOTS: usize = 1024;
const DESCRIPTOR: vk::DescriptorType = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
const _: () = assert!(ParamBytes::MAX <= SLOT_BYTES);

/// Turns a SPIR-V module's block of push constants into the uniform buffer at set 0, binding 0.
pub fn push_constants_to_uniform(module: &[u32]) -> Vec<u32> {
    // The numbers are those of the SPIR-V specification.
    const HEADER_WORDS: usize = 5;
    const OP_TYPE_POINTER: u32 = 32;
    const OP_VARIABLE: u32 = 59;
    const OP_DECORATE: u32 = 71;
    const UNIFORM: u32 = 2;
    const PUSH_CONSTANT: u32 = 9;
    const BINDING: u32 = 33;
    const DESCRIPTOR_SET: u32 = 34;

    let mut words = module.to_vec();
    let mut first_decoration = None;
    let mut variable = None;
    let mut at = HEADER_WORDS;
    while at < words.len() {
        // An instruction's first word has its length in the high half, and its opcode in the low.
        let len = (words[at] >> 16) as usize;
        match (words[at] & 0xffff, &mut words[at + 1..at + len]) {
            (OP_DECORATE, _) => first_decoration = first_decoration.or(Some(at)),
            (OP_TYPE_POINTER, [_, storage @ PUSH_CONSTANT, _]) => *storage = UNIFORM,
            (OP_VARIABLE, [_, id, storage @ PUSH_CONSTANT]) => {
                *storage = UNIFORM;
                variable = Some(*id);
            }
            _ => {}
        }
        at += len;
    }
    let (at, variable) = first_decoration.zip(variable).expect("every kernel has parameters");
    let decorations = [DESCRIPTOR_SET, BINDING].map(|it| [4 << 16 | OP_DECORATE, variable, it, 0]);
    words.splice(at..at, decorations.into_iter().flatten());
    words
}

/// The layout of every kernel's one descriptor set.
pub fn create_set_layout(device: &ash::Device) -> Outcome<vk::DescriptorSetLayout> {
    let bindings = [vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(DESCRIPTOR)
        .descriptor_count(1)
        .stage_flags(vk::ShaderStageFlags::COMPUTE)];
    let layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: every device supports one dynamic uniform buffer.
    unsafe { device.create_descriptor_set_layout(&layout, None) }.map_err(failure)
}

/// It must be dropped only when no launch uses it.
pub struct Page {
    device: ash::Device,
    buffer: BoundBuffer,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    used_slots: usize,
    /// The last batch of its stream that reads it.
    pub last_batch: u64,
}

impl Page {
    pub fn new(allocator: &Arc<Allocator>, layout: vk::DescriptorSetLayout) -> Outcome<Self> {
        let device = allocator.device.clone();
        // The part of a card's memory that the host can write may be small, and full.
        let buffer = allocator.allocate((SLOTS * SLOT_BYTES) as u64, Purpose::Params)?;
        let sizes = [vk::DescriptorPoolSize { ty: DESCRIPTOR, descriptor_count: 1 }];
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        // SAFETY: the pool has room for the one set, whose range is within the buffer.
        unsafe {
            let pool = device.create_descriptor_pool(&pool, None).map_err(failure)?;
            let set = vk::DescriptorSet::null();
            let mut page = Self { device, buffer, pool, set, used_slots: 0, last_batch: 0 };
            let layouts = [layout];
            let sets = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            page.set = page.device.allocate_descriptor_sets(&sets).map_err(failure)?[0];
            let slot = [vk::DescriptorBufferInfo::default()
                .buffer(page.buffer.buffer)
                .range(SLOT_BYTES as u64)];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(page.set)
                .descriptor_type(DESCRIPTOR)
                .buffer_info(&slot);
            page.device.update_descriptor_sets(&[write], &[]);
            Ok(page)
        }
    }

    pub fn is_full(&self) -> bool {
        self.used_slots == SLOTS
    }

    /// Makes all slots free. Its last batch must have run.
    pub fn reset(&mut self) {
        self.used_slots = 0;
    }

    /// Fills the next slot for a launch of `batch`, and returns the set and the offset to bind.
    pub fn push(&mut self, params: &ParamBytes, batch: u64) -> (vk::DescriptorSet, u32) {
        assert!(!self.is_full());
        let offset = self.used_slots * SLOT_BYTES;
        let bytes = params.as_slice();
        // SAFETY: the slot is within the mapped buffer and has room, and no launch reads it yet.
        // The memory is coherent, so submitting the batch makes the write visible.
        unsafe { self.buffer.host.cast::<u8>().add(offset).copy_from(bytes.as_ptr(), bytes.len()) };
        self.used_slots += 1;
        self.last_batch = batch;
        (self.set, offset as u32)
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: its stream has waited for all its batches.
        unsafe { self.device.destroy_descriptor_pool(self.pool, None) };
    }
}
