//! Which of the process's CPUs share an L3 cache. That is known on Linux only.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

/// The most groups that are told apart. Further ones count as the first ones again.
pub const MAX_L3_GROUPS: usize = 64;

/// Zero until it has been found. Threads that race to find it store the same values.
static GROUP_COUNT: AtomicUsize = AtomicUsize::new(0);
static GROUP_OF_CPU: [AtomicU8; 8192] = [const { AtomicU8::new(0) }; _];

/// The number of L3 caches among the process's CPUs, or 1 if that is not known.
pub fn l3_groups() -> usize {
    #[cfg(target_os = "linux")]
    if GROUP_COUNT.load(Relaxed) == 0
        && crate::memory::has_room(crate::memory::SMALL_JOB_BYTES)
        && let Some(process) = crate::affinity::CpuSet::of_process()
    {
        let sharers_of = |cpu| {
            let path = format!("/sys/devices/system/cpu/cpu{cpu}/cache/index3/shared_cpu_list");
            std::fs::read_to_string(path).unwrap_or_default()
        };
        let cpus = (0..GROUP_OF_CPU.len()).filter(|&cpu| process.contains(cpu));
        let note = |cpu: usize, group| GROUP_OF_CPU[cpu].store(group as u8, Relaxed);
        GROUP_COUNT.store(number_groups(cpus, sharers_of, note), Relaxed);
    }
    GROUP_COUNT.load(Relaxed).max(1)
}

/// Makes the next call of [`l3_groups`] follow a change in the process's affinity.
pub fn forget() {
    GROUP_COUNT.store(0, Relaxed);
}

/// The group of the CPU that this thread is on just now, which is under [`l3_groups`].
pub fn current_l3_group() -> usize {
    #[cfg(target_os = "linux")]
    // SAFETY: the call has no precondition.
    let cpu = unsafe { libc::sched_getcpu() } as usize;
    #[cfg(not(target_os = "linux"))]
    let cpu = 0;
    GROUP_OF_CPU.get(cpu).map_or(0, |group| group.load(Relaxed).into())
}

/// Tells `note` the group of each CPU, and returns the number of groups. `sharers_of` gives a list
/// such as `0-7,64-71`, whose first number stands for the cache.
#[cfg(any(target_os = "linux", test))]
fn number_groups(
    cpus: impl Iterator<Item = usize>,
    sharers_of: impl Fn(usize) -> String,
    mut note: impl FnMut(usize, usize),
) -> usize {
    let mut caches = Vec::new();
    for cpu in cpus {
        let cache: String = sharers_of(cpu).chars().take_while(char::is_ascii_digit).collect();
        let group = caches.iter().position(|known| *known == cache).unwrap_or(caches.len());
        caches.extend((group == caches.len()).then_some(cache));
        note(cpu, group % MAX_L3_GROUPS);
    }
    caches.len().clamp(1, MAX_L3_GROUPS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(cpus: &[usize], sharers_of: fn(usize) -> String) -> (usize, Vec<usize>) {
        let mut groups = Vec::new();
        let count = number_groups(cpus.iter().copied(), sharers_of, |_, group| groups.push(group));
        (count, groups)
    }

    #[test]
    fn only_the_caches_of_the_processs_cpus_count() {
        // 64 cores in groups of eight, whose second hardware threads are numbered from 64.
        let epyc = |cpu: usize| {
            let first = cpu % 64 / 8 * 8;
            format!("{first}-{},{}-{}\n", first + 7, first + 64, first + 71)
        };
        assert_eq!(groups(&(0..128).collect::<Vec<_>>(), epyc).0, 8);
        assert_eq!(groups(&[17, 23, 40, 80, 104], epyc), (2, vec![0, 0, 1, 0, 1]));
    }

    #[test]
    fn a_system_that_names_no_l3_has_one_group() {
        assert_eq!(groups(&[0, 1, 2], |_| String::new()), (1, vec![0; 3]));
    }
}
