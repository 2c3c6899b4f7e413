//! The properties that the host and the devices share. Each suite draws the sizes that reach its
//! own strategies; the property draws all else, makes the call and checks the result.

mod level1;
mod level2;
mod level3;

pub use {level1::*, level2::*, level3::*};
