//! The end of a kernel's chain: compiles each instance, and writes what holds the result, or the errors.

use super::cross_check::cross_check;
use super::guards::{guards, unseen_impl_guards};
use super::kernel::parameters;
use super::report::{
    called_kernel, compile_error, error_at_code_generation, report, stand_in_parameter, unless_marked,
};
use super::{core_path, out_of_sight};
use crate::collect::{self, Linked, Placement};
use crate::error::{Error, Result};
use crate::items::{ItemId, ItemKind, Segment, segments_of};
use crate::lints::{allow, allow_everything};
use crate::syntax::last_segment;
use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::quote;

/// Compiles a unit that holds an alias for each instance, after the kernel itself if that is defined here.
/// If the chain has a header, it names a function that will launch the one instance.
pub fn compile(input: TokenStream) -> Result<TokenStream> {
    let core = core_path();
    if let Some(longer_chain) = collect::packs::fetch(&input, &TokenStream::new(), "compile", &core) {
        return Ok(longer_chain);
    }
    let give_up = |error| collect::first_unit(&input).and_then(|unit| unreadable(unit, &error, &core)).ok_or(error);
    let mut linked = match Linked::new(input.clone()) {
        Ok(linked) if linked.is_whole => linked,
        Ok(Linked { items, header, .. }) => {
            return collect::chain(&items, "compile", &header, Placement::AfterChain, &core).or_else(give_up);
        }
        Err(error) => return give_up(error),
    };
    let program = &linked.program;
    let (mut output, mut errors) = (TokenStream::new(), Vec::new());
    let items = program.items_in(linked.scope);
    for &alias in items.iter().filter(|&&id| matches!(program.item(id).kind, ItemKind::Alias(_))) {
        let instance = crate::infer::instance(program, alias);
        let compiled = match &instance {
            _ if linked.has_broken_dependency => Err(Vec::new()),
            Ok(callee) => crate::compile_instance(program, callee),
            Err(error) => Err(vec![error.clone()]),
        };
        let bytes = compiled.map(|kernel| kernel.to_bytes()).map_err(|found| errors.extend(found)).unwrap_or_default();
        if let Ok(callee) = instance {
            output.extend(holder(&linked, alias, callee.item, &bytes, &core)?);
        }
    }
    if !errors.is_empty()
        && linked.header.is_empty()
        && let Some(longer_chain) = collect::with_imported_traits(&linked, "compile", &core)
    {
        return Ok(longer_chain);
    }
    if errors.is_empty() {
        linked.revise_guards(&[]);
    }
    let program = &linked.program;
    let mut checks = guards(&linked, &core);
    if errors.is_empty() && !linked.has_broken_dependency {
        let is_used = |item: ItemId| program.bodies.borrow().keys().any(|callee| callee.item == item);
        // An item with no body of its own counts as used, since nothing records whether it is.
        let has_body = |item: ItemId| program.item(item).is_value();
        let used = linked.unchecked.iter().filter(|&&(item, _)| is_used(item) || !has_body(item));
        errors.extend(used.map(|(_, reason)| reason.clone()));
        // A generic kernel has its cross-check where it is exported, which leaves the arguments of its instances.
        let is_generic = program.item(items[0]).is_generic();
        errors.extend(is_generic.then(|| cross_check(&linked, items[0], &core).err()).flatten());
        let own = if is_generic { &items[1..] } else { &items[..1] };
        let copies = own.iter().map(|&id| cross_check(&linked, id, &core));
        for outcome in copies.chain([unseen_impl_guards(&linked, &core)]) {
            match outcome {
                Ok(more) if more.is_empty() => {}
                Ok(more) => checks = quote!({ #more } #checks),
                Err(reason) => errors.push(reason),
            }
        }
    }
    output.extend(out_of_sight(&checks));
    let mut unmarked = linked.outside.iter().filter(|(_, item)| item.is_none() && !errors.is_empty());
    let signature = program.item(items[0]).as_function().map(|function| function.signature.clone());
    let is_parameter = |path: &[Segment]| {
        let is_it = |ty: &syn::Type| matches!(ty, syn::Type::Path(ty) if Segment::join(&segments_of(&ty.path)) == Segment::join(path));
        signature.iter().flat_map(parameters).any(|parameter| is_it(&parameter.ty))
    };
    output.extend(
        unmarked.clone().filter(|(path, _)| is_parameter(path)).filter_map(|(path, _)| stand_in_parameter(path, &core)),
    );
    let special = unmarked.find_map(|(path, _)| called_kernel(path).or_else(|| unless_marked(path)));
    output.extend(special.unwrap_or_else(|| report(&errors, &program.item(items[0]))));
    Ok(output)
}

/// For a kernel that was only prescanned so far: the error, and an instance that keeps its launcher from adding one.
fn unreadable(unit: TokenStream, error: &Error, core: &syn::Path) -> Option<TokenStream> {
    let trees: Vec<_> = unit.clone().into_iter().collect();
    let [.., TokenTree::Punct(equals), TokenTree::Ident(kernel), _] = &trees[..] else { return None };
    let (allow, failure) = (allow_everything(), error_at_code_generation(error));
    // rustc reports what does not parse.
    let report = syn::parse2::<syn::File>(unit).is_ok().then(|| compile_error(error));
    (equals.as_char() == '=').then(|| {
        quote! {
            #report
            #allow
            impl #core::Instance for #kernel { fn compiled() -> &'static #core::__private::Compiled { #failure } }
        }
    })
}

/// The items that hold one instance's compiled form and hand it to launches.
fn holder(linked: &Linked, alias: ItemId, kernel: ItemId, bytes: &[u8], core: &syn::Path) -> Result<TokenStream> {
    let (alias, kernel) = (linked.program.item(alias), linked.program.item(kernel));
    let (ItemKind::Alias(Some(marker)), Some(function)) = (&alias.kind, kernel.as_function()) else {
        return Err(Error::internal(alias.span, "no instance"));
    };
    let (bytes, allow) = (Literal::byte_string(bytes), allow("", "clippy::undocumented_unsafe_blocks"));
    let compiled = quote! {{
        // SAFETY: the compiler made these bytes, with a check on every access that needs one.
        #allow
        static COMPILED: #core::__private::Compiled = unsafe { #core::__private::Compiled::new(#bytes, ::core::cfg!(debug_assertions)) };
        &COMPILED
    }};
    let bounds = kernel.is_generic().then(|| quote!(const _: () = #core::__private::meets_bounds::<#marker>();));
    if !linked.header.is_empty() {
        let launcher = super::instantiate::named_launcher(&linked.header, marker, &function.signature, &compiled, core);
        return Ok(quote!(#bounds #launcher));
    }
    let written = match &**marker {
        syn::Type::Path(path)
            if let syn::PathArguments::AngleBracketed(written) = &last_segment(&path.path).arguments =>
        {
            written.args.iter().collect()
        }
        _ => Vec::new(),
    };
    let types = kernel
        .parameters()
        .zip(written)
        .filter(|(parameter, _)| matches!(parameter, syn::GenericParam::Type(_)))
        .map(|(_, argument)| argument);
    Ok(quote! {
        #bounds
        #[allow(non_local_definitions, unused_braces)]
        impl #core::Instance<#(#types),*> for #marker {
            fn compiled() -> &'static #core::__private::Compiled #compiled
        }
    })
}
