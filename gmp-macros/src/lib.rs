//! The attributes that `gmp-runtime` exports with its `macros` feature. They are documented there.

#![forbid(unsafe_code)]

mod expand;
mod settings;

use proc_macro::TokenStream;
use settings::Attribute;

/// It comes from the crate `gmp-macros`.
#[proc_macro_attribute]
pub fn main(settings: TokenStream, function: TokenStream) -> TokenStream {
    expand::expand(Attribute::Main, settings.into(), function.into()).into()
}

/// It comes from the crate `gmp-macros`.
#[proc_macro_attribute]
pub fn test(settings: TokenStream, function: TokenStream) -> TokenStream {
    expand::expand(Attribute::Test, settings.into(), function.into()).into()
}
