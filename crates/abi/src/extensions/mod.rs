//! The routines beyond the reference's that programs take from OpenBLAS and MKL, with their
//! signatures.

mod batch;
mod copies;
mod integer;
mod products;

use crate::routine::Symbols;

pub static SYMBOLS: [&Symbols; 4] =
    [&batch::SYMBOLS, &copies::SYMBOLS, &integer::SYMBOLS, &products::SYMBOLS];
