//! The function that takes the place of the marked one, and calls it on a runtime.

use crate::settings::{Attribute, Settings};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{AttrStyle, Error, ItemFn, Result};

pub fn expand(attribute: Attribute, settings: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(function) = syn::parse2::<ItemFn>(item.clone()) else {
        let message = format!("`{}` goes on a function", attribute.name());
        let error = Error::new_spanned(&item, message).into_compile_error();
        return quote!(#error #item);
    };
    match check(attribute, &function).and_then(|()| Settings::parse(attribute, settings)) {
        Ok(settings) => wrap(attribute, &settings, function),
        Err(error) => {
            // Without some function of that name, further errors would bury this one.
            let (error, name) = (error.into_compile_error(), &function.sig.ident);
            quote!(#error #[allow(dead_code)] fn #name() {})
        }
    }
}

fn check(attribute: Attribute, function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    let refuse = |part: &dyn ToTokens, problem: &str| {
        Err(Error::new_spanned(part, format!("a function with `{}` {problem}", attribute.name())))
    };
    let is_test =
        |it: &&syn::Attribute| it.path().segments.last().is_some_and(|it| it.ident == "test");
    if !signature.inputs.is_empty() {
        refuse(&signature.inputs, "takes no arguments")
    } else if !signature.generics.params.is_empty() {
        refuse(&signature.generics, "cannot be generic")
    } else if signature.constness.is_some() || signature.unsafety.is_some() {
        refuse(signature, "cannot be `const` or `unsafe`")
    } else if let Some(other) = function.attrs.iter().find(is_test) {
        refuse(other, "needs no other test attribute")
    } else {
        Ok(())
    }
}

fn wrap(attribute: Attribute, settings: &Settings, function: ItemFn) -> TokenStream {
    let ItemFn { mut attrs, vis, sig, block } = function;
    // These include the `#![...]` of its body.
    attrs.iter_mut().for_each(|it| it.style = AttrStyle::Outer);
    let (name, output, calls) = (&sig.ident, &sig.output, &settings.calls);
    let builder = quote!(::gmp_runtime::Runtime::builder()#(#calls)*);
    let call = if sig.asyncness.is_some() { quote!(#name()) } else { quote!(async { #name() }) };
    if attribute == Attribute::Main {
        return quote! {
            #(#attrs)* #vis fn #name() #output {
                #sig #block
                ::gmp_runtime::__attributes::main(#builder, #call)
            }
        };
    }
    let seeds = match &settings.seeds {
        Some(seeds) => quote!(::core::option::Option::Some(#seeds)),
        None => quote!(::core::option::Option::None),
    };
    let is_ignored = attrs.iter().any(|it| it.path().is_ident("ignore"));
    quote! {
        #[::core::prelude::v1::test]
        #(#attrs)* #vis fn #name() {
            #sig #block
            ::gmp_runtime::__attributes::Test {
                builder: #builder,
                seeds: #seeds,
                is_ignored: #is_ignored,
                package: ::core::option_env!("CARGO_PKG_NAME"),
                path: ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)),
            }
            .run(|| #call)
        }
    }
}
