//! The catalogue and the filters.

use super::{CATALOGUE, assert_error, catalogue, names};
use crate::matrix::build::is_too_old;
use crate::matrix::catalogue::Catalogue;
use crate::matrix::plan::{Filters, Plan};

/// One line for each planned row, on a machine with 8 CPUs.
fn plan(workload: &str, backend: &str, peer: &str, procs: &[u16]) -> anyhow::Result<Vec<String>> {
    let [workload, backend, peer] = [workload, backend, peer].map(names);
    let catalogue = catalogue();
    let plan = Plan::new(
        &catalogue,
        &Filters { workload, backend, peer, procs: procs.to_vec(), own: None },
        8,
    )?;
    let lines = plan.rows.iter().map(|planned| {
        let procs: Vec<_> = planned.procs.iter().flatten().collect();
        let contenders: Vec<_> = planned.contenders.iter().map(|each| each.name()).collect();
        format!("{} {procs:?} {}", planned.row.name, contenders.join(" "))
    });
    Ok(lines.collect())
}

#[test]
fn the_projects_catalogue_is_consistent() {
    assert!(!Catalogue::load().unwrap().rows.is_empty());
}

#[test]
fn a_misspelt_name_in_the_catalogue_is_refused() {
    for (right, wrong, error) in [
        (r#"against = ["alone"]"#, r#"against = ["along"]"#, "row `hog:4`: unknown peer `along`"),
        (r#"backend = "stack""#, r#"backend = "stuck""#, "unknown backend `stuck`"),
        (r#"["time", "share"]"#, r#"["time", "shore"]"#, "unknown metric `shore`"),
        (r#"["time", "share"]"#, r#"["time"]"#, "`metrics` lacks `share`"),
        ("one_backend = false", r#"peers = ["along"]"#, "unknown peer `along`"),
        ("one_backend = false", r#"peers = ["lacks"]"#, "unknown peer `alone`"),
        ("targets = [{", "target = [{", "unknown field `target`"),
    ] {
        assert_error(Catalogue::parse(&CATALOGUE.replace(right, wrong)), error);
    }
}

#[test]
fn each_row_gets_the_contenders_and_procs_of_its_suite() {
    assert_eq!(
        plan("", "", "alone", &[]).unwrap(),
        ["hog:2 [1, 2, 8] ring stack alone", "hog:4 [1, 2, 8] ring stack alone", "push [] ring"]
    );
}

#[test]
fn a_peer_on_request_runs_only_the_rows_that_name_it() {
    let text = (CATALOGUE.replace(r#""theirs","#, r#""theirs", on_request = true,"#))
        .replace("one_backend = false", r#"peers = ["lacks", "alone"]"#);
    let catalogue = Catalogue::parse(&text).unwrap();
    let plan = Plan::new(&catalogue, &Filters::default(), 1).unwrap();
    let contenders = |row: usize| plan.rows[row].contenders.iter().map(|each| each.name());
    assert!(contenders(0).eq(["ring", "stack", "alone"]));
    assert!(contenders(1).eq(["ring", "stack", "lacks", "alone"]));
}

#[test]
fn a_row_for_one_backend_takes_the_others_only_when_they_are_named() {
    let catalogue =
        Catalogue::parse(&CATALOGUE.replace("one_backend = false", "one_backend = true")).unwrap();
    let backends = |backend| {
        let filters =
            Filters { backend: names(backend), peer: names("none"), ..Filters::default() };
        let plan = Plan::new(&catalogue, &filters, 1).unwrap();
        plan.rows[1].contenders.iter().map(|each| each.name()).collect::<Vec<_>>()
    };
    assert_eq!((backends(""), backends("stack")), (vec!["ring"], vec!["stack"]));
}

#[test]
fn a_workload_is_chosen_with_or_without_its_parameter() {
    assert_eq!(plan("hog:4", "stack", "none", &[4, 1, 4]).unwrap(), ["hog:4 [1, 4] stack"]);
    assert_eq!(plan("hog", "ring", "none", &[3]).unwrap(), ["hog:2 [3] ring", "hog:4 [3] ring"]);
}

#[test]
fn a_mistyped_filter_lists_the_valid_names() {
    assert_error(plan("ho", "", "", &[]), "workload `ho`; choose from: hog, hog:2, hog:4, push");
    assert_error(plan("", "alone", "", &[]), "backend `alone`; choose from: ring, stack");
    assert_error(plan("", "", "ring", &[]), "snoops, alone, none");
}

#[test]
fn filters_that_leave_nothing_are_an_error() {
    assert_error(plan("push", "stack", "", &[]), "none of the chosen backends");
}

#[test]
fn go_versions_compare_as_numbers() {
    for old in ["go1.9", "go1.23.12", "go1.23rc1"] {
        assert!(is_too_old(old), "{old}");
    }
    for recent in ["go1.24", "go1.100.1", "go2.0", "devel"] {
        assert!(!is_too_old(recent), "{recent}");
    }
}

#[test]
fn a_users_backend_joins_every_row_that_compares_backends() {
    let mut catalogue = Catalogue::load().unwrap();
    assert_error(catalogue.add_backend("st3-fifo", true), "a contender has that name");
    catalogue.add_backend("mine", true).unwrap();
    let plan = Plan::new(&catalogue, &Filters::default(), 1).unwrap();
    for planned in plan.rows.iter().filter(|it| !it.row.drop_in) {
        let is_run = planned.contenders.iter().any(|it| it.name() == "mine");
        let has = |metric: &str| planned.row.metrics.iter().any(|it| it.starts_with(metric));
        assert_eq!(is_run, !planned.row.one_backend, "{}", planned.row.name);
        assert!(is_run || !has("lateness") && !has("requests"), "{}", planned.row.name);
        assert!(has("cpu_time") || !has("lateness"), "{}", planned.row.name);
    }
}
