//! How many CPUs the process may use.

use std::fs;
use std::path::{Path, PathBuf};

/// The least of the affinity mask and every cgroup quota above the process, rounded up.
pub(crate) fn usable_cpus() -> usize {
    // `num_cpus` reads only the process's own cgroup, and a container's limit is often higher up.
    num_cpus::get().min(cgroup_quota(Path::new("/")).unwrap_or(usize::MAX))
}

/// The tightest quota, in the file system at `root`.
fn cgroup_quota(root: &Path) -> Option<usize> {
    let groups = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let mounts = fs::read_to_string(root.join("proc/self/mountinfo")).ok()?;
    let quotas = mounts.lines().filter_map(|mount| {
        let (top, own) = locate(mount, &groups)?;
        let top = root.join(top.strip_prefix("/").ok()?);
        own.ancestors().filter_map(|group| quota_of(&top.join(group))).min()
    });
    quotas.min()
}

/// If `mount` is a cgroup hierarchy that limits CPU: where it is, and the process's group in it.
fn locate(mount: &str, groups: &str) -> Option<(PathBuf, PathBuf)> {
    let has_cpu = |list: &str| list.split(',').any(|name| name == "cpu");
    let (place, kind) = mount.split_once(" - ")?;
    let unified = match kind.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => true,
        ["cgroup", _, options, ..] if has_cpu(options) => false,
        _ => return None,
    };
    let own = groups.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        (if unified { controllers.is_empty() } else { has_cpu(controllers) }).then_some(path)
    })?;
    let mut paths = place.split(' ').skip(3).map(|path| PathBuf::from(path.replace(r"\040", " ")));
    let (mounted_group, top) = (paths.next()?, paths.next()?);
    Some((top, Path::new(own).strip_prefix(mounted_group).ok()?.to_owned()))
}

fn quota_of(group: &Path) -> Option<usize> {
    let read = |name| fs::read_to_string(group.join(name)).ok();
    let limit = read("cpu.max")
        .or_else(|| Some(read("cpu.cfs_quota_us")? + " " + &read("cpu.cfs_period_us")?))?;
    // No limit reads "max" or "-1", neither of which parses.
    let mut numbers = limit.split_whitespace().map(|text| text.parse::<usize>().ok());
    let (quota, period) = (numbers.next()??, numbers.next()??);
    (period > 0).then(|| quota.div_ceil(period).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    const V2: &str = "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";

    fn quota(groups: &str, mounts: &str, limits: &[(&str, &str)]) -> Option<usize> {
        let root = tempfile::tempdir().unwrap();
        let limits = limits.iter().map(|(path, text)| (format!("sys/fs/cgroup/{path}"), *text));
        let own = [("proc/self/cgroup".into(), groups), ("proc/self/mountinfo".into(), mounts)];
        for (path, text) in limits.chain(own) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        cgroup_quota(root.path())
    }

    #[test]
    fn a_parents_quota_limits_an_unlimited_leaf() {
        let limits = [("pod/cpu.max", "200000 100000\n"), ("pod/app/cpu.max", "max 100000\n")];
        assert_eq!(quota("0::/pod/app\n", V2, &limits), Some(2));
    }

    #[test]
    fn the_tightest_quota_wins_and_is_rounded_up() {
        let limits = [("cpu.max", "800000 100000"), ("a/cpu.max", "250000 100000")];
        assert_eq!(quota("0::/a\n", V2, &limits), Some(3));
        assert_eq!(quota("0::/a\n", V2, &[("a/cpu.max", "1000 100000")]), Some(1));
    }

    #[test]
    fn version_one_is_read_through_a_containers_mount() {
        let mounts = "5 4 0:9 /pod /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n";
        let limits = [
            ("cpu/cpu.cfs_quota_us", "150000\n"),
            ("cpu/cpu.cfs_period_us", "100000\n"),
            ("cpu/app/cpu.cfs_quota_us", "-1\n"),
            ("cpu/app/cpu.cfs_period_us", "100000\n"),
        ];
        assert_eq!(quota("4:cpuset:/\n3:cpu,cpuacct:/pod/app\n", mounts, &limits), Some(2));
    }

    #[test]
    fn missing_or_damaged_files_mean_no_quota() {
        for text in ["max 100000", "", "5 0", "lots"] {
            assert_eq!(quota("0::/a\n", V2, &[("a/cpu.max", text)]), None, "{text:?}");
        }
        assert_eq!(quota("garbage", "garbage", &[]), None);
    }
}
