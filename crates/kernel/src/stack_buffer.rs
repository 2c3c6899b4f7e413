//! The work space that routines take from the stack.

use core::mem::MaybeUninit;

/// 16 KiB of uninitialised stack: 64 columns of the tallest tile, which has 256 bytes in each.
#[repr(align(64))]
pub struct StackBuffer(MaybeUninit<[u8; StackBuffer::COLUMN_BYTES * StackBuffer::COLS]>);

impl StackBuffer {
    /// The columns that it holds.
    pub const COLS: usize = 64;
    pub(crate) const COLUMN_BYTES: usize = 256;

    /// The space. Bind it with a `let` of its own: every move, as out of a function or a tuple, can
    /// take another 16 KiB of stack, even in an optimised build.
    pub const UNINIT: Self = Self(MaybeUninit::uninit());

    /// The elements in each column.
    pub const fn rows<T>() -> usize {
        Self::COLUMN_BYTES / size_of::<T>()
    }

    /// Its address.
    #[inline(always)]
    pub fn ptr<T>(&mut self) -> *mut T {
        self.0.as_mut_ptr().cast()
    }
}
