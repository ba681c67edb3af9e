//! What each model claims, which is the first paragraph of its doc comment.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

/// By the names of the functions.
#[derive(Debug, Default)]
pub struct Properties(BTreeMap<String, Vec<String>>);

impl Properties {
    /// `source` must be laid out as rustfmt does it.
    pub fn read(&mut self, source: &str) {
        let mut comment = Vec::new();
        for line in source.lines().map(str::trim).filter(|line| !line.starts_with("#[")) {
            if let Some(text) = line.strip_prefix("///") {
                comment.push(text.trim());
                continue;
            }
            let paragraph: Vec<_> = comment.drain(..).take_while(|it| !it.is_empty()).collect();
            let name = line.strip_prefix("fn ").and_then(|it| it.split(['<', '(']).next());
            if let Some(name) = name.filter(|_| !paragraph.is_empty()) {
                self.0.entry(name.to_owned()).or_default().push(paragraph.join(" "));
            }
        }
    }

    pub fn of(&self, test: &str) -> Result<&str> {
        let function = test.rsplit("::").next().unwrap_or(test);
        match self.0.get(function).map(Vec::as_slice) {
            Some([property]) => Ok(property),
            Some(_) => {
                bail!("several functions are named `{function}`, so its property is unclear")
            }
            None => bail!("model `{function}` needs a doc comment that states its property"),
        }
    }
}
