//! How many CPUs the process may use.

use crate::sys::Cpus;
use crate::sys::seccomp::allows_optional_calls;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Where the process's quotas are: the folders of its cgroups, and of their ancestors.
#[derive(Clone, Debug)]
pub(crate) struct CpuLimits(Vec<PathBuf>);

impl CpuLimits {
    /// Looks in the file system at `root`.
    pub fn find(root: &Path) -> Self {
        // The paths in these are bytes, in no particular encoding.
        let [groups, mounts] = ["proc/self/cgroup", "proc/self/mountinfo"]
            .map(|name| fs::read(root.join(name)).unwrap_or_default());
        let mut folders = Vec::new();
        for (top, own) in split(&mounts, b'\n').filter_map(|mount| locate(mount, &groups)) {
            let top = root.join(top.strip_prefix("/").unwrap_or(&top));
            folders.extend(own.ancestors().map(|group| top.join(group)));
        }
        Self(folders)
    }

    /// The least of the affinity mask and every quota that can be read.
    pub fn usable(&self) -> usize {
        // `std` rounds a quota down, and misses it if the name of a mount point is not UTF-8.
        self.quotas().flatten().fold(allowed_cpus(), usize::min)
    }

    /// `None` if a quota cannot be read just now, as when descriptors have run out.
    pub fn read_again(&self) -> Option<Cpus> {
        let allowed = allows_optional_calls().then(allowed_cpus)?;
        let usable = self.quotas().try_fold(allowed, |least, it| Some(least.min(it.ok()?)))?;
        Some(Cpus { allowed, usable })
    }

    fn quotas(&self) -> impl Iterator<Item = io::Result<usize>> {
        self.0.iter().filter_map(|group| match limit_of(group) {
            Ok(limit) => parse_quota(&limit).map(Ok),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => Some(Err(error)),
        })
    }
}

/// How many of its threads can run at the same moment, whatever the quota.
pub(crate) fn allowed_cpus() -> usize {
    match rustix::thread::sched_getaffinity(None) {
        Ok(cpus) => cpus.count() as usize,
        // Its set has room for 1,024, and the kernel refuses that if it has more.
        Err(_) => std::thread::available_parallelism().map_or(1, usize::from),
    }
}

/// If `mount` is a cgroup hierarchy that limits CPU: where it is, and the process's group in it.
fn locate(mount: &[u8], groups: &[u8]) -> Option<(PathBuf, PathBuf)> {
    let has_cpu = |list| split(list, b',').any(|name| name == b"cpu");
    let kind = split(mount, b' ').skip_while(|&field| field != b"-");
    let unified = match Vec::from_iter(kind)[..] {
        [_, b"cgroup2", ..] => true,
        [_, b"cgroup", _, options, ..] if has_cpu(options) => false,
        _ => return None,
    };
    let own = split(groups, b'\n').find_map(|line| {
        let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
        let (controllers, path) = (fields.next()?, fields.next()?);
        (if unified { controllers.is_empty() } else { has_cpu(controllers) }).then_some(path)
    })?;
    let mut paths = split(mount, b' ').skip(3).map(unescape);
    let (mounted_group, top) = (paths.next()?, paths.next()?);
    Some((top, Path::new(OsStr::from_bytes(own)).strip_prefix(mounted_group).ok()?.to_owned()))
}

fn split(bytes: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    bytes.split(move |&byte| byte == separator)
}

/// In a mount's path, the kernel writes a space, tab, line end or backslash in octal, as `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = split(field, b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsStr::from_bytes(&path).into()
}

/// The quota and the period, in either version's files.
fn limit_of(group: &Path) -> io::Result<String> {
    let read = |name| fs::read_to_string(group.join(name));
    match read("cpu.max") {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Ok(read("cpu.cfs_quota_us")? + " " + &read("cpu.cfs_period_us")?)
        }
        limit => limit,
    }
}

/// In CPUs, rounded up.
fn parse_quota(limit: &str) -> Option<usize> {
    // No limit reads "max" or "-1", neither of which parses.
    let mut numbers = limit.split_whitespace().map(|text| text.parse::<usize>().ok());
    let (quota, period) = (numbers.next()??, numbers.next()??);
    (period > 0).then(|| quota.div_ceil(period).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    const V2: &str = "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";

    fn cgroup_quota(root: &Path) -> Option<usize> {
        CpuLimits::find(root).quotas().map(Result::unwrap).min()
    }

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
    fn paths_may_hold_any_bytes() {
        let root = tempfile::tempdir().unwrap();
        let files: [(&[u8], &[u8]); 3] = [
            (b"proc/self/cgroup", b"0::/caf\xe9\n"),
            (
                b"proc/self/mountinfo",
                b"1 0 0:1 / /\xff rw - ext4 x rw\n2 0 0:2 / /c\\040\\134\xe9 rw - cgroup2 x rw\n",
            ),
            (b"c \\\xe9/caf\xe9/cpu.max", b"300000 100000"),
        ];
        for (path, text) in files {
            let path = root.path().join(OsStr::from_bytes(path));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(cgroup_quota(root.path()), Some(3));
    }

    #[test]
    fn missing_or_damaged_files_mean_no_quota() {
        for text in ["max 100000", "", "5 0", "lots"] {
            assert_eq!(quota("0::/a\n", V2, &[("a/cpu.max", text)]), None, "{text:?}");
        }
        assert_eq!(quota("garbage", "garbage", &[]), None);
    }
}
