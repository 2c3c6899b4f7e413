//! A call's arguments, in the order of the routine's signature.

use super::array::Slot;
use ferroblas_flops::internal::Choice;
use ferroblas_host::c64;
use std::{any::Any, cell::Cell, ffi::c_void, mem::MaybeUninit, ptr};

/// One argument. Fortran takes every value by reference, so each has a box, which never moves.
pub enum Argument {
    Choice(Choice, Box<u8>),
    Size(Box<i32>),
    Scalar(Box<dyn Any>),
    /// The index of an operand's slot, and its leading dimension or increment if it has one.
    Array(usize, Option<Box<i32>>),
    /// A solver's workspace, and its length.
    Workspace(Box<[Cell<MaybeUninit<c64>>]>, Box<i32>),
    Info(Box<Cell<i32>>),
}

impl Argument {
    /// What the last call left in it, if it is a solver's `info`.
    pub fn info(&self) -> Option<i32> {
        if let Self::Info(info) = self { Some(info.get()) } else { None }
    }

    pub fn clear_info(&self) {
        if let Self::Info(info) = self {
            info.set(0);
        }
    }
}

/// An argument as a machine word: an address, or an integer that is passed by value.
pub type Word = *mut c_void;

pub fn by_reference<T: ?Sized>(value: &T) -> Word {
    ptr::from_ref(value).cast_mut().cast()
}

pub fn by_value(value: isize) -> Word {
    ptr::without_provenance_mut(value as usize)
}

/// The words for the Fortran interface, or for CBLAS if `integers_by_value`. `array` gives the word
/// for an operand's slot, and perhaps one more to follow its leading dimension or increment.
pub fn words(
    arguments: &[Argument],
    integers_by_value: bool,
    slots: &[Slot],
    mut array: impl FnMut(&Slot) -> (Word, Option<Word>),
) -> Vec<Word> {
    let integer = |value: &i32| match integers_by_value {
        true => by_value(*value as isize),
        false => by_reference(value),
    };
    let mut words = Vec::new();
    for argument in arguments {
        match argument {
            Argument::Choice(_, letter) => words.push(by_reference(&**letter)),
            Argument::Size(size) => words.push(integer(size)),
            Argument::Scalar(value) => words.push(by_reference(&**value)),
            Argument::Workspace(work, len) => words.extend([by_reference(&**work), integer(len)]),
            Argument::Info(info) => words.push(by_reference(&**info)),
            Argument::Array(slot, step) => {
                let (address, after) = array(&slots[*slot]);
                words.push(address);
                words.extend(step.as_deref().map(integer));
                words.extend(after);
            }
        }
    }
    words
}
