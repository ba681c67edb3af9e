//! `GMP_TRACE`, each time in a process of its own.

use crate::common::{backends, eventually, in_children};
use crate::document::Document;
use gmp_runtime::{Handle, Runtime};
use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::Output;
use std::{env, fs};
use tempfile::TempDir;

/// Runs `body` in a child, which then exits with its runtimes still running. Only the parent
/// calls `path`.
fn with_variable(path: impl Fn() -> PathBuf, body: impl FnOnce()) -> Output {
    in_children(&["GMP_TRACE"], |_, child| _ = child.env("GMP_TRACE", path()), |_| body()).remove(0)
}

/// The same, with `trace.json` in a new directory.
fn in_directory(body: impl FnOnce()) -> (TempDir, Output) {
    let directory = OnceCell::new();
    let path = || directory.get_or_init(|| TempDir::new().unwrap()).path().join("trace.json");
    let output = with_variable(path, body);
    (directory.into_inner().unwrap(), output)
}

fn run_one(rt: &Handle, name: &str) {
    rt.named(name).go(|| ()).wait().unwrap();
}

fn warnings(output: &Output) -> Vec<String> {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stderr).lines().map(str::to_owned).collect()
}

#[test]
fn the_default_runtime_is_traced_to_the_end_of_the_process() {
    let (directory, output) = in_directory(|| {
        (0..100).for_each(|_| run_one(&Handle::current(), "g"));
    });
    assert_eq!(warnings(&output), [""; 0]);
    assert_eq!(Document::read(&directory.path().join("trace.json")).slices("g").len(), 100);
}

#[test]
fn a_process_that_is_killed_leaves_what_was_flushed() {
    let (directory, output) = in_directory(|| {
        let path = env::var_os("GMP_TRACE").unwrap();
        run_one(&Handle::current(), "g");
        eventually(|| Document::try_read(path.as_ref()).is_some_and(|d| d.slices("g").len() == 1));
        // SAFETY: this ends the process without its exit hooks, as a fatal signal would.
        unsafe { libc::_exit(9) };
    });
    assert_eq!(output.status.code(), Some(9));
    assert_eq!(Document::read(&directory.path().join("trace.json")).slices("g").len(), 1);
}

#[test]
fn each_runtime_gets_a_file_of_its_own() {
    let (directory, output) = in_directory(|| {
        backends().into_iter().for_each(|(name, builder)| run_one(&builder.build().unwrap(), name));
    });
    assert_eq!(warnings(&output), [""; 0]);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 4);
    let files = ["trace.json", "trace.2.json", "trace.3.json", "trace.4.json"];
    for (file, (name, _)) in files.into_iter().zip(backends()) {
        assert_eq!(Document::read(&directory.path().join(file)).slices(name).len(), 1);
    }
}

#[test]
fn a_file_that_another_process_is_writing_is_passed_over() {
    let parent = OnceCell::new();
    let start_parent = || {
        let (directory, rt) = (TempDir::new().unwrap(), Runtime::new().unwrap());
        let path = directory.path().join("trace.json");
        let trace = rt.trace(&path).unwrap();
        run_one(&rt, "parent");
        (path, trace, rt, directory)
    };
    let path = || parent.get_or_init(start_parent).0.clone();
    let output = with_variable(path, || run_one(&Handle::current(), "child"));
    assert_eq!(warnings(&output), [""; 0]);
    let (path, trace, _rt, _directory) = parent.into_inner().unwrap();
    trace.finish().unwrap();
    assert_eq!(Document::read(&path).slices("parent").len(), 1);
    assert_eq!(Document::read(&path.with_extension("2.json")).slices("child").len(), 1);
}

fn assert_one_warning(path: &str, cause: &str) {
    let body = || (0..100).for_each(|_| run_one(&Handle::current(), "g"));
    let [warning] = &warnings(&with_variable(|| path.into(), body))[..] else { panic!("not one") };
    assert!(["GMP_TRACE", path, cause].iter().all(|part| warning.contains(part)), "{warning}");
}

#[test]
fn a_full_disk_is_one_warning() {
    assert_one_warning("/dev/full", "No space left");
}

#[test]
fn an_unwritable_path_is_one_warning() {
    assert_one_warning("/dev/null/trace.json", "Not a directory");
}
