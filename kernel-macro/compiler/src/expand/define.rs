//! The end of a device item's chain: has rustc confirm the unit, and defines its items' macros.

use super::cross_check::cross_check;
use super::guards::{definition_marks, guards, identity_marks};
use super::report::{error_after_checking, report};
use super::spelling::filing;
use super::{core_path, out_of_sight};
use crate::collect::cycle::{self, Joined};
use crate::collect::{self, Linked, packs, parking};
use crate::error::Result;
use crate::items::{ItemId, Program};
use crate::syntax::mentions_word;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

/// The input of a group's or a cycle's chain starts with the name of its stage.
pub fn define(input: TokenStream) -> Result<TokenStream> {
    let mut trees = input.clone().into_iter();
    let Some(TokenTree::Ident(stage)) = trees.next() else { return define_unit(input, None) };
    match (stage.to_string().as_str(), trees.collect()) {
        ("park", rest) => Ok(parking::link("parked", &rest)),
        ("group", rest) => super::device::group(rest),
        ("enter", rest) => Ok(cycle::enter(&rest, &core_path())),
        ("join", rest) => match cycle::join(rest, &core_path())? {
            Joined::Fetch(call) => Ok(call),
            Joined::Whole(input, routes) => define_unit(input, Some(&routes)),
        },
        ("member", rest) => {
            let mut trees = TokenStream::into_iter(rest);
            let routes = cycle::routes(trees.next());
            define_unit(trees.collect(), Some(&routes))
        }
        (_, rest) => collect::exports_of_member(rest),
    }
}

/// The chain's header lists the visibility and name of each item to export. In a cycle, `routes` lead to the other members.
fn define_unit(input: TokenStream, routes: Option<&[TokenStream]>) -> Result<TokenStream> {
    let (core, stage) = (core_path(), routes.map(|routes| quote!(member [#({ #routes })*])).unwrap_or_default());
    if let Some(longer_chain) = packs::fetch(&input, &stage, "define", &core) {
        return Ok(longer_chain);
    }
    let mut linked = Linked::new(input)?;
    let exports = collect::exported_names(linked.header.clone())?;
    let items = linked.program.items_in(linked.scope);
    // A unit with an error leaves no items, but a module may also hold only other modules.
    let is_stand_in = items.is_empty() && !linked.is_inner();
    let (mut output, mut is_broken) = (TokenStream::new(), linked.has_broken_dependency || is_stand_in);
    let mut checks: TokenStream = items.iter().filter_map(|&id| filing(&linked, id, &core)).collect();
    checks.extend(definition_marks(&linked, &core));
    if !linked.is_inner() {
        output.extend(identity_marks(&linked, &exports));
    }
    if !is_broken {
        let (is_module, mut unusable) = (linked.program.origin(linked.scope).is_whole_module(), Vec::new());
        for id in items {
            // A module's function may be for the host alone, so its errors wait for a kernel that uses it.
            let outcome = if is_module { Ok(()) } else { check(&linked.program, id) };
            match outcome.map(|()| cross_check(&linked, id, &core)) {
                Ok(Ok(copy)) if copy.is_empty() => {}
                Ok(Ok(copy)) => checks.extend(quote!({ #copy })),
                // The host may still call it.
                Ok(Err(reason)) => {
                    // The chain of a kernel's own instances finds the reason too. Should it not, they must not be built.
                    if linked.program.item(id).is_kernel() && mentions_word(&linked.items, "instances") {
                        checks.extend(error_after_checking(&reason));
                    }
                    linked.add_unchecked(id, &reason);
                    unusable.push(id);
                }
                Err(errors) => {
                    output.extend(errors);
                    is_broken = true;
                }
            }
        }
        if routes.is_none()
            && let Some(longer_chain) = collect::with_imported_traits(&linked, "define", &core)
        {
            return Ok(longer_chain);
        }
        linked.revise_guards(&unusable);
        checks.extend(guards(&linked, &core));
    }
    output.extend(if linked.is_inner() { collect::device_module::hand_back(&checks) } else { out_of_sight(&checks) });
    output.extend(match routes {
        None => collect::exports(&linked, is_broken, &exports),
        Some(routes) => {
            let (header, unit) = (&linked.header, linked.unit(is_broken));
            let others = linked.carried.merged(&mut packs::Writer::new(&linked.id, None));
            cycle::leave(&unit, &quote!({ #header } #unit #(#others)*), routes, &core)
        }
    });
    Ok(output)
}

/// Infers a function where it is defined, so that its mistakes show there once, and not at each kernel that calls it.
fn check(program: &Program, id: ItemId) -> Result<(), TokenStream> {
    let (item, callee) = (program.item(id), crate::infer::for_any_arguments(program, id));
    // A generic function's mistakes show when a kernel gives it types.
    if item.as_function().is_none_or(|function| function.body.is_none()) || !callee.arguments.is_empty() {
        return Ok(());
    }
    crate::infer::body(program, &callee).map(drop).map_err(|errors| report(&errors, &item))
}
