//! Environment variables, as people type them and as files of settings leave them.

use crate::common::in_children;
use gmp_runtime::{Runtime, yield_now};
use std::fs;
use std::process::Command;

#[test]
fn an_empty_number_of_procs_is_unset_and_quotes_are_dropped() {
    let set = |case: &str, child: &mut Command| _ = child.env("GMP_MAXPROCS", &case[1..]);
    let print = |_: &str| println!("procs={}.", Runtime::new().unwrap().procs());
    let outputs = in_children(&["=", "= ", "=\"\"", "=\"37\"", "= 37\r"], set, print);
    for (child, is_set) in outputs.iter().zip([false, false, false, true, true]) {
        assert!(child.status.success(), "{child:?}");
        assert_eq!(String::from_utf8_lossy(&child.stdout).contains("procs=37."), is_set);
    }
}

#[test]
fn a_word_for_on_or_off_is_not_a_traces_name() {
    let cases = ["0", "off", "FALSE", " ", "1", "true", "\"named.json\"\r"];
    let directories = cases.map(|_| tempfile::tempdir().unwrap());
    let set = |case: &str, child: &mut Command| {
        let directory = &directories[cases.iter().position(|&it| it == case).unwrap()];
        child.env("GMP_TRACE", case).current_dir(directory);
    };
    in_children(&cases, set, |_| {
        drop((Runtime::new().unwrap(), directories.each_ref().map(fs::remove_dir)))
    });
    let files = directories.each_ref().map(|directory| {
        let names = fs::read_dir(directory).unwrap().map(|file| file.unwrap().file_name());
        String::from_iter(names.map(|name| name.into_string().unwrap()))
    });
    assert_eq!(files, ["", "", "", "", "gmp-trace.json", "gmp-trace.json", "named.json"]);
}

#[test]
fn a_trace_that_is_left_on_stops_at_its_limit_as_a_whole_document() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let set = |case: &str, child: &mut Command| {
        child.env("GMP_TRACE", file.path());
        if case == "a setting" {
            child.env("GMP_DEBUG", "tracesize=1");
        }
    };
    let churn = |case: &str| {
        fs::remove_file(file.path()).unwrap();
        if case != "a setting" {
            let limit = libc::rlimit { rlim_cur: 1_000_000, rlim_max: 1_000_000 };
            // SAFETY: `limit` outlives the call.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
        }
        let rt = Runtime::new().unwrap();
        let yields = async {
            for _ in 0..30_000 {
                yield_now().await;
            }
        };
        rt.spawn(yields).wait().unwrap();
    };
    for case in ["a setting", "a resource limit"] {
        let child = &in_children(&[case], set, churn)[0];
        let log = String::from_utf8_lossy(&child.stderr);
        assert!(child.status.success() && log.contains("limit of 1000000 bytes"), "{log}");
        let text = fs::read(file.path()).unwrap();
        let document: serde_json::Value = serde_json::from_slice(&text).unwrap();
        assert!(text.len() <= 1_000_000 && document["otherData"]["cut_short"] == true);
    }
}
