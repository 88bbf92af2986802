//! Lets a `#[device]` struct or enum be a kernel's parameter, and writes its host type where it needs one.

use super::parameter::{
    ATOMICS, HostSide, OneLifetime, host_side, innermost_element, launch_lifetime, mentions_atomics,
};
use crate::source::SourceFile;
use crate::syntax::{allows_unsized, mentions_word};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use std::sync::Arc;
use syn::visit_mut::VisitMut;

fn allow() -> TokenStream {
    crate::lints::allow(
        "private_bounds, private_interfaces, dead_code, unused_variables, unreachable_code",
        "clippy::all, clippy::pedantic, clippy::nursery",
    )
}

/// The hidden constant by which [`guards`](super::guards) tells a marked type from an unmarked one.
fn mark(name: &syn::Ident, generics: &syn::Generics) -> TokenStream {
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote!(#[allow(dead_code)] impl #parameters #name #arguments #bounds { #[doc(hidden)] pub const __IS_A_DEVICE_TYPE: () = (); })
}

/// The generics with `lifetime` as their only one, and with more bounds.
pub fn with_lifetime<'a>(
    generics: &syn::Generics,
    lifetime: &syn::Lifetime,
    bounds: impl IntoIterator<Item = &'a TokenStream>,
) -> syn::Generics {
    let mut generics = generics.clone();
    let others = generics.params.into_iter().filter(|parameter| !matches!(parameter, syn::GenericParam::Lifetime(_)));
    generics.params = [syn::parse_quote!(#lifetime)].into_iter().chain(others).collect();
    OneLifetime(lifetime).visit_generics_mut(&mut generics);
    generics
        .make_where_clause()
        .predicates
        .extend(bounds.into_iter().filter_map(|bound| syn::parse2::<syn::WherePredicate>(bound.clone()).ok()));
    generics
}

/// A pattern for the fields, and the code that encodes what it binds.
fn encode_fields(fields: &syn::Fields, sides: &[HostSide]) -> (TokenStream, TokenStream) {
    let (members, encoders) = (fields.members(), sides.iter().map(|side| &side.encode));
    let names: Vec<_> = (0..fields.len()).map(|i| format_ident!("__field_{i}")).collect();
    (quote!({ #(#members: #names,)* }), quote!(#(#encoders(#names, __arguments);)*))
}

fn sum_of_scalars<'a>(sides: impl IntoIterator<Item = &'a HostSide>) -> TokenStream {
    let counts = sides.into_iter().map(|side| &side.scalars);
    quote!(0 #(+ #counts)*)
}

fn parameter_impl(
    generics: &syn::Generics,
    ty: &TokenStream,
    host: &TokenStream,
    scalars: &TokenStream,
    body: &TokenStream,
    core: &syn::Path,
) -> TokenStream {
    let (lifetime, allow) = (generics.lifetimes().next().map(|parameter| &parameter.lifetime), allow());
    let (parameters, _, bounds) = generics.split_for_impl();
    quote! {
        #allow
        impl #parameters #core::Parameter<#lifetime> for #ty #bounds {
            type Host = #host;
            const SCALARS: usize = #scalars;
            fn encode(__host: Self::Host, __arguments: &mut #core::__private::Arguments<#lifetime>) { #body }
        }
    }
}

pub fn for_enum(item: &syn::ItemEnum, core: &syn::Path) -> TokenStream {
    let (name, lifetime, mark) = (&item.ident, launch_lifetime(), mark(&item.ident, &item.generics));
    if item.generics.lifetimes().next().is_some() {
        return mark;
    }
    let sides = item.variants.iter().map(|variant| {
        variant.fields.iter().map(|field| host_side(&field.ty, &item.generics, &lifetime, true, core)).collect()
    });
    let sides: Vec<Vec<_>> = sides.collect();
    let arms = item.variants.iter().zip(&sides).map(|(variant, sides)| {
        let ((pattern, encode), variant) = (encode_fields(&variant.fields, sides), &variant.ident);
        quote!(Self::#variant #pattern => { #encode })
    });
    // Summing the other variants' sizes in each arm would take quadratic time to compile.
    let (variants, tags) = (item.variants.iter().map(|variant| &variant.ident), 0..item.variants.len());
    let sizes = sides.iter().map(sum_of_scalars);
    let encode = quote! {
        let __sizes: &[usize] = &[#(#sizes),*];
        let __tag: usize = match __host { #(Self::#variants { .. } => #tags,)* };
        __arguments.scalar(__tag as u64);
        __arguments.skip(::core::iter::Iterator::sum(__sizes[..__tag].iter()));
        match __host { #(#arms)* }
        __arguments.skip(::core::iter::Iterator::sum(__sizes[__tag + 1..].iter()));
    };
    let (generics, (_, arguments, _)) = (
        with_lifetime(&item.generics, &lifetime, sides.iter().flatten().map(|side| &side.bound)),
        item.generics.split_for_impl(),
    );
    let scalars = sum_of_scalars(sides.iter().flatten());
    let implementation =
        parameter_impl(&generics, &quote!(#name #arguments), &quote!(Self), &quote!(1 + #scalars), &encode, core);
    quote!(#mark #implementation)
}

pub fn for_struct(item: &syn::ItemStruct, core: &syn::Path) -> TokenStream {
    let (name, mark) = (&item.ident, mark(&item.ident, &item.generics));
    let own_lifetime = item.generics.lifetimes().next().map(|parameter| parameter.lifetime.clone());
    let lifetime = own_lifetime.clone().unwrap_or_else(launch_lifetime);
    let holds_static_reference =
        own_lifetime.is_none() && item.fields.iter().any(|field| matches!(field.ty, syn::Type::Reference(_)));
    if holds_static_reference || allows_unsized(&item.generics) {
        return mark;
    }
    let may_be_atomic = with_stored_parameters(item);
    let sides: Vec<_> =
        item.fields.iter().map(|field| host_side(&field.ty, &may_be_atomic, &lifetime, true, core)).collect();
    let mut generics = with_lifetime(&item.generics, &lifetime, sides.iter().map(|side| &side.bound));
    let ((pattern, encode), scalars) = (encode_fields(&item.fields, &sides), sum_of_scalars(&sides));
    if own_lifetime.is_none() {
        let (_, arguments, _) = item.generics.split_for_impl();
        let implementation = parameter_impl(
            &generics,
            &quote!(#name #arguments),
            &quote!(Self),
            &scalars,
            &quote!(let Self #pattern = __host; #encode),
            core,
        );
        let atomic_host_type = atomic_host_type(item, core);
        return quote!(#mark #implementation #atomic_host_type);
    }
    let host_name = format_ident!("{name}Host");
    let doc =
        format!("What the host passes for a [`{name}`]: the same fields, with a view of a buffer for each reference.");
    let definition = definition(item, &host_name, &generics, sides.iter().map(|side| side.ty.clone()), &doc);
    let (_, arguments, _) = generics.split_for_impl();
    let host = quote!(#host_name #arguments);
    // The kernel's signature may leave the struct's lifetimes out, so they must be free to differ from the launch's.
    let mut free = item.generics.clone();
    for (i, parameter) in free.lifetimes_mut().enumerate() {
        *parameter = syn::LifetimeParam::new(syn::Lifetime::new(&format!("'free_{i}"), name.span()));
        generics.params.insert(1, syn::GenericParam::Lifetime(parameter.clone()));
    }
    let (_, arguments, _) = free.split_for_impl();
    let implementation = parameter_impl(
        &generics,
        &quote!(#name #arguments),
        &host,
        &scalars,
        &quote!(let #host_name #pattern = __host; #encode),
        core,
    );
    quote!(#mark #definition #implementation)
}

/// The struct's generics, with the bound `Stored` on its one type parameter if its file seems to give that an atomic.
///
/// The host type could allow for atomics in every struct, but rustc would then infer less of its arguments.
fn with_stored_parameters(item: &syn::ItemStruct) -> syn::Generics {
    let (mut generics, opening) = (item.generics.clone(), format!("{}<", item.ident));
    let gives_atomic = |source: Arc<SourceFile>| {
        let mut lists = source.text.split(&opening).skip(1).filter_map(|rest| rest.split('>').next());
        lists.any(|arguments| arguments.split([' ', ',', ':']).any(|word| ATOMICS.contains(&word)))
    };
    if generics.lifetimes().next().is_some()
        && generics.type_params().count() == 1
        && SourceFile::of(item.ident.span()).is_some_and(gives_atomic)
    {
        generics.type_params_mut().for_each(|parameter| parameter.bounds.push(syn::parse_quote!(Stored)));
    }
    generics
}

/// Whether all of a struct's fields are made of numbers and atomics of one size, so that no arguments give it padding.
fn has_cells_of_one_size(item: &syn::ItemStruct) -> bool {
    let has = |bits: &str, field: &syn::Field| {
        let name = innermost_element(&field.ty).to_token_stream().to_string();
        ["u", "i", "f", "AtomicU", "AtomicI", "AtomicF"].contains(&name.strip_suffix(bits).unwrap_or_default())
    };
    ["32", "64"].iter().any(|bits| item.fields.iter().all(|field| has(bits, field)))
}

/// A struct with the same fields as `item` but for their types.
fn definition(
    item: &syn::ItemStruct,
    name: &syn::Ident,
    generics: &syn::Generics,
    tys: impl Iterator<Item = TokenStream>,
    doc: &str,
) -> TokenStream {
    let mut fields = item.fields.clone();
    for (field, ty) in fields.iter_mut().zip(tys) {
        field.attrs.retain(|attribute| attribute.path().is_ident("doc"));
        field.ty = syn::Type::Verbatim(ty);
    }
    let (definition, allow) = (
        syn::ItemStruct { attrs: Vec::new(), ident: name.clone(), generics: generics.clone(), fields, ..item.clone() },
        allow(),
    );
    quote!(#[doc = #doc] #allow #definition)
}

/// A `#[repr(C)]` struct with atomics in it is not `Pod`, so the host holds a host type that has plain numbers for them.
fn atomic_host_type(item: &syn::ItemStruct, core: &syn::Path) -> Option<TokenStream> {
    let is_ordered =
        item.attrs.iter().any(|attribute| attribute.path().is_ident("repr") && mentions_word(attribute, "C"));
    let is_generic = !item.generics.params.is_empty();
    if !is_ordered
        || (is_generic && !has_cells_of_one_size(item))
        || !item.fields.iter().any(|field| mentions_atomics(&field.ty))
    {
        return None;
    }
    let (name, host_name) = (&item.ident, format_ident!("{}Host", item.ident));
    let tys = item.fields.iter().map(|syn::Field { ty, .. }| {
        if mentions_atomics(ty) { quote!(<#ty as #core::Stored>::Element) } else { quote!(#ty) }
    });
    let tys: Vec<_> = tys.collect();
    let doc = format!(
        "The element of a buffer that kernels see as [`{name}`]: the same fields, with a number for each atomic."
    );
    let definition = definition(item, &host_name, &item.generics, tys.iter().cloned(), &doc);
    let padded = format!("`{name}` has padding, so it cannot be in a buffer: reorder its fields or add some");
    let is_unpadded = (!is_generic).then(|| {
        let holds = quote!((::core::mem::size_of::<#host_name>() == 0 #(+ size_of_pod::<#tys>())*));
        let assertion = super::assertion(&holds, &padded, name.span());
        quote! {
            const _: () = {
                const fn size_of_pod<T: #core::bytemuck::Pod>() -> usize { ::core::mem::size_of::<T>() }
                #assertion
            };
        }
    });
    let (lifetime, (parameters, arguments, bounds)) = (launch_lifetime(), item.generics.split_for_impl());
    let with_lifetime = with_lifetime(&item.generics, &lifetime, []);
    let ((launch_parameters, ..), list) =
        (with_lifetime.split_for_impl(), quote!(#core::__private::Arguments<#lifetime>));
    Some(quote! {
        #[repr(C)]
        #[derive(Clone, Copy)]
        #definition
        #is_unpadded
        // SAFETY: every field is `Pod` and there is no padding, as the constant above or the fields' types have shown.
        #[allow(clippy::undocumented_unsafe_blocks)]
        unsafe impl #parameters #core::bytemuck::Zeroable for #host_name #arguments #bounds {}
        #[allow(clippy::undocumented_unsafe_blocks)]
        unsafe impl #parameters #core::bytemuck::Pod for #host_name #arguments #bounds {}
        impl #launch_parameters #core::checks::Element<#lifetime> for #name #arguments #bounds {
            type View = #core::ViewMut<#lifetime, #host_name #arguments>;
            type ViewMut = Self::View;
            fn read(view: Self::View, arguments: &mut #list) { arguments.write(view); }
            fn write(view: Self::View, arguments: &mut #list) { arguments.write(view); }
        }
    })
}
