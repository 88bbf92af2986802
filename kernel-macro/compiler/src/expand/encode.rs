//! Lets a buffer hold a `#[device]` struct or enum that is not `Pod`, by implementing `kernel_core::Encode` for it.
//!
//! The order of the fields and the variants here is that of [`Layout`](crate::lower::Layout).

use super::parameter::is_numbers;
use crate::lints::allow_everything;
use crate::syntax::{allows_unsized, mentions_word};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub fn for_struct(item: &syn::ItemStruct, core: &syn::Path) -> Option<TokenStream> {
    let mut reprs = item.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    // A field of a packed struct cannot be borrowed.
    if reprs.clone().any(|repr| mentions_word(repr, "packed")) {
        return None;
    }
    let Parts { layout, pattern, writes, reads } = Parts::new(&item.fields, core);
    let members = quote! {
        const __LAYOUT: __private::Layout = #layout;
        fn __write(&self, __bytes: &mut [::core::primitive::u8]) {
            let (Self #pattern, mut __fields) = (self, <__private::Fields as ::core::default::Default>::default());
            #writes
        }
        fn __read(__bytes: &[::core::primitive::u8]) -> ::core::option::Option<Self> {
            let mut __fields = <__private::Fields as ::core::default::Default>::default();
            ::core::option::Option::Some(Self #reads)
        }
    };
    let (name, (parameters, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    let is_not_pod = (reprs.next().is_none() && item.fields.len() > 1).then(|| {
        if !item.generics.params.is_empty() {
            return quote!(impl #parameters #core::checks::NeedsReprC for #name #arguments #bounds {});
        }
        let found = quote!(<#core::checks::PodProbe<#name>>::FOUND);
        let check = super::report::expect(quote!(NotPod), &super::at_span(found, name.span()), name.span(), core);
        quote!(const _: () = { use #core::checks::Absent as _; #check };)
    });
    implementation(name, &item.generics, &item.fields, &members, is_not_pod, core)
}

pub fn for_enum(item: &syn::ItemEnum, core: &syn::Path) -> Option<TokenStream> {
    let (mut layouts, mut write_arms, mut read_arms) = (Vec::new(), Vec::new(), Vec::new());
    for (tag, syn::Variant { ident, fields, .. }) in item.variants.iter().enumerate() {
        let Parts { layout, pattern, writes, reads } = Parts::new(fields, core);
        layouts.push(layout);
        write_arms.push(quote!(Self::#ident #pattern => { let mut __fields = __private::Fields::write_variant::<Self>(#tag, __bytes); #writes }));
        read_arms.push(quote!(#tag => Self::#ident #reads,));
    }
    let members = quote! {
        const __LAYOUT: __private::Layout = __private::Layout::of_variants(<Self as #core::Encode>::__VARIANTS);
        const __VARIANTS: &'static [__private::Layout] = &[#(#layouts),*];
        fn __write(&self, __bytes: &mut [::core::primitive::u8]) {
            match self { #(#write_arms)* _ => {} }
        }
        fn __read(__bytes: &[::core::primitive::u8]) -> ::core::option::Option<Self> {
            let (__tag, mut __fields) = __private::Fields::read_variant::<Self>(__bytes)?;
            ::core::option::Option::Some(match __tag { #(#read_arms)* _ => return ::core::option::Option::None })
        }
    };
    implementation(
        &item.ident,
        &item.generics,
        item.variants.iter().flat_map(|variant| &variant.fields),
        &members,
        None,
        core,
    )
}

/// The code for one list of fields.
struct Parts {
    layout: TokenStream,
    pattern: TokenStream,
    /// Statements that write what the pattern binds.
    writes: TokenStream,
    /// The braces of a literal that reads each field.
    reads: TokenStream,
}

impl Parts {
    fn new(fields: &syn::Fields, core: &syn::Path) -> Self {
        let (members, types): (Vec<_>, _) = (fields.members().collect(), fields.iter().map(|field| &field.ty));
        let names: Vec<_> = (0..fields.len()).map(|i| format_ident!("__field_{i}")).collect();
        Self {
            layout: quote!(__private::Layout::of_fields(&[#(<#types as #core::Encode>::__LAYOUT),*])),
            pattern: quote!({ #(#members: #names),* }),
            writes: quote!(#(__fields.write(#names, __bytes);)*),
            reads: quote!({ #(#members: __fields.read(__bytes)?),* }),
        }
    }
}

fn implementation<'a>(
    name: &syn::Ident,
    generics: &syn::Generics,
    fields: impl IntoIterator<Item = &'a syn::Field>,
    members: &TokenStream,
    beside: Option<TokenStream>,
    core: &syn::Path,
) -> Option<TokenStream> {
    if generics.lifetimes().next().is_some() || allows_unsized(generics) {
        return None;
    }
    // A bound that names a lifetime is no error if it is false, as it is for a field that only the host can have.
    let types = fields.into_iter().map(|field| &field.ty).filter(|ty| !is_numbers(ty));
    let (own_bounds, allow) = (generics.where_clause.iter().flat_map(|clause| &clause.predicates), allow_everything());
    let (parameters, arguments, _) = generics.split_for_impl();
    Some(quote! {
        #allow
        const _: () = {
            use #core::__private;
            impl #parameters #core::Encode for #name #arguments where #(#own_bounds,)* #(for<'any> (#types): #core::Encode,)* { #members }
            #beside
        };
    })
}
