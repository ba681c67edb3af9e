//! What the drop-in lacks of the real tokio's stable API, found by comparing rustdoc's JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use super::setup::{Setup, Tokio, drop_in, package};

const USER: &str =
    "[dependencies]\ntokio = { version = \"1\", features = [\"full\", \"test-util\"] }";

/// A program on stable Rust has no use for naming these.
const IGNORED_TRAITS: [&str; 4] = ["Drop", "Freeze", "StructuralPartialEq", "UnsafeUnpin"];

pub fn run(setup: &Setup) -> Result<()> {
    let real = Api::of(
        setup,
        &setup.project(&package("api", USER), Tokio::Real)?.sh,
        &["--package", "tokio"],
    )?;
    let sh = setup.sh.clone();
    sh.change_dir(drop_in());
    let ours = Api::of(setup, &sh, &["--features", "full,test-util"])?;
    ensure!(
        ours.items.contains_key("tokio::task::JoinHandle"),
        "rustdoc's JSON was not understood"
    );

    let mut missing = real.missing_from(&ours);
    missing.extend(missing_features(setup)?);
    ensure!(missing.is_empty(), "the drop-in lacks:\n{}", missing.join("\n"));

    // The rest is named by glob imports, which only the compiler follows.
    let project = setup.project(&package("api", USER), Tokio::DropIn)?;
    let mut imports = String::from("#![allow(warnings)]\n");
    real.items.keys().try_for_each(|path| writeln!(imports, "use {path} as _;"))?;
    project.sh.write_file("src/lib.rs", imports)?;
    cmd!(project.sh, "cargo check --quiet").run()?;
    eprintln!("The drop-in has all {} items of tokio {}.", real.items.len(), setup.version);
    Ok(())
}

/// An optional dependency is a feature too, unless it is only ever named with `dep:`.
fn missing_features(setup: &Setup) -> Result<Vec<String>> {
    let features = |directory: &std::path::Path| -> Result<Vec<String>> {
        let manifest = directory.join("Cargo.toml");
        let text = cmd!(
            setup.sh,
            "cargo metadata --no-deps --format-version 1 --manifest-path {manifest}"
        )
        .read()?;
        let metadata: Value = serde_json::from_str(&text)?;
        let tokio = list(&metadata["packages"]).find(|it| it["name"] == "tokio");
        Ok(tokio
            .and_then(|it| it["features"].as_object())
            .into_iter()
            .flatten()
            .map(|(name, _)| name.clone())
            .collect())
    };
    let (real, ours) = (features(&setup.source)?, features(&drop_in())?);
    ensure!(!real.is_empty(), "Cargo listed no features of tokio");
    Ok(real.iter().filter(|it| !ours.contains(it)).map(|it| format!("the feature {it}")).collect())
}

struct Api {
    index: Value,
    /// The items that the crate itself defines, by each public path.
    items: BTreeMap<String, Value>,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Api {
    fn of(setup: &Setup, sh: &Shell, choice: &[&str]) -> Result<Self> {
        let file = setup.target.join("doc/tokio.json");
        sh.remove_path(&file)?;
        let rustdoc = cmd!(
            sh,
            "cargo rustdoc --quiet --lib {choice...} -- -Z unstable-options --output-format json"
        );
        rustdoc.env("RUSTC_BOOTSTRAP", "tokio").run()?;
        let mut json: Value = serde_json::from_str(&sh.read_file(file)?)?;
        let mut api = Self { index: json["index"].take(), items: BTreeMap::new() };
        api.add("tokio".to_owned(), api.item(&json["root"]).clone());
        Ok(api)
    }

    fn item(&self, id: &Value) -> &Value {
        &self.index[id.to_string()]
    }

    fn add(&mut self, path: String, item: Value) {
        for id in list(&item["inner"]["module"]["items"]) {
            let child = self.item(id);
            let (name, child) = match &child["inner"]["use"] {
                Value::Null => (&child["name"], child),
                import => (&import["name"], self.item(&import["id"])),
            };
            if let Some(name) = name.as_str().filter(|_| child["crate_id"] == 0) {
                self.add(format!("{path}::{name}"), child.clone());
            }
        }
        self.items.insert(path, item);
    }

    /// A function itself, or the traits and public functions of a type, each with its signature.
    fn members(&self, item: &Value) -> BTreeMap<String, Value> {
        let mut members = BTreeMap::new();
        let mut functions = vec![item];
        let impls =
            ["struct", "enum"].into_iter().flat_map(|kind| list(&item["inner"][kind]["impls"]));
        for block in impls.map(|id| &self.item(id)["inner"]["impl"]) {
            match block["trait"]["path"].as_str().and_then(|path| path.rsplit("::").next()) {
                None => functions.extend(list(&block["items"]).map(|id| self.item(id))),
                Some(name) if IGNORED_TRAITS.contains(&name) => {}
                Some(_) if block["is_negative"] == true || !block["blanket_impl"].is_null() => {}
                Some(name) => _ = members.insert(format!("impl {name}"), Value::Null),
            }
        }
        for function in functions.iter().filter(|it| !it["inner"]["function"].is_null()) {
            let (name, function) = (&function["name"], &function["inner"]["function"]);
            let mut types = Vec::new();
            // A pattern's name and the place of a bound mean nothing to a caller.
            list(&function["sig"]["inputs"]).for_each(|input| type_names(&input[1], &mut types));
            type_names(&function["sig"]["output"], &mut types);
            // `Self` gives no name either.
            types.retain(|name| item["name"] != **name);
            let (header, generics) =
                (&function["header"], list(&function["generics"]["params"]).count());
            let outline = format!("fn {name} of {types:?}, with {generics} generics and {header}");
            members.insert(outline, function["sig"].clone());
        }
        members
    }

    fn missing_from(&self, ours: &Self) -> Vec<String> {
        let is_replaced = |path: &str| ours.items.contains_key(path);
        let replaced: BTreeSet<_> = self
            .items
            .iter()
            .filter(|(path, _)| is_replaced(path))
            .map(|(_, it)| it["id"].to_string())
            .collect();
        let mut missing = Vec::new();
        for (path, item) in &self.items {
            let own = ours.items.get(path).map(|own| ours.members(own));
            for (member, signature) in self.members(item) {
                match &own {
                    Some(own) if !own.contains_key(&member) => {
                        missing.push(format!("{path}: {member}"))
                    }
                    None if mentions(&signature, &replaced) => {
                        missing
                            .push(format!("{path}: {member}, which uses a type that is replaced"));
                    }
                    _ => {}
                }
            }
        }
        missing
    }
}

/// The last name of each type within `value`, and a mark for each mutable reference.
fn type_names(value: &Value, names: &mut Vec<String>) {
    let text = ["path", "primitive"].into_iter().find_map(|key| value[key].as_str());
    names.extend(text.and_then(|it| it.rsplit("::").next()).map(str::to_owned));
    names.extend((value["is_mutable"] == true).then(|| "&mut".to_owned()));
    children(value).for_each(|child| type_names(child, names));
}

fn mentions(value: &Value, ids: &BTreeSet<String>) -> bool {
    ids.contains(&value["resolved_path"]["id"].to_string())
        || children(value).any(|it| mentions(it, ids))
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    list(value).chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}
