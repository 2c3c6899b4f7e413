//! Carries the caller's rounding and flush-to-zero mode to the workers, so that a result does not
//! depend on which thread computed it. This is best effort: Rust assumes the default mode.

/// The floating-point control register of a thread.
#[derive(Clone, Copy, PartialEq)]
pub struct FloatMode(u64);

impl FloatMode {
    pub fn current() -> Self {
        #[allow(unused_mut)]
        let mut bits = 0u64;
        #[cfg(target_arch = "x86_64")]
        // SAFETY: writes four bytes of `bits`.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags));
            // The low bits record exceptions, and are no part of the mode.
            bits &= !0x3f;
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: only reads a register.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", out(reg) bits, options(nomem, nostack, preserves_flags));
        }
        Self(bits)
    }

    /// Gives this thread the mode.
    pub fn adopt(self) {
        if self == Self::current() {
            return;
        }
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a valid mode, which the same kernels are running under on the caller's thread.
        unsafe {
            std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const self.0, options(nostack));
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: as above.
        unsafe {
            std::arch::asm!("msr fpcr, {}", in(reg) self.0, options(nostack));
        }
    }
}
