//! `cargo xtask bench-matrix`: every backend, workload and number of procs, beside the peers.

mod baseline;
mod build;
mod catalogue;
mod compare;
mod host;
mod interval;
mod page;
mod plan;
mod pool;
mod report;
mod runner;
mod sample;
mod simulation;
mod table;
#[cfg(test)]
mod tests;
mod verdict;
mod words;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, bail, ensure};
use xshell::Shell;

use baseline::Baseline;
pub use catalogue::Catalogue;
use host::Host;
use plan::{Filters, Plan, SIMULATION};
use report::{DEFAULT_LIMIT, Report, Resumed, Settings};
use runner::Sitting;

/// The options that fix how a run is made. A saved run has its own.
const SETTINGS: [&str; 8] =
    ["quick", "samples", "limit", "runs", "own", "backend", "peer", "procs"];

#[derive(clap::Args)]
pub struct Args {
    /// Take fewer and smaller samples
    #[arg(long)]
    quick: bool,

    #[command(flatten)]
    filters: Filters,

    /// Samples for each cell [default: as many as the comparisons need, within --limit]
    #[arg(long, value_name = "N")]
    samples: Option<NonZeroU32>,

    /// How long a cell may go on sampling while a comparison is undecided [default: 8, or none with --quick]
    #[arg(long, value_name = "SECONDS", conflicts_with = "samples")]
    limit: Option<u32>,

    /// Make this many runs, save each, and pool their samples
    #[arg(long, value_name = "N", requires = "out", conflicts_with = "build_only")]
    runs: Option<NonZeroU32>,

    /// Pool saved runs of one commit and machine, and measure nothing
    #[arg(long, value_name = "FILES", num_args = 2.., requires = "out", conflicts_with_all = SETTINGS)]
    #[arg(conflicts_with_all = ["workload", "timeout", "build_only", "resume", "show"])]
    pool: Vec<PathBuf>,

    /// How long a sample may take before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    timeout: NonZeroU32,

    /// Where to save the run; its Markdown and HTML go beside it [default: a new file in target/bench-matrix]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Fail if gmp is worse than in this saved run, beyond the noise
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Build the chosen sample programs and measure nothing
    #[arg(long)]
    build_only: bool,

    /// Finish a saved run, or measure again the rows that --workload names
    #[arg(long, value_name = "FILE", conflicts_with_all = SETTINGS)]
    resume: Option<PathBuf>,

    /// Print the tables of a saved run and measure nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = SETTINGS)]
    #[arg(conflicts_with_all = ["workload", "timeout", "build_only", "resume"])]
    show: Option<PathBuf>,

    /// Write a saved run, its page and its chart to docs/results.*, and its table to the README
    #[arg(long, value_name = "FILE", exclusive = true)]
    publish: Option<PathBuf>,
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    if let Some(path) = &args.publish {
        return page::publish(&Report::load(path)?, crate::workspace_root());
    }
    let baseline = args.baseline.as_deref().map(Baseline::load).transpose()?;
    if let Some(path) = args.out.as_ref().or(args.resume.as_ref()) {
        check_destination(path, args.baseline.as_deref())?;
    }
    let out = args.out.as_deref();
    let report = match (&args.show, args.runs.zip(out)) {
        (Some(path), _) => show(Report::load(path)?, out)?,
        _ if !args.pool.is_empty() => {
            let runs = args.pool.iter().map(|path| Report::load(path));
            args.pool.iter().try_for_each(|path| check_is_not(out, path, "one of the runs"))?;
            show(pool::pool(runs.collect::<Result<_>>()?)?, out)?
        }
        (None, Some((runs, out))) => {
            let paths = (1..=runs.get()).map(|number| out.with_extension(format!("{number}.json")));
            if let Some(saved) = paths.clone().find(|path| path.exists()) {
                bail!(
                    "{} exists: choose another --out, or use --resume and --pool",
                    saved.display()
                );
            }
            let runs = paths.map(|path| measure(sh, args, Some(&path), baseline.as_ref()));
            show(
                pool::pool(runs.filter_map(Result::transpose).collect::<Result<_>>()?)?,
                Some(out),
            )?
        }
        (None, None) => match measure(sh, args, out, baseline.as_ref())? {
            Some(report) => report,
            None => return Ok(()),
        },
    };
    baseline.map_or(Ok(()), |baseline| baseline.judge(&report))?;
    let failures = report.failures_of_gmp();
    let has_measured = args.show.is_none() && args.pool.is_empty();
    ensure!(!has_measured || failures == 0, "gmp crashed or hung in {failures} of the cells");
    Ok(())
}

fn check_destination(path: &Path, baseline: Option<&Path>) -> Result<()> {
    let shown = path.display();
    let is_json = path.extension().is_some_and(|extension| extension == "json");
    ensure!(is_json, "cannot save the run to {shown}: the name has to end in .json");
    baseline.map_or(Ok(()), |baseline| check_is_not(Some(path), baseline, "the baseline"))
}

fn check_is_not(out: Option<&Path>, input: &Path, what: &str) -> Result<()> {
    let [ours, theirs] = [out, Some(input)].map(|path| fs::canonicalize(path?).ok());
    let shown = input.display();
    ensure!(ours.is_none() || ours != theirs, "cannot save the run to {shown}: it is {what}");
    Ok(())
}

fn show(report: Report, out: Option<&Path>) -> Result<Report> {
    print!("{}", table::whole(&report));
    if let Some(out) = out {
        report.save(out)?;
        page::write_beside(&report, out)?;
    }
    Ok(report)
}

/// Gives `None` if it was only asked to build.
fn measure(
    sh: &Shell,
    args: &Args,
    out: Option<&Path>,
    baseline: Option<&Baseline>,
) -> Result<Option<Report>> {
    let mut catalogue = Catalogue::load()?;
    let host = Host::describe(sh, thread::available_parallelism().map_or(1, NonZeroUsize::get));
    let (mut report, filters) = match &args.resume {
        Some(path) => Report::load(path)?.resume(&host, &catalogue, &args.filters.workload)?,
        None => {
            let samples = args.samples.map(NonZeroU32::get);
            let limit = args.limit.or((!args.quick && samples.is_none()).then_some(DEFAULT_LIMIT));
            let settings = Settings { quick: args.quick, samples, limit, runs: args.runs };
            let report = Report::new(host.clone(), settings, &catalogue, args.filters.clone());
            (report, args.filters.clone())
        }
    };
    let own = filters.own.as_ref().map(|own| own.conforming_workspace(sh)).transpose()?;
    own.iter().try_for_each(|own| catalogue.add_backend(&own.backend, true))?;
    let ours = own.as_ref().map_or(sh, |own| &own.sh);
    let plan = Plan::new(&catalogue, &filters, if report.settings.quick { 1 } else { host.cpus })?;
    if let Some(baseline) = baseline {
        let rows: Vec<_> = plan.rows.iter().map(|planned| planned.row).collect();
        let caveats = baseline.caveats(&host, report.settings, &rows)?;
        caveats.iter().for_each(|caveat| eprintln!("baseline: {caveat}"));
    }
    let built = build::programs(sh, ours, &plan)?;
    if args.build_only {
        built.executables.values().for_each(|path| println!("{}", path.display()));
        built.notes.iter().for_each(|note| eprintln!("note: {note}"));
        return Ok(None);
    }

    let new_file = || built.directory.join(format!("{}.json", host.started_unix_seconds));
    let path = out.map(Path::to_owned).or(args.resume.clone()).unwrap_or_else(new_file);
    let sitting = Sitting {
        executables: &built.executables,
        timeout: Duration::from_secs(args.timeout.get().into()),
        path: &path,
        resumed: args.resume.is_some().then_some(Resumed { commit: host.commit, replaced: 0 }),
    };
    if args.resume.is_none() {
        report.pending = plan.names();
    }
    built.notes.into_iter().for_each(|note| report.note(note));
    report.save(&path)?;
    eprintln!("Saving to {}\n", path.display());
    println!("{}", table::heading(&report));
    sitting.run(&plan, &mut report)?;

    if let Some(mut simulation) = built.simulation {
        if !report.settings.quick
            && let Err(error) = simulation.check(sh)
        {
            report.note(format!("the simulator is not checked against the runtime: {error:#}"));
        }
        simulation.resumed = sitting.record(report.simulation.as_ref().map(|it| &it.resumed));
        report.simulation = Some(simulation);
        report.pending.retain(|name| name != SIMULATION);
        report.save(&path)?;
    }
    print!("{}", table::summary(&report));
    page::write_beside(&report, &path)?;
    Ok(Some(report))
}
