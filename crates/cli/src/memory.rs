//! How much of the host's memory is available, within every limit that Linux puts on the process.

use anyhow::{Result, ensure};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{fs, sync::LazyLock};

/// The number that follows `name` at the start of a line of `text`.
fn field(text: &str, name: &str) -> Option<f64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

/// A control group that limits memory, as Slurm, systemd and containers make them.
struct Group {
    folder: PathBuf,
    limit: f64,
    is_version_1: bool,
}

impl Group {
    /// The process's groups and their ancestors, as far as they have limits. `root` is `/`, except
    /// in tests.
    fn all(root: &Path) -> Vec<Self> {
        let memberships = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
        let mut groups = Vec::new();
        for line in memberships.lines() {
            let [_, controllers, path] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
                continue;
            };
            let (mount, limit_files): (_, &[_]) = match controllers {
                "" => ("sys/fs/cgroup", &["memory.max", "memory.high"]),
                _ if controllers.split(',').any(|name| name == "memory") => {
                    ("sys/fs/cgroup/memory", &["memory.limit_in_bytes"])
                }
                _ => continue,
            };
            // In a container the mount is the group itself, which the empty ancestor finds.
            for ancestor in Path::new(path.trim_start_matches('/')).ancestors() {
                let folder = root.join(mount).join(ancestor);
                let read = |name| field(&fs::read_to_string(folder.join(name)).ok()?, "");
                // Version 1 writes "no limit" as nearly 2^63.
                let limits = limit_files.iter().filter_map(read).filter(|&limit| limit < 1e18);
                if let Some(limit) = limits.reduce(f64::min) {
                    groups.push(Self { folder, limit, is_version_1: !controllers.is_empty() });
                }
            }
        }
        groups
    }

    /// The limit, less what is in use. Cached files count as free, since they would make way.
    fn room(&self) -> f64 {
        let read = |name| fs::read_to_string(self.folder.join(name)).unwrap_or_default();
        let (usage, caches) = match self.is_version_1 {
            true => ("memory.usage_in_bytes", ["total_active_file ", "total_inactive_file "]),
            false => ("memory.current", ["active_file ", "inactive_file "]),
        };
        let statistics = read("memory.stat");
        let cached: f64 = caches.iter().filter_map(|name| field(&statistics, name)).sum();
        (self.limit - (field(&read(usage), "").unwrap_or(0.0) - cached).max(0.0)).max(0.0)
    }
}

/// The bytes that this process and its children could still use together. It is `None` on systems
/// other than Linux.
pub fn available() -> Option<f64> {
    static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(|| Group::all(Path::new("/")));
    let available = 1024.0 * field(&fs::read_to_string("/proc/meminfo").ok()?, "MemAvailable:")?;
    Some(GROUPS.iter().map(Group::room).fold(available, f64::min))
}

/// The bytes that `ulimit -v` and `ulimit -d` leave to one process like this one, if either is set.
pub fn room_under_ulimit() -> Option<f64> {
    let [limits, status] = ["limits", "status"]
        .map(|name| fs::read_to_string(Path::new("/proc/self").join(name)).unwrap_or_default());
    let room =
        |(limit, usage)| Some((field(&limits, limit)? - 1024.0 * field(&status, usage)?).max(0.0));
    let pairs = [("Max address space", "VmSize:"), ("Max data size", "VmData:")];
    pairs.into_iter().filter_map(room).reduce(f64::min)
}

/// Checks that an allocation would succeed and fit in the available memory. Its size in bytes is
/// the product of `factors`. The error names `what`.
pub fn require<const N: usize>(factors: [usize; N], what: impl Display) -> Result<()> {
    let bytes = factors.into_iter().fold(1, usize::saturating_mul);
    let mut probe = Vec::<u8>::new();
    // Without `black_box`, the optimiser may remove the unused allocation and assume it succeeded.
    let fits = std::hint::black_box(&mut probe).try_reserve_exact(bytes).is_ok()
        && available().is_none_or(|available| bytes as f64 <= available);
    ensure!(fits, "there is not enough memory for {what}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The least room in the groups of a process with `memberships`, given the groups' `files`.
    fn room(memberships: &str, files: &[(&str, &str)]) -> Option<f64> {
        let root = tempfile::tempdir().unwrap();
        let groups = files.iter().map(|&(path, text)| (format!("sys/fs/cgroup/{path}"), text));
        for (path, text) in groups.chain([("proc/self/cgroup".into(), memberships)]) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Group::all(root.path()).iter().map(Group::room).reduce(f64::min)
    }

    #[test]
    fn an_ancestors_limit_counts_less_what_it_uses() {
        let slurm = [
            ("slurm/job_7/memory.max", "8000\n"),
            ("slurm/job_7/memory.current", "3000\n"),
            ("slurm/job_7/memory.stat", "anon 1000\ninactive_file 1500\nactive_file 500\n"),
            ("slurm/job_7/step_0/memory.max", "max\n"),
            ("slurm/job_8/memory.max", "10\n"),
        ];
        assert_eq!(room("0::/slurm/job_7/step_0\n", &slurm), Some(7000.0));
        assert_eq!(room("0::/user.slice\n", &slurm), None);
        let systemd = [("a.service/memory.max", "900\n"), ("a.service/memory.high", "600\n")];
        assert_eq!(room("0::/a.service\n", &systemd), Some(600.0));
    }

    #[test]
    fn version_1_and_containers_are_read_too() {
        let version_1 = [
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/job/memory.limit_in_bytes", "5000\n"),
            ("memory/job/memory.usage_in_bytes", "1200\n"),
            ("memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 200\n"),
        ];
        assert_eq!(room("5:cpu,cpuacct:/other\n4:memory:/job\n0::/\n", &version_1), Some(4000.0));
        let container = [("memory/memory.limit_in_bytes", "700\n")];
        assert_eq!(room("4:memory:/docker/1f2e\n", &container), Some(700.0));
        assert_eq!(room("0::/\n", &[("memory.max", "300\n")]), Some(300.0));
    }
}
