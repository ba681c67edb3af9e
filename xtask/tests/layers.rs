//! Imports point only down.
//!
//! A root file declares its modules in groups, from the top layer to the bottom one, with blank lines
//! between the groups. A module may name only those in later groups. Unit tests may name anything.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::spanned::Spanned;

/// Each root file, and the path of its module within its crate.
const ROOTS: [(&str, &[&str]); 4] = [
    ("gmp-core/src/lib.rs", &[]),
    ("gmp-runtime/src/lib.rs", &[]),
    ("gmp-bench/src/lib.rs", &[]),
    ("gmp-bench/src/sim/mod.rs", &["sim"]),
];

#[test]
fn every_module_uses_only_the_layers_below_it() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    for (root, prefix) in ROOTS {
        let (checked, faults) = check(&workspace.join(root), prefix);
        assert!(faults.is_empty(), "{root} lists the layers.\n{}", faults.join("\n"));
        assert!(checked >= 20, "only {checked} imports were found under {root}");
    }
}

#[test]
fn each_way_to_name_a_higher_or_equal_layer_is_caught() {
    let directory = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = directory.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("lib.rs", "mod top;\n\nmod low;\nmod peer;\n\nmod base;\npub use top::{Exported, f};");
    for module in ["top.rs", "peer.rs", "base.rs", "low/mod.rs"] {
        write(module, "");
    }
    let faults_of = |source: &str| {
        write("low/inner.rs", source);
        check(&directory.path().join("lib.rs"), &[]).1.len()
    };
    for bad in [
        "use crate::top::Thing;",
        "use crate::{base, top::{self, Thing}};",
        "use crate::Exported;",
        "use super::super::peer;",
        "fn f() { crate::f() }",
        "macro_rules! m { () => { $crate::top::f() } }",
        "mod nested { use super::super::super::top; }",
    ] {
        assert_eq!(faults_of(bad), 1, "{bad}");
    }
    for good in [
        "use crate::{base::Thing, low::Other};",
        "use super::top;",
        "#[cfg(test)] mod tests { use crate::top; }",
    ] {
        assert_eq!(faults_of(good), 0, "{good}");
    }
}

/// Returns how many imports between modules there are, and a line for each that is not allowed.
fn check(root: &Path, prefix: &[&str]) -> (usize, Vec<String>) {
    let (layers, exports) = read_root(root);
    let (mut checked, mut faults) = (0, BTreeSet::new());
    for (module, layer) in &layers {
        for (file, path) in files_of(root.parent().unwrap(), vec![module.clone()]) {
            let path = prefix.iter().map(ToString::to_string).chain(path).collect::<Vec<_>>();
            let mut named = Vec::new();
            find_paths(fs::read_to_string(&file).unwrap().parse().unwrap(), &path, &mut named);
            for full in named.iter().filter(|full| full.iter().take(prefix.len()).eq(prefix)) {
                let Some(name) = full.get(prefix.len()) else { continue };
                let target = exports.get(name).unwrap_or(name);
                let Some(other) = layers.get(target).filter(|_| target != module) else { continue };
                checked += 1;
                if other <= layer {
                    faults
                        .insert(format!("{} uses `{name}`, which is not below it", file.display()));
                }
            }
        }
    }
    (checked, Vec::from_iter(faults))
}

/// The layer of each module, counted from the top, and the module of each name that is re-exported.
fn read_root(root: &Path) -> (BTreeMap<String, usize>, BTreeMap<String, String>) {
    let (mut layers, mut exports) = (BTreeMap::new(), BTreeMap::new());
    let (mut layer, mut last_line) = (0, 0);
    let mut items = syn::parse_file(&fs::read_to_string(root).unwrap()).unwrap().items;
    // In a root that is one `cfg_if!`, the modules are in the last branch.
    if let [syn::Item::Macro(only)] = &items[..]
        && let Some(TokenTree::Group(branch)) = only.mac.tokens.clone().into_iter().last()
    {
        items = syn::parse2::<syn::File>(branch.stream()).unwrap().items;
    }
    for item in items {
        match &item {
            syn::Item::Mod(module) if module.content.is_none() => {
                layer += usize::from(item.span().start().line > last_line + 1);
                last_line = item.span().end().line;
                layers.insert(module.ident.to_string(), layer);
            }
            syn::Item::Use(syn::ItemUse { tree: syn::UseTree::Path(path), .. }) => {
                exports.extend(
                    names_in(&path.tree).into_iter().map(|it| (it, path.ident.to_string())),
                );
            }
            _ => {}
        }
    }
    (layers, exports)
}

fn names_in(tree: &syn::UseTree) -> Vec<String> {
    match tree {
        syn::UseTree::Path(path) => names_in(&path.tree),
        syn::UseTree::Name(name) => vec![name.ident.to_string()],
        syn::UseTree::Rename(rename) => vec![rename.rename.to_string()],
        syn::UseTree::Group(group) => group.items.iter().flat_map(names_in).collect(),
        syn::UseTree::Glob(_) => panic!("a root file names what it re-exports"),
    }
}

/// The files of the module at `path` and of those inside it, each with its module's path.
fn files_of(parent: &Path, path: Vec<String>) -> Vec<(PathBuf, Vec<String>)> {
    let directory = parent.join(path.last().unwrap());
    if !directory.is_dir() {
        return vec![(directory.with_extension("rs"), path)];
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path()) {
        match entry.file_stem().unwrap().to_str().unwrap() {
            "tests" => {}
            "mod" => files.push((entry, path.clone())),
            name => files.extend(files_of(&directory, [&path[..], &[name.to_owned()]].concat())),
        }
    }
    files
}

/// Appends the full form of each path that starts with `crate` or `super`, in the module at `here`.
/// It reads tokens and not syntax, so that it sees inside macros.
fn find_paths(tokens: TokenStream, here: &[String], found: &mut Vec<Vec<String>>) {
    let tokens = Vec::from_iter(tokens);
    let mut rest = &tokens[..];
    loop {
        rest = match rest {
            [] => return,
            [
                TokenTree::Ident(word),
                TokenTree::Ident(name),
                TokenTree::Group(body),
                after @ ..,
            ] if word == "mod" => {
                if name != "tests" {
                    find_paths(body.stream(), &[here, &[name.to_string()]].concat(), found);
                }
                after
            }
            [TokenTree::Ident(word), ..] if word == "crate" || word == "super" => {
                read_path(rest, here.to_vec(), found)
            }
            [TokenTree::Group(group), after @ ..] => {
                find_paths(group.stream(), here, found);
                after
            }
            [_, after @ ..] => after,
        };
    }
}

/// Reads one path, which may end in braces, onto `path`. Returns the tokens after it.
fn read_path<'a>(
    mut rest: &'a [TokenTree],
    mut path: Vec<String>,
    found: &mut Vec<Vec<String>>,
) -> &'a [TokenTree] {
    loop {
        match rest.first() {
            Some(TokenTree::Ident(word)) if word == "crate" => path.clear(),
            Some(TokenTree::Ident(word)) if word == "super" => drop(path.pop()),
            Some(TokenTree::Ident(word)) => path.push(word.to_string()),
            Some(TokenTree::Group(list)) if list.delimiter() == Delimiter::Brace => {
                let items = Vec::from_iter(list.stream());
                for item in items.split(|token| token.to_string() == ",") {
                    read_path(item, path.clone(), found);
                }
                return &rest[1..];
            }
            _ => break,
        }
        match &rest[1..] {
            [TokenTree::Punct(a), TokenTree::Punct(b), after @ ..]
                if [a.as_char(), b.as_char()] == [':', ':'] =>
            {
                rest = after;
            }
            after => {
                rest = after;
                break;
            }
        }
    }
    found.push(path);
    rest
}
