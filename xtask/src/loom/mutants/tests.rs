use std::fs;

use anyhow::Result;

use super::findings::Mutant;
use super::reasons::{self, Reasons};
use super::{plan, scratch, sites, try_all};
use crate::loom::Options;
use crate::loom::setting::Setting;
use crate::loom::tests::{Folder, models};

fn mutants_of(source: &str) -> Vec<Mutant> {
    let sites = sites::find(source).unwrap();
    let each = sites.iter().enumerate().flat_map(|(number, site)| {
        site.changes.iter().map(move |change| Mutant::new("a.rs", site, number, change))
    });
    each.collect()
}

#[test]
fn each_ordering_is_weakened_by_one_step_and_each_fence_and_pin_removed() {
    let source = "
        use std::sync::atomic::Ordering::{Acquire, Release};
        impl<T> Word<T> {
            fn f() {
                a.compare_exchange(b.load(Relaxed), 1, AcqRel, Ordering::SeqCst);
                a.fetch_update(Relaxed, Acquire, |_| Acquire::new(Box::pin(Step::Release)));
                assert!(matches!(a.load(SeqCst), 1 | 2) && a.load(SeqCst));
                fence(SeqCst); fence(Release); compiler_fence(SeqCst);
                pin().flush();
            }
        }
        #[cfg(all(test, unix))]
        mod tests { fn g() { a.load(Acquire); } }";
    let names = mutants_of(source).into_iter().map(|mutant| mutant.name.replace("Word::f: ", ""));
    assert_eq!(
        names.collect::<Vec<_>>(),
        [
            "compare_exchange AcqRel to Acquire",
            "compare_exchange AcqRel to Release",
            "compare_exchange failure SeqCst to Acquire",
            "fetch_update failure Acquire to Relaxed",
            "load SeqCst to Acquire",
            "load SeqCst (2) to Acquire",
            "fence removed",
            "fence SeqCst to AcqRel",
            "fence (2) removed",
            "pin removed",
        ]
    );
}

#[test]
fn an_ordering_that_cannot_be_switched_is_an_error() {
    let error =
        sites::find("\nmacro_rules! get { ($a:expr) => { $a.load(Acquire) } }").unwrap_err();
    assert!(error.to_string().contains("line 2"), "{error}");
}

#[test]
fn switches_nest_and_leave_the_rest_alone() {
    let source = "/* é */ fn f() { fence(SeqCst); }";
    assert_eq!(
        sites::switched(source, &sites::find(source).unwrap(), 7)
            .replace("::gmp_core::mutant::", ""),
        "/* é */ fn f() { if keeps(7) { fence(ordering(8, SeqCst)) }; }"
    );
}

#[test]
fn the_copy_follows_the_workspace_which_gets_no_switch() {
    let workspace = tempfile::tempdir().unwrap();
    let (sources, source) = (workspace.path().join("gmp-core/src"), "fn f() { a.load(Acquire); }");
    let copy = workspace.path().join("target/copy");
    let prepare = || scratch::prepare(workspace.path(), &copy, &mut Reasons::default()).unwrap();
    fs::create_dir_all(&sources).unwrap();
    ["lib.rs", "old.rs"].iter().for_each(|name| fs::write(sources.join(name), source).unwrap());
    assert_eq!(Vec::from_iter(prepare().iter().map(|it| &it.switch)), ["0:Relaxed", "1:Relaxed"]);
    fs::remove_file(sources.join("old.rs")).unwrap();
    assert_eq!(prepare().len(), 1);
    assert!(!copy.join("gmp-core/src/old.rs").exists());
    assert!(fs::read_to_string(copy.join("gmp-core/src/lib.rs")).unwrap().contains("mod mutant"));
    assert_eq!(fs::read_to_string(sources.join("lib.rs")).unwrap(), source);
}

/// Tries the mutants at site 0, `load`, and site 1, `store`, with reasons for those `excused`.
fn trial(tests: &[&str], excused: &[&str]) -> (Folder, Result<()>) {
    let reasons = format!("[[survivors]]\nfile = 'a.rs'\nmutants = {excused:?}\nwhy = 'So.'");
    let (folder, options) = (Folder::new(), Options::default());
    let publisher = folder.publisher();
    let result = publisher.during(Setting::asked(&options), |report| {
        let mutants = mutants_of("fn f() { a.load(Acquire); a.store(1, Release); }");
        report.findings = plan(&options, mutants, Reasons::parse(&reasons)?)?;
        try_all(&options, &models(tests), &publisher, report)
    });
    (folder, result)
}

const LOAD: &str = "f: load Acquire to Relaxed";
const STORE: &str = "f: store Release to Relaxed";

#[test]
fn a_mutant_meets_only_the_models_that_reach_it() {
    let (folder, result) = trial(&["reaches_0", "reaches_0_and_catches", "reaches_1"], &[STORE]);
    result.unwrap();
    folder.assert_is("passed");
    let mutants = &folder.json("report")["mutants"];
    assert_eq!(mutants[0]["model"], "fake::reaches_0_and_catches");
    assert_eq!(mutants[1]["models_run"], 1);
    assert_eq!(mutants[1]["reason"], "So.");
}

#[test]
fn an_unexplained_survivor_or_a_stale_reason_fails() {
    for (excused, complaint) in [
        (&[][..], "UNEXPLAINED"),
        (&[LOAD, STORE], "STALE REASON: caught"),
        (&[STORE, "g: fence removed"], "STALE REASON: nothing is named a.rs: g: fence removed"),
    ] {
        let (folder, result) = trial(&["reaches_0_and_catches"], excused);
        assert!(result.unwrap_err().to_string().contains(reasons::PATH));
        folder.assert_is("failed");
        assert!(folder.markdown().contains(complaint), "{}", folder.markdown());
    }
}

#[test]
fn a_model_that_is_killed_or_fails_unmutated_catches_nothing() {
    for (test, status) in [("reaches_0_and_dies", "undecided"), ("fails", "not-run")] {
        let (folder, result) = trial(&[test], &[STORE]);
        result.unwrap_err();
        folder.assert_is("incomplete");
        assert_eq!(folder.json("report")["mutants"][0]["status"], status);
    }
}
