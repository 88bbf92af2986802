//! Finds a place for the copy of a member of a trait's `impl`, which takes no more members itself.

use crate::error::{Error, Result, refuse};
use crate::items::{Item, ItemId, ItemKind, Program, Segment, segments_of};
use crate::syntax::{bare_type, mentions_word, name_of};
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;

/// The copy of the member `id`, with this signature and this body.
pub fn copy(program: &Program, id: ItemId, signature: syn::Signature, block: &syn::Block) -> Result<TokenStream> {
    let member = program.item(id);
    let impl_id = member.parent.ok_or_else(|| Error::internal(member.span, "a member has no parent"))?;
    let header = program.item(impl_id);
    let ItemKind::Impl { trait_path: Some(trait_path), self_ty } = &header.kind else {
        return Err(Error::internal(member.span, "expected the `impl` of a trait"));
    };
    let copy = match in_subtrait(program, impl_id, &signature, block) {
        Some(copy) => copy,
        None => in_unrelated_trait(program, &member, impl_id, trait_path, self_ty, signature, block)?,
    };
    let import = Segment::tokens(&segments_of(trait_path));
    Ok(quote!(use #import as _; #copy))
}

/// The copy implements a subtrait, where `Self::Name` means what it does in the original. The subtrait cannot state a
/// signature that is valid only for this `Self`, so that goes on a closure. `None` if it cannot state the bounds either.
fn in_subtrait(
    program: &Program,
    impl_id: ItemId,
    signature: &syn::Signature,
    block: &syn::Block,
) -> Option<TokenStream> {
    let header = program.item(impl_id);
    let ItemKind::Impl { trait_path: Some(trait_path), self_ty } = &header.kind else { return None };
    let syn::Signature { safety, ident, generics: own, inputs, output, .. } = signature;
    let (mut supertrait, mut elided) = (trait_path.clone(), NameElidedLifetimes { name: "'__elided", is_used: false });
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
        || (elided.is_used && mentions_word(&quote!(#own #own_bounds), "Self"));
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
    let binder = elided.is_used.then(|| quote!(for<'__elided>));
    let generics = with_implied_bounds(&header.generics);
    let (generics, arguments, bounds) = generics.split_for_impl();
    let output = if matches!(output, syn::ReturnType::Default) { quote!(-> ()) } else { quote!(#output) };
    Some(quote! {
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

/// Gives each elided lifetime a name, and records whether there was one.
struct NameElidedLifetimes {
    name: &'static str,
    is_used: bool,
}

impl VisitMut for NameElidedLifetimes {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| syn::Lifetime::new("'_", Span::call_site()));
        syn::visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident == "_" {
            (*lifetime, self.is_used) = (syn::Lifetime::new(self.name, Span::call_site()), true);
        }
    }
}

/// The copy implements a trait that states nothing, with every generic parameter and bound on the `impl`. There
/// `Self::Name` finds no associated type, so each is written in full.
fn in_unrelated_trait(
    program: &Program,
    member: &Item,
    impl_id: ItemId,
    trait_path: &syn::Path,
    self_ty: &syn::Type,
    mut signature: syn::Signature,
    block: &syn::Block,
) -> Result<TokenStream> {
    let (mut generics, mut anonymous) = (program.item(impl_id).generics.clone(), NameAnonymousParameters(Vec::new()));
    signature.inputs.iter_mut().for_each(|input| anonymous.visit_fn_arg_mut(input));
    let own = std::mem::take(&mut signature.generics);
    generics.params.extend(own.params.into_iter().chain(anonymous.0));
    let predicates = own.where_clause.into_iter().flat_map(|clause| clause.predicates);
    generics.make_where_clause().predicates.extend(predicates);
    // Nothing uses the copy, so it may ask that all outlive all, which makes every signature well formed.
    let (mut declared, mut outlives) = (Vec::new(), vec![quote!(Self)]);
    declared.extend(generics.lifetimes().map(|syn::LifetimeParam { lifetime, .. }| quote!(#lifetime)));
    outlives.extend(declared.clone());
    for parameter in &generics.params {
        match parameter {
            syn::GenericParam::Type(syn::TypeParam { ident, .. }) => {
                declared.push(quote!(#ident: ?::core::marker::Sized));
                outlives.push(quote!(#ident));
            }
            syn::GenericParam::Const(syn::ConstParam { ident, ty, .. }) => declared.push(quote!(const #ident: #ty)),
            syn::GenericParam::Lifetime(_) => {}
        }
    }
    let outlives = outlives.iter().map(|subject| -> syn::WherePredicate { syn::parse_quote!(#subject: 'static) });
    generics.make_where_clause().predicates.extend(outlives);

    let (mut stated, mut defined, mut variables) = (quote!(_: &()), quote!(_: &()), Vec::new());
    for input in &signature.inputs {
        match input {
            syn::FnArg::Receiver(receiver) if matches!(receiver.kind, syn::ReceiverKind::Reference(..)) => {
                (stated, defined) = (quote!(#receiver), quote!(#receiver));
            }
            // The other parameter gives an elided lifetime in the result something to stand for.
            syn::FnArg::Receiver(receiver) => (stated, defined) = (quote!(self, _: &()), quote!(#receiver, _: &())),
            syn::FnArg::Typed(parameter) => variables.push(parameter),
        }
    }
    let mut trait_path = trait_path.clone();
    NameElidedLifetimes { name: "'static", is_used: false }.visit_path_mut(&mut trait_path);
    let (syn::Signature { safety, ident, output, .. }, (generics, arguments, bounds)) =
        (&signature, generics.split_for_impl());
    let definition = quote! {
        impl #generics __CrossCheck #arguments for #self_ty #bounds {
            #safety fn #ident(#defined) #output { loop {} #(let #variables = loop {};)* #block }
        }
    };
    let definition = qualify_associated_types(program, impl_id, &quote!(#trait_path), definition);
    let definition = match definition {
        Ok(definition) => definition,
        Err(name) => refuse!(
            name.span(),
            "rustc cannot confirm what `{}` calls while it names a supertrait's type by `Self::{name}`: write `<Self as Trait>::{name}`",
            member.name
        ),
    };
    Ok(quote! {
        trait __CrossCheck<#(#declared),*> { #safety fn #ident(#stated) -> impl ::core::marker::Sized; }
        #definition
    })
}

/// Turns `Self::Name` into `<Self as Trait>::Name` for the associated types of an `impl`. An error is a supertrait's.
fn qualify_associated_types(
    program: &Program,
    impl_id: ItemId,
    trait_path: &TokenStream,
    tokens: TokenStream,
) -> Result<TokenStream, syn::Ident> {
    let (trees, mut output): (Vec<_>, _) = (tokens.into_iter().collect(), TokenStream::new());
    for (i, tree) in trees.iter().enumerate() {
        match &trees[i..] {
            [TokenTree::Ident(word), TokenTree::Punct(colon), _, TokenTree::Ident(name), ..]
                if word == "Self" && colon.as_char() == ':' =>
            {
                let owner =
                    program.implemented_trait(impl_id).and_then(|id| declaring_trait(program, id, &name_of(name), 0));
                output.extend(match owner {
                    None => quote!(#word),
                    Some(_) if owner == program.implemented_trait(impl_id) => quote!(<#word as #trait_path>),
                    Some(id) if let (Some(path), false) = (program.rust_path(id), program.item(id).is_generic()) => {
                        let path = crate::expand::spelling::library_path(path, &crate::expand::core_path());
                        quote!(<#word as #path>)
                    }
                    Some(id)
                        if program.item(id).scope == program.item(impl_id).scope && !program.item(id).is_generic() =>
                    {
                        let path = syn::Ident::new_raw(&program.name(id), name.span());
                        quote!(<#word as #path>)
                    }
                    Some(_) => return Err(name.clone()),
                });
            }
            [TokenTree::Group(group), ..] if mentions_word(group, "Self") => {
                let inside = qualify_associated_types(program, impl_id, trait_path, group.stream())?;
                let mut copy = Group::new(group.delimiter(), inside);
                copy.set_span(group.span());
                output.extend([TokenTree::from(copy)]);
            }
            _ => output.extend([tree.clone()]),
        }
    }
    Ok(output)
}

/// The trait, or the supertrait, that has an associated type of this name.
fn declaring_trait(program: &Program, id: ItemId, name: &str, depth: usize) -> Option<ItemId> {
    // rustc rejects a cycle of supertraits, but only after we have run.
    const MAX_DEPTH: usize = 16;
    if program.member(id, name).is_some_and(|member| !program.item(member).is_value()) {
        return Some(id);
    }
    let item = program.item(id);
    let ItemKind::Trait { supertraits } = &item.kind else { return None };
    crate::infer::trait_paths(supertraits)
        .filter_map(|path| program.resolve_trait(item.scope, path).filter(|_| depth < MAX_DEPTH))
        .find_map(|supertrait| declaring_trait(program, supertrait, name, depth + 1))
}

/// Replaces each `impl Trait` with a new type parameter, and lists those.
struct NameAnonymousParameters(Vec<syn::GenericParam>);

impl VisitMut for NameAnonymousParameters {
    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        syn::visit_mut::visit_type_mut(self, ty);
        if let syn::Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty {
            let name = format_ident!("__Anonymous{}", self.0.len());
            self.0.push(syn::parse_quote!(#name: #bounds));
            *ty = syn::parse_quote!(#name);
        }
    }
}
