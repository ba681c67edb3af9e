//! What stands between an attribute's parentheses.

use proc_macro2::TokenStream;
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Error, Expr, ExprLit, Ident, Lit, Result, Token, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    Main,
    Test,
}

impl Attribute {
    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "#[gmp_runtime::main]",
            Self::Test => "#[gmp_runtime::test]",
        }
    }
}

/// The builder's methods that take one value.
const METHODS: [&str; 8] = [
    "procs",
    "max_threads",
    "preemption",
    "time_slice",
    "thread_keep_alive",
    "thread_name",
    "thread_stack_size",
    "stack_size",
];

#[derive(Default)]
pub struct Settings {
    /// Calls on the builder, each with its dot.
    pub calls: Vec<TokenStream>,
    pub seeds: Option<Expr>,
    given: Vec<Ident>,
}

impl Settings {
    pub fn parse(attribute: Attribute, tokens: TokenStream) -> Result<Self> {
        let mut settings = Self::default();
        syn::meta::parser(|setting| settings.add(attribute, &setting)).parse2(tokens)?;
        Ok(settings)
    }

    fn add(&mut self, attribute: Attribute, setting: &ParseNestedMeta<'_>) -> Result<()> {
        let name = setting.path.require_ident()?;
        if self.given.contains(name) {
            return Err(setting.error(format!("`{name}` is given twice")));
        }
        self.given.push(name.clone());
        let value = || match setting.input.peek(Token![=]) {
            true => setting.value(),
            false => Err(setting.error(format!("`{name}` needs a value: `{name} = ...`"))),
        };
        match &*name.to_string() {
            "seeds" if attribute == Attribute::Main => {
                return Err(setting.error("`seeds` is only for `#[gmp_runtime::test]`"));
            }
            "seeds" => self.seeds = Some(positive(name, value()?.parse()?)?),
            "procs" | "max_threads" => {
                let count = positive(name, value()?.parse()?)?;
                self.calls.push(quote!(.#name(#count)));
            }
            "queue" => {
                let backend: Type = value()?.parse()?;
                self.calls.push(quote!(.#name::<#backend>()));
            }
            "enable_tokio" => self.calls.push(quote!(.#name())),
            method if METHODS.contains(&method) => {
                let value: Expr = value()?.parse()?;
                self.calls.push(quote!(.#name(#value)));
            }
            _ => {
                let seeds = if attribute == Attribute::Test { "seeds, " } else { "" };
                return Err(setting.error(format!(
                    "unknown setting `{name}`; choose from: {seeds}{}, queue, enable_tokio",
                    METHODS.join(", ")
                )));
            }
        }
        Ok(())
    }
}

/// Only a literal can be checked here. The runtime checks the rest.
fn positive(name: &Ident, value: Expr) -> Result<Expr> {
    let is_wrong = match &value {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_digits() == "0",
        Expr::Lit(_) | Expr::Unary(_) | Expr::Range(_) => true,
        _ => false,
    };
    if is_wrong {
        return Err(Error::new_spanned(value, format!("`{name}` must be a whole number from 1")));
    }
    Ok(value)
}
