//! The report of a run, as Markdown and as one self-contained HTML page.

mod answer;
mod bars;
mod canvas;
mod curves;
mod document;
mod headline;
mod html;
mod markdown;
pub mod readme;
mod sections;
mod tradeoffs;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::report::Report;
use document::Block;

/// The name, in `docs/`, of the published run and of the files drawn from it.
pub const PUBLISHED: &str = "results";

pub fn markdown(report: &Report) -> Result<String> {
    Ok(markdown::render(&sections::all(report)?))
}

pub fn html(report: &Report) -> Result<String> {
    Ok(html::render(&sections::all(report)?))
}

/// Writes both under the name of the saved run at `path`.
pub fn write_beside(report: &Report, path: &Path) -> Result<()> {
    write(&path.with_extension("md"), &markdown(report)?)?;
    write(&path.with_extension("html"), &html(report)?)
}

/// The manual's page and the README's chart, each with its extension.
pub fn published(report: &Report) -> Result<[(&'static str, String); 2]> {
    let mut blocks = sections::all(report)?;
    let origin = format!(
        "`cargo xtask bench-matrix --publish` draws this page from [the saved samples]({PUBLISHED}.json). \
         [The internals](internals/matrix.md) have the method, and the command that draws it with charts."
    );
    blocks.insert(1, Block::Markdown(origin));
    Ok([("md", markdown::render(&blocks)), ("svg", headline::side_by_side(report)?)])
}

/// `root` is that of the workspace.
pub fn publish(report: &Report, root: &Path) -> Result<()> {
    ensure!(report.pending.is_empty(), "the run was interrupted; finish it with --resume");
    let (files, path) = (published(report)?, root.join("docs").join(PUBLISHED));
    let readme = root.join("README.md");
    let text = fs::read_to_string(&readme).context("cannot read the README")?;
    write(&readme, &readme::with_figures(&text, report)?)?;
    report.save(&path.with_extension("json"))?;
    files.iter().try_for_each(|(extension, text)| write(&path.with_extension(extension), text))
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("Wrote {}", path.display());
    Ok(())
}
