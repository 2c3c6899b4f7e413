//! Locking without poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock in this crate guards data that a panic could leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
