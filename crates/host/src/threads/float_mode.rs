//! Carries the caller's rounding and flush-to-zero mode to the workers, so that a result does not
//! depend on which thread computed it, and carries the workers' exception flags back, so that
//! NumPy's warnings do not either. This is best effort: Rust assumes the default mode.

/// The floating-point control register of a thread.
#[derive(Clone, Copy, PartialEq)]
pub struct FloatMode(u64);

impl FloatMode {
    pub fn current() -> Self {
        #[allow(unused_mut)]
        let mut bits = 0u64;
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the instruction writes only four bytes of `bits`.
        unsafe {
            std::arch::asm!(
                "stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)
            );
            // The low bits record exceptions, and are no part of the mode.
            bits &= !0x3f;
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: the instruction only reads a register.
        unsafe {
            std::arch::asm!(
                "mrs {}, fpcr", out(reg) bits, options(nomem, nostack, preserves_flags)
            );
        }
        Self(bits)
    }

    /// Gives this thread the mode.
    pub fn adopt(self) {
        if self == Self::current() {
            return;
        }
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the mode was read from the caller's thread, so it is valid, and the same kernels
        // run under it there.
        unsafe {
            std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const self.0, options(nostack));
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: the mode was read from the caller's thread, so it is valid, and the same kernels
        // run under it there.
        unsafe {
            std::arch::asm!("msr fpcr, {}", in(reg) self.0, options(nostack));
        }
    }
}

/// Clears this thread's exception flags, and returns them.
pub fn take_flags() -> u32 {
    update_flags(|_| 0)
}

/// Sets exception flags of this thread, without trapping.
pub fn raise_flags(flags: u32) {
    update_flags(|raised| raised | flags);
}

/// Replaces the exception flags, and returns the old ones.
fn update_flags(new: impl Fn(u32) -> u32) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: only the flags change, which no Rust code depends on.
    unsafe {
        let mut bits = 0u32;
        std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags));
        let changed = bits & !0x3f | new(bits & 0x3f);
        if changed != bits {
            std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const changed, options(nostack));
        }
        bits & 0x3f
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: only the exception flags change, which no Rust code depends on.
    unsafe {
        let bits: u64;
        std::arch::asm!("mrs {}, fpsr", out(reg) bits, options(nostack, preserves_flags));
        std::arch::asm!("msr fpsr, {}", in(reg) u64::from(new(bits as u32)), options(nostack));
        bits as u32
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    new(0)
}
