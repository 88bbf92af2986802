//! `instantiate!`: compiles a generic kernel for more arguments, in any crate.

use super::kernel::parameter_names;
use super::parameter::launch_lifetime;
use crate::collect::{self, Placement};
use crate::error::Result;
use crate::lints::allow_for_host_side;
use crate::syntax::bare_type;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{ParseStream, Parser};

pub fn instantiate(input: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream| {
        let (attributes, visibility) = (syn::Attribute::parse_outer(input)?, input.parse::<syn::Visibility>()?);
        let mut header = TokenStream::new();
        if let Some(keyword) = input.parse::<Option<syn::Token![fn]>>()? {
            let (name, _): (syn::Ident, syn::Token![=]) = (input.parse()?, input.parse()?);
            header = quote!(#(#attributes)* #visibility #keyword #name);
        } else if input.peek2(syn::Token![=])
            || !attributes.is_empty()
            || !matches!(visibility, syn::Visibility::Inherited)
        {
            return Err(input.error(
                "write `instantiate!(kernel::<..>)`, or to give it a name, `instantiate!(fn name = kernel::<..>)`",
            ));
        }
        let path: syn::Path = input.parse()?;
        input.parse::<Option<syn::Token![;]>>()?;
        Ok((header, path))
    };
    let (header, path) = parse.parse2(input)?;
    let placement = if header.is_empty() { Placement::Block(&TokenStream::new()) } else { Placement::Module };
    collect::chain(
        &collect::normalize(quote!(type __Instance = #path;))?,
        "compile",
        &header,
        placement,
        &super::core_path(),
    )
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
