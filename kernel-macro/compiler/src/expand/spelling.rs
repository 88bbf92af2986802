//! Writes an inferred type as Rust that means it anywhere, though a macro knows no path to a user's type.
//!
//! Each marked type is filed under a number, by an `impl` of `Finds`. As that is the only one for the number, rustc
//! infers the type from it.

use crate::collect::Linked;
use crate::items::{ItemId, Program, ScopeId};
use crate::lexing::lex;
use crate::types::Ty;
use proc_macro2::{Group, Literal, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The tokens of one of the library's `#[rust(..)]` paths.
pub fn library_path(path: &[&str], core: &syn::Path) -> TokenStream {
    lex(&library_path_text(path, core))
}

/// The text of one of the library's paths. Lexing text takes one call into rustc, where `quote!` takes one per token.
pub fn library_path_text(path: &[&str], core: &syn::Path) -> String {
    match path {
        ["core" | "std", ..] => format!("::{}", path.join("::")),
        ["crate", rest @ ..] | rest => format!("::{}::{}", core.segments[0].ident, rest.join("::")),
    }
}

/// `None` if it has a part that cannot be written. A closure becomes a function pointer, and [`Ty::Unknown`] becomes `_`.
pub fn spell(linked: &Linked, ty: &Ty, core: &syn::Path) -> Option<TokenStream> {
    let (program, part) = (&linked.program, |part: &Ty| spell(linked, part, core));
    Some(match ty {
        Ty::Tuple(parts) => {
            let parts = parts.iter().map(part).collect::<Option<Vec<_>>>()?;
            quote!((#(#parts,)*))
        }
        Ty::Array(parts) => {
            let (element, len) = (part(&parts[0])?, spell_constant(&parts[1], &Ty::USIZE)?);
            quote!([#element; #len])
        }
        Ty::Slice(element) => part(element).map(|element| quote!([#element]))?,
        Ty::Ref(pointee, true) => part(pointee).map(|pointee| quote!(&mut #pointee))?,
        Ty::Ref(pointee, false) => part(pointee).map(|pointee| quote!(&#pointee))?,
        Ty::Unknown => quote!(_),
        Ty::Function(signature) => {
            let (result, parameters) = signature.split_last()?;
            let parameters = parameters.iter().map(part).collect::<Option<Vec<_>>>()?;
            let result = with_static_references(part(result)?);
            quote!(fn(#(#parameters),*) -> #result)
        }
        _ if let Some(name) = ty.glam_name(program) => library_path(&["glam", &name], core),
        Ty::Adt(id, arguments) => {
            let arguments = spell_arguments(linked, *id, arguments, core)?;
            if program.in_library(*id) {
                let path = library_path(program.rust_path(*id)?, core);
                return Some(quote!(#path<#(#arguments),*>));
            }
            let (number, key) = (number(linked, *id, core)?, key(program, *id, arguments, core)?);
            quote!(<#number as #core::__private::Finds<_, #key>>::Type)
        }
        _ => {
            let name = format_ident!("{}", ty.primitive_name()?);
            quote!(::core::primitive::#name)
        }
    })
}

fn with_static_references(ty: TokenStream) -> TokenStream {
    let with_lifetime = |tree| match tree {
        TokenTree::Punct(mark) if mark.as_char() == '&' => quote!(&'static),
        TokenTree::Group(group) => {
            TokenTree::from(Group::new(group.delimiter(), with_static_references(group.stream()))).into()
        }
        other => other.into(),
    };
    ty.into_iter().flat_map(with_lifetime).collect()
}

fn spell_constant(value: &Ty, ty: &Ty) -> Option<TokenStream> {
    match *value {
        Ty::Const(value) if *ty == Ty::Char => char::from_u32(value as u32).map(|character| quote!(#character)),
        Ty::Const(value) if *ty == Ty::Bool => Some(if value == 0 { quote!(false) } else { quote!(true) }),
        Ty::Const(value) => Some(Literal::i128_unsuffixed(value)).map(|number| quote!({ #number })),
        Ty::Unknown => Some(quote!(_)),
        _ => None,
    }
}

/// The type of a const parameter.
fn type_of(program: &Program, owner: ItemId, parameter: &syn::ConstParam) -> Option<Ty> {
    crate::infer::written_type(program, owner, &[], &parameter.ty).ok()
}

/// The generic arguments of a struct, an enum or an alias.
pub fn spell_arguments(linked: &Linked, id: ItemId, arguments: &[Ty], core: &syn::Path) -> Option<Vec<TokenStream>> {
    let argument = |(parameter, argument): (&syn::GenericParam, &Ty)| match parameter {
        syn::GenericParam::Const(parameter) => spell_constant(argument, &type_of(&linked.program, id, parameter)?),
        _ => spell(linked, argument, core),
    };
    linked.program.item(id).parameters().zip(arguments).map(argument).collect()
}

/// Generic arguments for an item, lifetimes included, with `ty` for each type. They need not meet its bounds.
pub fn sample_arguments(program: &Program, id: ItemId, ty: &TokenStream) -> Vec<TokenStream> {
    let argument = |parameter: &syn::GenericParam| match parameter {
        syn::GenericParam::Lifetime(_) => quote!('static),
        syn::GenericParam::Type(_) => ty.clone(),
        syn::GenericParam::Const(parameter) if type_of(program, id, parameter) == Some(Ty::Bool) => quote!(true),
        syn::GenericParam::Const(parameter) if type_of(program, id, parameter) == Some(Ty::Char) => quote!('a'),
        syn::GenericParam::Const(_) => quote!(1),
    };
    program.item(id).generics.params.iter().map(argument).collect()
}

/// The `impl` of `Finds` that leads from a number to one of the unit's own types.
pub fn filing(linked: &Linked, id: ItemId, core: &syn::Path) -> Option<TokenStream> {
    let item = linked.program.item(id);
    item.as_adt()?;
    let raw = |name: &str| syn::Ident::new_raw(name, Span::call_site());
    let parameters = item.parameter_names.iter().map(|name| raw(name)).map(|name| quote!(#name)).collect();
    let (name, number, key) = (
        syn::Ident::new_raw(&item.name, item.span),
        number(linked, id, core)?,
        key(&linked.program, id, parameters, core)?,
    );
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let ty = quote!(#name #arguments);
    // In the `impl`, `Self` would be the number.
    let [generics, bounds] = [quote!(#generics), quote!(#bounds)].map(|tokens| with_self_as(tokens, &ty));
    Some(quote!(impl #generics #core::__private::Finds<#ty, #key> for #number #bounds { type Type = #ty; }))
}

fn with_self_as(tokens: TokenStream, ty: &TokenStream) -> TokenStream {
    let replace = |tree| match tree {
        TokenTree::Ident(word) if word == "Self" => ty.clone(),
        TokenTree::Group(group) => {
            TokenTree::from(Group::new(group.delimiter(), with_self_as(group.stream(), ty))).into()
        }
        other => other.into(),
    };
    tokens.into_iter().flat_map(replace).collect()
}

/// The type that stands for one of a unit's items.
pub fn number(linked: &Linked, id: ItemId, core: &syn::Path) -> Option<TokenStream> {
    let program = &linked.program;
    let scope = program.item(id).scope;
    let (unit, position) = (linked.unit_id(scope)?, program.position(id));
    Some(quote!(#core::__private::Filed<#unit, #position>))
}

/// A type's arguments as one type.
fn key(program: &Program, id: ItemId, arguments: Vec<TokenStream>, core: &syn::Path) -> Option<TokenStream> {
    let part = |(parameter, argument): (&syn::GenericParam, TokenStream)| match parameter {
        syn::GenericParam::Const(parameter) => {
            let holder = format_ident!("{}", type_of(program, id, parameter)?.primitive_name()?);
            Some(quote!(#core::__private::constants::#holder<#argument>))
        }
        _ => Some(quote!(*const #argument)),
    };
    let parts = program.item(id).parameters().zip(arguments).map(part).collect::<Option<Vec<_>>>()?;
    Some(quote!((#(#parts,)*)))
}

/// The type that stands for one visibility in a unit.
pub fn privacy(linked: &Linked, owner: ScopeId, visibility: &syn::Visibility, core: &syn::Path) -> Option<TokenStream> {
    let unit = linked.unit_id(linked.program.unit_of(owner))?;
    let mut hasher = DefaultHasher::new();
    if let syn::Visibility::Restricted(restricted) = visibility {
        restricted.path.segments.iter().for_each(|segment| segment.ident.hash(&mut hasher));
    }
    let number = hasher.finish();
    Some(quote!(#core::__private::Privacy<#unit, #number>))
}
