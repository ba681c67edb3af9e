//! Finding the orderings, fences, pins and checks of a source file, and turning them into switches.

use std::ops::Range;

use anyhow::{Result, bail};
use proc_macro2::{TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Token};

const ORDERINGS: [&str; 4] = ["Acquire", "Release", "AcqRel", "SeqCst"];

/// The change that deletes a fence or a pin.
const REMOVED: &str = "removed";

/// The change that takes a failed change of an M's status for a success.
const UNCHECKED: &str = "unchecked";

#[derive(Debug)]
pub struct Site {
    /// The function, the operation and its ordering, such as `Slot::take: swap AcqRel`. Unlike the
    /// line, it lasts through edits elsewhere.
    pub name: String,
    pub line: usize,
    /// The next weaker orderings, or [`REMOVED`], or [`UNCHECKED`].
    pub changes: &'static [&'static str],
    kind: Kind,
    bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Ordering,
    Fence,
    Pin,
    Check,
}

pub fn find(source: &str) -> Result<Vec<Site>> {
    let mut finder = Finder::default();
    finder.visit_file(&syn::parse_file(source)?);
    if let Some(line) = finder.opaque {
        bail!("line {line} has an ordering or fence in a macro whose body is not expressions");
    }
    Ok(finder.sites)
}

/// `source` with each of its `sites` behind a switch. They are numbered from `first`.
pub fn switched(source: &str, sites: &[Site], first: usize) -> String {
    let mut insertions = Vec::new();
    for (site, number) in sites.iter().zip(first..) {
        let keeps = format!("if ::gmp_core::mutant::keeps({number}) {{ ");
        let (before, after) = match site.kind {
            Kind::Ordering => (format!("::gmp_core::mutant::ordering({number}, "), ")"),
            Kind::Fence => (keeps, " }"),
            Kind::Check => (format!("(!::gmp_core::mutant::keeps({number}) | "), ")"),
            Kind::Pin => (
                format!("::std::convert::identity({keeps}"),
                " } else { unsafe { ::std::ptr::read(::crossbeam_epoch::unprotected()) } })",
            ),
        };
        insertions.extend([(site.bytes.start, before), (site.bytes.end, after.to_owned())]);
    }
    insertions.sort_by_key(|(at, _)| *at);
    let mut switched = source.to_owned();
    insertions.iter().rev().for_each(|(at, text)| switched.insert_str(*at, text));
    switched
}

#[derive(Default)]
struct Finder {
    sites: Vec<Site>,
    /// The type and the function that are being visited.
    scope: Vec<String>,
    /// The innermost call, and how many orderings it has been given so far.
    call: (String, usize),
    /// The line of a macro that hides a site.
    opaque: Option<usize>,
}

impl Finder {
    fn add(&mut self, what: &str, kind: Kind, changes: &'static [&'static str], at: &impl Spanned) {
        let plain = format!("{}: {what}", self.scope.join("::"));
        let mut names = [plain.clone()].into_iter().chain((2..).map(|n| format!("{plain} ({n})")));
        let name = names.find(|name| self.sites.iter().all(|site| site.name != *name));
        let (line, bytes) = (at.span().start().line, at.span().byte_range());
        self.sites.push(Site { name: name.expect("they never end"), line, changes, kind, bytes });
    }

    fn within(&mut self, name: String, attrs: &[syn::Attribute], visit: impl FnOnce(&mut Self)) {
        if !is_for_tests(attrs) {
            self.scope.push(name);
            visit(self);
            self.scope.pop();
        }
    }

    fn calling(&mut self, name: String, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.call, (name, 0));
        visit(self);
        self.call = outer;
    }
}

impl Visit<'_> for Finder {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.within(item.ident.to_string(), &item.attrs, |it| visit::visit_item_mod(it, item));
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        let name =
            if let syn::Type::Path(ty) = &*item.self_ty { last(&ty.path) } else { "_".into() };
        self.within(name, &item.attrs, |it| visit::visit_item_impl(it, item));
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.within(item.sig.ident.to_string(), &item.attrs, |it| it.visit_block(&item.block));
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.within(item.sig.ident.to_string(), &item.attrs, |it| it.visit_block(&item.block));
    }

    /// A pattern may name an ordering, but does not use one.
    fn visit_pat(&mut self, _: &syn::Pat) {}

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "try_change" {
            self.add("try_change", Kind::Check, &[UNCHECKED], call);
        }
        self.calling(call.method.to_string(), |it| visit::visit_expr_method_call(it, call));
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        let Expr::Path(function) = &*call.func else { return visit::visit_expr_call(self, call) };
        let name = last(&function.path);
        match &name[..] {
            // It orders a thread only against its own signal handlers, which loom does not have.
            "compiler_fence" => return,
            "fence" => self.add("fence", Kind::Fence, &[REMOVED], call),
            "pin" if call.args.is_empty() => self.add("pin", Kind::Pin, &[REMOVED], call),
            _ => {}
        }
        self.calling(name, |it| call.args.iter().for_each(|argument| it.visit_expr(argument)));
    }

    fn visit_expr_path(&mut self, expr: &syn::ExprPath) {
        let ordering = last(&expr.path);
        let is_strong = ORDERINGS.contains(&&ordering[..]);
        let parent = expr.path.segments.iter().rev().nth(1);
        if !(is_strong || ordering == "Relaxed") || parent.is_some_and(|it| it.ident != "Ordering")
        {
            return;
        }
        self.call.1 += 1;
        let (call, on_failure) = (&self.call.0[..], self.call.1 == 2);
        let weaker: &[&str] = match (call, &ordering[..]) {
            (_, "Relaxed") | ("fence", "Acquire" | "Release") => return,
            (_, "Acquire" | "Release") => &["Relaxed"],
            (_, "AcqRel") => &["Acquire", "Release"],
            ("store", _) => &["Release"],
            _ if call == "load" || on_failure => &["Acquire"],
            _ => &["AcqRel"],
        };
        let what = format!("{call}{} {ordering}", if on_failure { " failure" } else { "" });
        self.add(&what, Kind::Ordering, weaker, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            Ok(arguments) => arguments.iter().for_each(|argument| self.visit_expr(argument)),
            Err(_) if names_a_site(call.tokens.clone()) => {
                self.opaque = Some(call.span().start().line);
            }
            Err(_) => {}
        }
    }
}

fn last(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

fn is_for_tests(attrs: &[syn::Attribute]) -> bool {
    let lists = attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident("cfg")).any(|cfg| {
        let condition = cfg.tokens.to_string().replace(' ', "");
        condition == "test" || condition.starts_with("all(test,")
    })
}

fn names_a_site(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => names_a_site(group.stream()),
        TokenTree::Ident(name) => name == "fence" || ORDERINGS.iter().any(|it| name == it),
        _ => false,
    })
}
