//! `instantiate!`: compiles a generic kernel for more arguments, in any crate.

use super::kernel::parameter_names;
use super::parameter::launch_lifetime;
use super::real::with_each_float;
use crate::collect::{self, Placement};
use crate::error::{Result, refuse};
use crate::lints::allow_for_host_side;
use crate::syntax::bare_type;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{ParseStream, Parser};

const USAGE: &str = "write `instantiate!(kernel::<..>)`, or to give it a name, `instantiate!(fn name = kernel::<..>)`";

pub fn instantiate(input: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream| std::iter::from_fn(|| (!input.is_empty()).then(|| instance(input))).collect();
    let (instances, core): (Vec<_>, _) = (parse.parse2(input)?, super::core_path());
    if instances.is_empty() {
        refuse!(Span::call_site(), "{USAGE}");
    }
    let chain = |(header, path): (TokenStream, syn::Path)| {
        let placement = if header.is_empty() { Placement::Block(&TokenStream::new()) } else { Placement::Module };
        collect::chain(&collect::normalize(quote!(type __Instance = #path;))?, "compile", &header, placement, &core)
    };
    let each_float = |(header, path): (TokenStream, syn::Path)| {
        let last = path.segments.len() - 1;
        let syn::PathArguments::AngleBracketed(written) = &path.segments[last].arguments else {
            return vec![(header, path)];
        };
        let with = |arguments| {
            let mut path = path.clone();
            path.segments[last].arguments = syn::PathArguments::AngleBracketed(arguments);
            (TokenStream::new(), path)
        };
        // A named instance is one function, and so takes one float.
        if header.is_empty() { with_each_float(written).into_iter().map(with).collect() } else { vec![(header, path)] }
    };
    instances.into_iter().flat_map(each_float).map(chain).collect()
}

/// One entry of the list: all that comes before the generics of its function, if it has one, and its path.
fn instance(input: ParseStream) -> syn::Result<(TokenStream, syn::Path)> {
    let (attributes, visibility) = (syn::Attribute::parse_outer(input)?, input.parse::<syn::Visibility>()?);
    let mut header = TokenStream::new();
    if let Some(keyword) = input.parse::<Option<syn::Token![fn]>>()? {
        let (name, _): (syn::Ident, syn::Token![=]) = (input.parse()?, input.parse()?);
        header = quote!(#(#attributes)* #visibility #keyword #name);
    } else if input.peek2(syn::Token![=]) || !attributes.is_empty() || !matches!(visibility, syn::Visibility::Inherited)
    {
        return Err(input.error(USAGE));
    }
    let path = input.parse()?;
    if !input.is_empty() && input.parse::<Option<syn::Token![;]>>()?.is_none() {
        input.parse::<syn::Token![,]>()?;
    }
    Ok((header, path))
}

/// A function that launches one instance. `header` is all that comes before its generics.
pub fn named_launcher(
    header: &TokenStream,
    marker: &syn::Type,
    signature: &syn::Signature,
    compiled: &TokenStream,
    core: &syn::Path,
) -> TokenStream {
    let (lifetime, arguments) = (launch_lifetime(), syn::Ident::new("__arguments", Span::mixed_site()));
    let (mut parameters, mut encoders) = (Vec::new(), Vec::new());
    for (i, (name, input)) in parameter_names(signature).iter().zip(&signature.inputs).enumerate() {
        let (name, side) = (
            syn::Ident::new_raw(&crate::syntax::name_of(name), Span::mixed_site()),
            quote!(<#marker as #core::__private::Signature<#lifetime, #i>>),
        );
        let is_view = matches!(input, syn::FnArg::Typed(parameter) if matches!(bare_type(&parameter.ty), syn::Type::Reference(_)));
        parameters.push(if is_view {
            quote!(#name: impl ::core::convert::Into<#side::Host>)
        } else {
            quote!(#name: #side::Host)
        });
        encoders.push(quote!(#side::encode(::core::convert::Into::into(#name), &mut #arguments);));
    }
    let allow = allow_for_host_side();
    quote! {
        #allow
        #header<#lifetime>(#(#parameters),*) -> #core::Launch<#lifetime> {
            let mut #arguments = #core::__private::Arguments::new();
            #(#encoders)*
            #core::__private::launch(#compiled, #arguments)
        }
    }
}
