//! A copy of a function that compiles only if rustc reads it as we did.
//!
//! `rewrite` puts the checks into the body, and `members` writes those that concern methods and traits. This file finds
//! the copy a place where `Self` and the generics mean what they do in the original.

mod members;
mod rewrite;

pub use members::{trait_mark, with_trait_mark};

use crate::collect::Linked;
use crate::items::{ItemId, ItemKind, Program};
use crate::syntax::{bare_type, mentions_word};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;

pub fn cross_check(linked: &Linked, id: ItemId, core: &syn::Path) -> Option<TokenStream> {
    let (program, item) = (&linked.program, linked.program.item(id));
    let (block, checks) = rewrite::checked_body(linked, id, core)?;
    let mut signature = syn::Signature {
        ident: format_ident!("__cross_check_of_{}", item.name),
        generics: item.generics.clone(),
        constness: None,
        ..item.as_function()?.signature.clone()
    };
    crate::syntax::remove_parameter_attributes(&mut signature);
    let Some(parent_id) = item.parent else { return Some(quote!(#checks #signature #block)) };
    let parent = program.item(parent_id);
    let (generics, arguments, bounds) = parent.generics.split_for_impl();
    let copy = match &parent.kind {
        ItemKind::Impl { trait_path: None, self_ty } => quote!(impl #generics #self_ty #bounds { #signature #block }),
        ItemKind::Impl { .. } => in_trait_impl(program, parent_id, signature, &block)?,
        _ => {
            let name = syn::Ident::new_raw(&parent.name, parent.span);
            quote!(trait __CrossCheck #generics: #name #arguments #bounds { #signature #block })
        }
    };
    Some(quote!(#checks #copy))
}

/// A trait's `impl` takes no more methods, so the copy implements a subtrait. The subtrait cannot state a signature that
/// is valid only for this `Self`, so that goes on a closure.
fn in_trait_impl(
    program: &Program,
    impl_id: ItemId,
    signature: syn::Signature,
    block: &syn::Block,
) -> Option<TokenStream> {
    let header = program.item(impl_id);
    let ItemKind::Impl { trait_path: Some(trait_path), self_ty } = &header.kind else { return None };
    let syn::Signature { safety, ident, generics: own, inputs, output, .. } = &signature;
    let (mut supertrait, mut elided) = (trait_path.clone(), NameElidedLifetimes(false));
    elided.visit_path_mut(&mut supertrait);
    let own_bounds = &own.where_clause;
    let mut nested = FindsNestedSelf(false);
    nested.visit_path(trait_path);
    nested.visit_generics(own);
    nested.visit_generics(&header.generics);
    // What the subtrait could not state for every `Self`, or the closure not at all.
    let is_unfit = nested.0
        || program.item(program.implemented_trait(impl_id)?).has_bounds()
        || mentions_word(output, "impl")
        || (elided.0 && mentions_word(&quote!(#own #own_bounds), "Self"));
    if is_unfit {
        return None;
    }

    let (mut declared, mut defined, mut on_closure) = (Vec::new(), Vec::new(), Vec::new());
    for input in inputs {
        match input {
            syn::FnArg::Receiver(receiver) => {
                let borrow = matches!(receiver.kind, syn::ReceiverKind::Reference(..));
                declared.push(if borrow { quote!(#receiver) } else { quote!(self) });
                defined.push(input);
            }
            syn::FnArg::Typed(syn::PatType { ty, .. }) if mentions_word(ty, "impl") => {
                declared.push(quote!(_: #ty));
                defined.push(input);
            }
            syn::FnArg::Typed(_) => on_closure.push(input),
        }
    }
    let may_be_unsized = matches!(bare_type(self_ty), syn::Type::Slice(_))
        || mentions_word(self_ty, "str")
        || (header.allows_unsized() && !matches!(bare_type(self_ty), syn::Type::Reference(_)));
    let sized = (!may_be_unsized).then(|| quote!(+ ::core::marker::Sized));
    let binder = elided.0.then(|| quote!(for<'__elided>));
    let generics = with_implied_bounds(&header.generics);
    let (generics, arguments, bounds) = generics.split_for_impl();
    let import = crate::items::Segment::tokens(&crate::items::segments_of(trait_path));
    let output = if matches!(output, syn::ReturnType::Default) { quote!(-> ()) } else { quote!(#output) };
    Some(quote! {
        use #import as _;
        trait __CrossCheck #generics: #binder #supertrait #sized #bounds {
            #safety fn #ident #own(#(#declared),*) #own_bounds;
        }
        impl #generics __CrossCheck #arguments for #self_ty #bounds {
            #safety fn #ident #own(#(#defined),*) #own_bounds {
                loop {}
                let _ = |#(#on_closure),*| #output #block;
            }
        }
    })
}

/// An `impl` may take `T: 'a` for granted, where a trait must state it. Nothing uses the copy, so it states every such.
fn with_implied_bounds(generics: &syn::Generics) -> syn::Generics {
    let lifetimes: Vec<_> = generics.lifetimes().map(|parameter| &parameter.lifetime).collect();
    let mut bounded = generics.clone();
    for lifetime in &lifetimes {
        let predicates = &mut bounded.make_where_clause().predicates;
        generics
            .type_params()
            .for_each(|syn::TypeParam { ident, .. }| predicates.push(syn::parse_quote!(#ident: #lifetime)));
        predicates.push(syn::parse_quote!(Self: #lifetime));
        lifetimes.iter().for_each(|other| predicates.push(syn::parse_quote!(#other: #lifetime)));
    }
    bounded
}

/// Records whether `Self` is an argument of some type, whose bounds it may have to meet.
struct FindsNestedSelf(bool);

impl Visit<'_> for FindsNestedSelf {
    fn visit_type_path(&mut self, ty: &syn::TypePath) {
        self.0 |= ty.path.segments.iter().any(|segment| mentions_word(&segment.arguments, "Self"));
    }
}

/// Gives each elided lifetime the name `'__elided`, and records whether there was one.
struct NameElidedLifetimes(bool);

impl VisitMut for NameElidedLifetimes {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| syn::Lifetime::new("'_", Span::call_site()));
        syn::visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident == "_" {
            (*lifetime, self.0) = (syn::Lifetime::new("'__elided", Span::call_site()), true);
        }
    }
}
