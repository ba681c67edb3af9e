//! The links and the programs of the Markdown pages.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn pages(folder: &str) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let text = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        text.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, text) in [".", "docs", "docs/internals"].into_iter().flat_map(pages) {
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = |page: String| anchors(&page).iter().any(|it| it == anchor);
            let is_found = target.exists()
                && (anchor.is_empty() || fs::read_to_string(target).is_ok_and(has_anchor));
            broken.extend((!is_found).then(|| format!("{}: {link}", path.display())));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_program_in_the_manual_is_run() {
    let runners =
        ["gmp-bench/src/lib.rs", "gmp-interop/src/lib.rs", "gmp-interop/src/bin/tutorial.rs"];
    let runners = runners.map(|path| fs::read_to_string(root().join(path)).unwrap()).concat();
    for (path, text) in pages("docs").iter().filter(|(_, text)| text.contains("```rust")) {
        let name = path.strip_prefix(root()).unwrap().to_str().unwrap();
        assert!(runners.contains(name), "no test includes {name}");
        assert!(!text.contains("```rust,"), "{name} keeps a program from running");
    }
}
