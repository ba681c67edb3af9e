//! The program, as a user runs it.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Output};

use serde_json::Value;

const ONE_RUN: &str = "--workload fanout --backend lifo --procs 4";

fn sim(args: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sim"));
    command.current_dir(env!("CARGO_TARGET_TMPDIR")).args(args.split(' ')).output().unwrap()
}

fn printed(args: &str) -> String {
    let output = sim(args);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_table_and_the_json_agree_and_say_that_they_are_simulated() {
    let args = format!("{ONE_RUN} --cost wake=12345");
    let report: Value = serde_json::from_str(&printed(&format!("{args} --json"))).unwrap();
    assert_eq!(report["simulated"], true);
    assert_eq!(report["costs_ns"]["wake"], 12345);
    assert!(report["prices_ns"]["lifo"]["steal"].as_u64() > Some(0), "{report}");
    let [row] = &report["rows"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&row["backend"], &row["procs"]), (&"lifo".into(), &4.into()));
    assert!((3.5..4.0).contains(&row["speedup"].as_f64().unwrap()), "{row}");

    let table = printed(&args);
    let millis = format!(" {:.2} ", row["elapsed_ns"].as_f64().unwrap() / 1e6);
    assert!(table.contains("fanout (simulated)") && table.contains(&millis), "{table}");
}

#[test]
fn a_trace_has_a_track_for_each_proc_on_which_runs_do_not_overlap() {
    printed(&format!("{ONE_RUN} --trace fanout.json"));
    let text = fs::read(concat!(env!("CARGO_TARGET_TMPDIR"), "/fanout.json")).unwrap();
    let trace: Value = serde_json::from_slice(&text).unwrap();
    let (mut ends, mut runs) = (BTreeMap::new(), 0);
    for run in trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X") {
        let [start, time] = ["ts", "dur"].map(|key| run[key].as_f64().unwrap());
        let last_end = ends.insert(run["tid"].as_u64().unwrap(), start + time);
        assert!(last_end.is_none_or(|end| end <= start), "{run}");
        runs += 1;
    }
    assert!(ends.into_keys().eq(0..4) && runs > 2000);
}

#[test]
fn an_audit_can_be_replayed() {
    assert!(printed("--audit --seed 7 --backend chase-lev --procs 3").contains("invariants hold"));
}

#[test]
fn bad_input_is_explained() {
    for (args, explanation) in [
        ("--workload fanuot", "fork-join, fanout, pingpong, blocking"),
        ("--backend fifo", "fifo-ring, lifo, chase-lev, global-only"),
        ("--cost wkae=1", "line_move"),
        ("--cost wake", "NAME=NANOS"),
        ("--cost wake=99999999999", "must be 0 to"),
        ("--procs 0", "1..=256"),
        ("--procs 257", "1..=256"),
        ("--grain NaN", "--grain must be"),
        ("--trace many.json", "--trace needs one run"),
        (
            &format!("{ONE_RUN} --trace absent/run.json"),
            "cannot write the trace to absent/run.json",
        ),
    ] {
        let output = sim(args);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(explanation), "{args}: {said}");
    }
}
