//! Has rustc confirm that a constant made of numbers has the value that device code worked out for it.

use super::spelling::spell;
use crate::collect::Linked;
use crate::items::{ItemId, ItemKind, Program, Segment};
use crate::lower::{Layout, Value, constant_value};
use crate::typed::Callee;
use crate::types::Ty;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

/// rustc would take seconds to compare many more numbers than this.
pub const MAX_COMPARED_NUMBERS: u64 = 4096;

/// The type of a constant, if it is not too many numbers in arrays and tuples. Any other may have parts that a guard
/// cannot read.
pub fn type_of_numbers(program: &Program, id: ItemId) -> Option<Ty> {
    let ItemKind::Const { ty, .. } = &program.item(id).kind else { return None };
    let is_other = |part: &Ty| part.scalar().is_none() && !matches!(part, Ty::Array(_) | Ty::Tuple(_) | Ty::Const(_));
    let is_short = |ty: &Ty| {
        Layout::of(program, ty, program.item(id).span).is_ok_and(|layout| layout.scalars <= MAX_COMPARED_NUMBERS)
    };
    crate::infer::written_type(program, id, &[], ty).ok().filter(|ty| !ty.contains(&is_other) && is_short(ty))
}

/// Statements that compare each number of a constant with ours. `ty` is the constant's [`type_of_numbers`].
pub fn same_value(linked: &Linked, written: &[Segment], id: ItemId, ty: &Ty, core: &syn::Path) -> Option<TokenStream> {
    let (path, span) = (Segment::tokens(written), written[written.len() - 1].span);
    let mut expected = Vec::new();
    bits_of(
        &constant_value(&linked.program, &Callee { item: id, arguments: Vec::new() }, span).ok()?,
        ty,
        &mut expected,
    );
    let message = format!(
        "`{}` has another value in device code: a plain constant shadows the device one, or it depends on the size of `usize`",
        linked.program.name(id)
    );
    let (expected, len) = (expected.iter().map(|&bits| Literal::u64_unsuffixed(bits)), expected.len());
    let (spelled, tests) = (spell(linked, ty, core)?, comparisons(&quote!((*__value)), ty, 0));
    let is_same = quote!({
        let (__value, __expected): (&#spelled, &[::core::primitive::u64; #len]) = (&#path, &[#(#expected),*]);
        let (mut __is_same, mut __next) = (true, 0);
        #tests
        __is_same
    });
    Some(super::assertion(&is_same, &message, span))
}

/// The bits of each number in order. Every NaN is written as all ones.
fn bits_of(value: &Value, ty: &Ty, bits: &mut Vec<u64>) {
    match (ty, ty.as_array()) {
        (_, Some((element, len))) => (0..len).for_each(|i| bits_of(&value.part(i), element, bits)),
        (Ty::Tuple(parts), _) => parts.iter().enumerate().for_each(|(i, part)| bits_of(&value.part(i), part, bits)),
        _ => bits.push(value.constant().map_or(0, |constant| match ty {
            Ty::F32 | Ty::F64 if constant.float().is_nan() => u64::MAX,
            _ => constant.bits,
        })),
    }
}

/// Statements that compare each number in a place with the next of those expected.
fn comparisons(place: &TokenStream, ty: &Ty, depth: usize) -> TokenStream {
    let bits = match (ty, ty.as_array()) {
        (_, Some((element, len))) => {
            let index = format_ident!("__index_{depth}");
            let tests = comparisons(&quote!(#place[#index]), element, depth + 1);
            return quote!(let mut #index = 0; while #index < #len { #tests #index += 1; });
        }
        (Ty::Tuple(parts), _) => {
            let field = |(i, part)| {
                let field = syn::Index::from(i);
                comparisons(&quote!(#place.#field), part, depth)
            };
            return parts.iter().enumerate().flat_map(field).collect();
        }
        (Ty::F32 | Ty::F64, _) => quote!((if #place.is_nan() { !0 } else { #place.to_bits() as _ })),
        _ if ty.scalar().is_some_and(|scalar| scalar.bits() == 64) => quote!(#place as _),
        _ => quote!(#place as ::core::primitive::u32 as _),
    };
    // A host with 32-bit pointers has only the low half of a `usize`.
    let cast = matches!(ty, Ty::Int(int) if int.pointer_sized).then(|| quote!(as ::core::primitive::usize));
    quote!(let __bits: ::core::primitive::u64 = #bits; __is_same &= __bits #cast == __expected[__next] #cast; __next += 1;)
}
