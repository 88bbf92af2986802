//! Has rustc confirm which method, or other member, a name means. We see only the marked ones, and any other could win.
//!
//! Nothing can ask rustc which method a call found. But a shadowing method wins in one of three ways, and each can be ruled out:
//!
//! | The shadowing method | The check |
//! |---|---|
//! | Takes a receiver that rustc tries earlier | A probe, which is a method of that name on the last such receiver, must be the one found |
//! | Is inherent, where ours is a trait's | Where no other trait is in scope, `Type::name` must be a probe |
//! | Is in scope, where our trait is not | Our trait's hidden mark must be found, or its name must be importable |

use crate::choices::{Choices, MemberUse, MethodLookup, Step};
use crate::collect::Linked;
use crate::expand::spelling::{library_path, spell};
use crate::items::Program;
use crate::lints::allow_everything;
use crate::syntax::{mentions_word, name_of};
use crate::types::Mutable;
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

/// The variable that holds a reference to the receiver.
pub fn receiver() -> syn::Ident {
    syn::Ident::new("__receiver", Span::mixed_site())
}

/// The type that probes have. rustc's errors show its name.
fn probe_type(core: &syn::Path, span: Span) -> TokenStream {
    let path = quote!(#core::__private::AnUnmarkedItemWinsOverTheDeviceOne);
    let at_span = |mut tree: TokenTree| {
        tree.set_span(span);
        tree
    };
    path.into_iter().map(at_span).collect()
}

fn borrow(mutable: Mutable) -> TokenStream {
    if mutable { quote!(&mut) } else { quote!(&) }
}

/// Statements that compile only if a call finds no method before ours.
pub fn probes(program: &Program, lookup: &MethodLookup, call: &syn::ExprMethodCall, core: &syn::Path) -> TokenStream {
    let (receiver, name, span, mut probes) = (receiver(), &call.method, call.method.span(), TokenStream::new());
    // A shadowing method takes as many arguments as the call has, so a probe takes one more.
    let (parameters, arguments) =
        (vec![quote!(_: ()); call.args.len()], vec![quote_spanned!(span=> loop {}); call.args.len()]);
    let (mut place, probe) = (quote!(#receiver), probe_type(core, span));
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
        probes.extend(quote_spanned! {span=> {
            trait __LooksForAnUnmarkedMethod: ::core::marker::Sized { fn #name(self, #(#parameters,)* _: #probe) {} }
            impl<T: #maybe_unsized> __LooksForAnUnmarkedMethod for #(#pattern)* T {}
            #place.#name(#(#arguments,)* #probe);
        }});
    }
    if let Some(id) = lookup.unseen_trait {
        let (borrow, mark) = (lookup.borrow.map(borrow), trait_mark(&program.name(id), span));
        probes.extend(quote_spanned!(span=> (#borrow #place).#mark();));
    }
    probes
}

/// The items that check a function's other uses of traits.
pub fn checks(linked: &Linked, choices: &Choices, core: &syn::Path) -> TokenStream {
    let (program, mut checks) = (&linked.program, TokenStream::new());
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
    for (i, MemberUse { name, subject, is_inherent, span }) in members.iter().enumerate() {
        let is_repeated = members[..i].iter().any(|earlier| earlier.name == *name && earlier.subject == *subject);
        let Some(ty) = (!is_repeated).then(|| spell(linked, subject.without_references(), core)).flatten() else {
            continue;
        };
        let (name, probe) = (syn::Ident::new_raw(name, *span), probe_type(core, *span));
        if *is_inherent {
            probes.push(quote_spanned!(*span=> let _ = <#ty>::#name;));
            continue;
        }
        probes.push(quote_spanned! {*span=> {
            trait __Probe { const #name: #probe = #probe; }
            impl<T: ?::core::marker::Sized> __Probe for T {}
            let _: #probe = <#ty>::#name;
        }});
    }
    if !probes.is_empty() {
        checks.extend(quote!(#[no_implicit_prelude] mod __no_traits { fn check() { #(#probes)* } }));
    }
    checks
}

/// A hidden method of each marked trait. rustc's error for a trait that is not in scope shows its name.
pub fn trait_mark(trait_name: &str, span: Span) -> syn::Ident {
    format_ident!("__device_trait_{trait_name}_is_in_scope", span = span)
}

/// Adds the mark to each trait among some items.
pub fn with_trait_mark(items: TokenStream) -> TokenStream {
    let (mut trees, mut name) = (items.into_iter().collect::<Vec<_>>(), None);
    for i in 0..trees.len() {
        match &trees[i..] {
            [TokenTree::Ident(keyword), TokenTree::Ident(next), ..] if keyword == "trait" => name = Some(next.clone()),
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
            }
            // A `macro_rules!` passed the item whole.
            [TokenTree::Group(item), ..] if item.delimiter() == Delimiter::None && mentions_word(item, "trait") => {
                trees[i] = Group::new(Delimiter::None, with_trait_mark(item.stream())).into();
            }
            _ => {}
        }
    }
    trees.into_iter().collect()
}
