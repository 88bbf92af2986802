//! Has rustc confirm which method, or other member, a name means. We see only the marked ones, and any other could win.
//!
//! Nothing can ask rustc which method a call found. But a shadowing method wins in one of three ways, and each can
//! be ruled out:
//!
//! | The shadowing method | The check |
//! |---|---|
//! | Takes a receiver that rustc tries earlier | A probe, which is a method of that name on the last such receiver, must be the one found |
//! | Is inherent, where ours is a trait's | Where no other trait is in scope, `Type::name` must be a probe |
//! | Is in scope, where our trait is not | Our trait's hidden mark must be found, or its name must be importable |

use crate::choices::{Access, Choices, MemberUse, MethodLookup, Namesakes, Step};
use crate::collect::Linked;
use crate::error::{Result, refuse};
use crate::expand::report::{expect, typed_assertion};
use crate::expand::spelling::{library_path, privacy, spell};
use crate::expand::{at_span, core_path};
use crate::infer::{instance_in_impl, own_argument_count};
use crate::items::{ItemId, Program, Receiver};
use crate::lints::allow_everything;
use crate::syntax::{mentions_word, name_of};
use crate::types::{Mutable, Ty};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

/// The variable that holds a reference to the receiver.
pub fn receiver() -> syn::Ident {
    syn::Ident::new("__receiver", Span::mixed_site())
}

/// The type that probes have, and a value of it.
fn probe(core: &syn::Path, span: Span) -> (TokenStream, TokenStream) {
    let ty = at_span(quote!(#core::checks::Probe), span);
    (ty.clone(), quote_spanned!(span=> #ty(::core::marker::PhantomData)))
}

fn borrow(mutable: Mutable) -> TokenStream {
    if mutable { quote!(&mut) } else { quote!(&) }
}

/// Statements that compile only if a call finds no method before ours.
pub fn probes(program: &Program, lookup: &MethodLookup, call: &syn::ExprMethodCall, core: &syn::Path) -> TokenStream {
    let (receiver, name, span, mut probes) = (receiver(), &call.method, call.method.span(), TokenStream::new());
    // A shadowing method takes these arguments too, and then its result gives it away.
    let (parameters, arguments) =
        (vec![quote!(_: ()); call.args.len()], vec![quote_spanned!(span=> loop {}); call.args.len()]);
    let (mut place, (probe, value)) = (quote!(#receiver), probe(core, span));
    for (i, Step { references, may_be_unsized, was_array }) in lookup.steps.iter().enumerate() {
        place = if *was_array { quote_spanned!(span=> #place[..]) } else { quote_spanned!(span=> (*#place)) };
        // rustc tries each step as it is, then borrowed, then mutably borrowed.
        let last_passed_over = match lookup.borrow {
            _ if i + 1 < lookup.steps.len() => Some(true),
            Some(true) => Some(false),
            Some(false) if !may_be_unsized => None,
            _ => continue,
        };
        // With a reference for each that the step has, the pattern fits no receiver that is tried earlier.
        let pattern: Vec<_> = last_passed_over.iter().chain(references).copied().map(borrow).collect();
        let maybe_unsized = (!pattern.is_empty()).then(|| quote!(?::core::marker::Sized));
        let check = expect(quote!(Member), &quote_spanned!(span=> #place.#name(#(#arguments),*)), span, core);
        probes.extend(quote_spanned! {span=> {
            trait DeviceCode: ::core::marker::Sized { fn #name(self, #(#parameters),*) -> #probe { #value } }
            impl<T: #maybe_unsized> DeviceCode for #(#pattern)* T {}
            #check
        }});
    }
    if let Some(id) = lookup.unseen_trait {
        let trait_name = program.name(id);
        let borrowed = lookup.borrow.map(borrow);
        place = match program.member(id, &name_of(name)).and_then(|member| program.receiver(member)) {
            Some(Receiver::Reference { .. }) => quote_spanned!(span=> (*#borrowed #place)),
            _ => quote_spanned!(span=> (#borrowed #place)),
        };
        let message = format!("device code took this method from `{trait_name}`, which is not in scope: import it");
        probes.extend(typed_assertion(&call_of_mark(&trait_name, &place, span), &message, span));
    }
    probes
}

/// Statements that compile only if no type before the one that was indexed has an `Index`.
pub fn index_probes(steps: &[bool], span: Span, core: &syn::Path) -> TokenStream {
    let (receiver, checks) = (receiver(), at_span(quote!(#core::checks), span));
    let (mut place, mut probes) = (quote!(#receiver), quote!(use #checks::{HasIndex as _, HasNoIndex as _};));
    for &may_have_index in steps {
        place = quote_spanned!(span=> (*#place));
        if may_have_index {
            let found = quote_spanned!(span=> (&#checks::IndexProbe(&#place)).__look_for_index());
            probes.extend(expect(quote!(Member), &found, span, core));
        }
    }
    probes
}

/// The items and statements that check a body's other choices. They need nothing of the function around the body.
pub fn checks(linked: &Linked, choices: &Choices, core: &syn::Path) -> Result<TokenStream> {
    let (program, mut checks) = (&linked.program, super::primitives::same_constants(&choices.primitive_constants));
    for &Namesakes { used, declared, are_one } in &choices.namesakes {
        let [used, declared] = [used, declared].map(|span| syn::Ident::new("__variable", span));
        let (outer, inner) = if are_one { (quote!(false), quote!(())) } else { (quote!(()), quote!(false)) };
        let check = expect(quote!(Variable), &quote!(#used), used.span(), core);
        checks.extend(quote_spanned!(used.span()=> { let #used = #outer; let #declared = #inner; #check }));
    }
    let mut guesses = Vec::new();
    for Access { name, owner, visibility, is_visible, span } in &choices.accesses {
        let number = privacy(linked, *owner, visibility, core);
        let key = number.as_ref().map(ToString::to_string);
        if guesses.contains(&key) {
            continue;
        }
        guesses.push(key);
        let message = match is_visible {
            true => format!("device code took `{name}` to be visible here, but it is private: make it `pub`"),
            false => {
                format!("device code took `{name}` to be private here, but it is visible: make it `pub`, or rename it")
            }
        };
        let is_right = quote!((<<#number as #core::__private::Finds<_, ()>>::Type>::IS_VISIBLE == #is_visible));
        let verdict = crate::expand::assertion(&is_right, &message, *span);
        let check = quote!(const _: () = { use #core::__private::Hidden as _; #verdict };);
        checks.extend(at_span(check, *span));
    }
    for &(id, span) in &choices.unseen_traits {
        // With one of the library's in scope, a shadowing method makes the call ambiguous.
        let path = match program.rust_path(id) {
            Some(path) => library_path(path, core),
            None if program.in_library(id) => continue,
            None => TokenTree::from(syn::Ident::new_raw(&program.name(id), span)).into(),
        };
        checks.extend(quote_spanned!(span=> use #path as _;));
    }
    let (mut probes, members) = (Vec::new(), &choices.members);
    for (i, MemberUse { name, subject, is_inherent, marked_namesakes, span }) in members.iter().enumerate() {
        let is_repeated = members[..i].iter().any(|earlier| earlier.name == *name && earlier.subject == *subject);
        let subject = subject.without_references();
        // A type parameter or a closure has no inherent members, and we see all those of a type in a body.
        if is_repeated || *subject == Ty::Unknown {
            continue;
        }
        let has_holes = subject.contains(&|part| *part == Ty::Unknown);
        if has_holes && !marked_namesakes.is_empty() {
            probes.push(only_inherent(linked, subject, marked_namesakes, *span, core)?);
            continue;
        }
        let mut owners = marked_namesakes.iter().filter_map(|&member| program.parent(member));
        if owners.any(|owner| instance_in_impl(program, subject, owner, linked.scope).is_some()) {
            continue;
        }
        let valid = if has_holes {
            crate::infer::with_stand_ins(program, subject, linked.scope)
        } else {
            Some(subject.clone())
        };
        let Some(ty) = valid.and_then(|valid| spell(linked, &valid, core)) else {
            refuse!(
                *span,
                "rustc cannot confirm that `{}` has no unmarked `{name}`, since device code sees no arguments that meet its bounds: write `Trait::{name}`, or move the bounds from the type to its impls",
                subject.describe(program)
            );
        };
        let (name, (probe, value)) = (syn::Ident::new_raw(name, *span), probe(core, *span));
        if *is_inherent {
            probes.push(quote_spanned!(*span=> let _ = <#ty>::#name;));
            continue;
        }
        // rustc looks the name up while each `_` could still be any type, so every inherent `impl` counts.
        let open = if has_holes { spell(linked, subject, core) } else { Some(ty.clone()) };
        let check = expect(quote!(Member<#ty>), &quote_spanned!(*span=> <#open>::#name), *span, core);
        probes.push(quote_spanned! {*span=> {
            trait DeviceCode { const #name: #probe<Self> = #value; }
            impl<T: ?::core::marker::Sized> DeviceCode for T {}
            #check
        }});
    }
    if !probes.is_empty() {
        checks.extend(quote!(#[no_implicit_prelude] mod __no_traits { fn check() { #(#probes)* } }));
    }
    Ok(checks)
}

/// Statements that compile only if no instance of a type has an inherent member of some name but the one that is
/// marked. rustc looks the name up while each `_` could still be any type, and finds a second one ambiguous.
fn only_inherent(
    linked: &Linked,
    subject: &Ty,
    marked: &[ItemId],
    span: Span,
    core: &syn::Path,
) -> Result<TokenStream> {
    let (program, item) = (&linked.program, linked.program.item(marked[0]));
    let owner = item.parent.filter(|_| marked.len() == 1 && own_argument_count(&item) == 0);
    let instance = owner.and_then(|owner| instance_in_impl(program, subject, owner, linked.scope));
    let (Some(open), Some(instance)) = (spell(linked, subject, core), instance.and_then(|ty| spell(linked, &ty, core)))
    else {
        refuse!(
            span,
            "some instances of `{}` have a `{name}` of their own, so rustc cannot confirm that this one has no unmarked `{name}`: write `Trait::{name}`",
            subject.describe(program),
            name = item.name
        );
    };
    let name = syn::Ident::new_raw(&item.name, span);
    Ok(quote_spanned!(span=> { let mut __member = <#instance>::#name; __member = <#open>::#name; }))
}

/// An expression that has the type `()` only if this marked trait is in scope for `place`, whose type is its `Self`.
/// Otherwise it finds a method that rustc tries later.
pub fn call_of_mark(trait_name: &str, place: &TokenStream, span: Span) -> TokenStream {
    let mark = trait_mark(trait_name, span);
    quote_spanned! {span=> {
        trait __Fallback { fn #mark(&mut self) -> ::core::primitive::bool { false } }
        impl<T: ?::core::marker::Sized> __Fallback for T {}
        (&#place).#mark()
    }}
}

/// A hidden method of each marked trait.
fn trait_mark(trait_name: &str, span: Span) -> syn::Ident {
    format_ident!("__device_trait_{trait_name}_is_in_scope", span = span)
}

/// Adds the mark to each trait among some items. A generic one also gets a supertrait, which a guard can find without
/// knowing arguments that meet the trait's bounds.
pub fn with_trait_mark(items: TokenStream) -> TokenStream {
    let (mut trees, mut name) = (items.into_iter().collect::<Vec<_>>(), None);
    let (mut is_generic, mut where_keyword, mut insertions) = (false, None, Vec::new());
    for i in 0..trees.len() {
        match &trees[i..] {
            [TokenTree::Ident(keyword), TokenTree::Ident(next), after, ..] if keyword == "trait" => {
                (name, where_keyword) = (Some(next.clone()), None);
                is_generic = matches!(after, TokenTree::Punct(mark) if mark.as_char() == '<');
            }
            [TokenTree::Ident(keyword), ..] if keyword == "where" => where_keyword = Some(i),
            // Braces may also hold a const argument.
            [TokenTree::Group(_), TokenTree::Punct(next), ..] if matches!(next.as_char(), ',' | '>') => {}
            [TokenTree::Group(body), ..]
                if body.delimiter() == Delimiter::Brace
                    && let Some(name) = name.take() =>
            {
                let (members, mark) = (body.stream(), trait_mark(&name_of(&name), Span::call_site()));
                let allow = allow_everything();
                let mut marked =
                    Group::new(Delimiter::Brace, quote!(#members #[doc(hidden)] #allow fn #mark(&self) {}));
                marked.set_span(body.span());
                trees[i] = marked.into();
                if is_generic {
                    let (core, keyword) = (core_path(), where_keyword.is_none().then(|| quote!(where)));
                    let bound = quote!(#keyword Self: #core::checks::DeviceTrait,);
                    insertions.push((where_keyword.map_or(i, |keyword| keyword + 1), bound));
                }
            }
            // A `macro_rules!` passed the item whole.
            [TokenTree::Group(item), ..] if item.delimiter() == Delimiter::None && mentions_word(item, "trait") => {
                trees[i] = Group::new(Delimiter::None, with_trait_mark(item.stream())).into();
            }
            _ => {}
        }
    }
    for (position, bound) in insertions.into_iter().rev() {
        trees.splice(position..position, bound);
    }
    trees.into_iter().collect()
}
