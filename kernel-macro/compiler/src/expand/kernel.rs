//! `#[kernel]`: a function that makes a launch, a type to hold the compiled kernel, and the body for rustc to check.

use super::parameter::{
    HostSide, host_side, innermost_element, is_buffer_of_structs, launch_lifetime, mentions_type_parameter,
};
use super::real::Parameters;
use super::report::error_at_code_generation;
use super::{compile_error, core_path, host_type};
use crate::collect::{self, Placement};
use crate::error::{Error, Result, refuse};
use crate::items::Segment;
use crate::lints::{allow, allow_everything, allow_for_host_side};
use crate::preprocess::{Preprocessed, preprocess};
use crate::syntax::{KernelOptions, bare_type, remove_parameter_attributes};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::spanned::Spanned;

/// The most type parameters that a kernel can have, which is how many `kernel_core::Instance` has.
const MAX_TYPE_PARAMETERS: usize = 6;

pub fn kernel(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let (header, body) = without_body(input.clone());
    let (function, body) = match (syn::parse2::<syn::Item>(header), body) {
        (Ok(syn::Item::Fn(function)), Some(body)) => (function, body),
        (Ok(_), _) => {
            return [compile_error(&Error::new(Span::call_site(), "`#[kernel]` goes on a function")), input]
                .into_iter()
                .collect();
        }
        // rustc reports what does not parse.
        (Err(_), _) => return input,
    };
    if let Some(receiver) = function.sig.receiver() {
        return compile_error(&Error::new(
            receiver.self_token.span,
            "a kernel is a free function: take the value as an ordinary parameter",
        ));
    }
    let (core, options) = (core_path(), syn::parse2::<KernelOptions>(arguments.clone()));
    let (sizes, inputs) = (options.as_ref().map_or(&[][..], |options| &options.workgroup_size), &function.sig.inputs);
    let code = collect::normalize(quote!([#(#sizes),*])).ok().map(|sizes| quote!(#sizes (#inputs) #body));
    let outside = code.filter(|_| !is_generic(&function.sig.generics)).and_then(collect::outside_paths);
    // The prescan gives up at any attribute, so a kernel that it could read needs no search for one.
    let (mut statements, mut preprocessed) = (body.stream(), Preprocessed::Plain);
    if outside.is_none() {
        let attribute = || quote!(#[#core::kernel(#arguments)]);
        if let Some(copies) = collect::split_on_condition(&input, attribute) {
            return copies;
        }
        preprocessed = preprocess(&input, attribute);
        statements = collect::without_attribute(statements, "racy");
    }
    let mut checked_body = checked_body(&function, statements, body.span(), sizes);
    let (mut function, mut body, mut readable) = (function, body, Ok(()));
    match preprocessed {
        Preprocessed::Plain => {}
        Preprocessed::Question(question) => return question,
        Preprocessed::Done { device, guards, .. } => {
            checked_body.extend(super::out_of_sight(&guards));
            readable = device.and_then(|device| {
                let (header, statements) = without_body(device);
                (function, body) = (syn::parse2(header)?, statements.unwrap_or(body.clone()));
                Ok(())
            });
            function.attrs.retain(|attribute| !crate::preprocess::is_answer(attribute));
        }
    }
    let listed = options.as_ref().map_or(Vec::new(), |options| options.instances.clone());
    let compiled = readable
        .and(options.map_err(Error::from))
        .and_then(|options| chains(&function, &body, &options, outside, &checked_body, &core));
    let error = match compiled {
        Ok(chains) => return [launcher(&function, &listed, &core), chains].into_iter().collect(),
        Err(error) => error,
    };
    let stand_in = stand_in(&function, &error, &core);
    let report = syn::parse2::<syn::Item>(input).is_ok().then(|| compile_error(&error));
    quote!(#stand_in #checked_body #report)
}

/// An item with its last braces emptied, and those braces. Parsing a body is slow, and the chain does it anyway.
fn without_body(item: TokenStream) -> (TokenStream, Option<Group>) {
    let mut trees: Vec<_> = item.into_iter().collect();
    match trees.pop() {
        Some(TokenTree::Group(body)) if body.delimiter() == Delimiter::Brace => (quote!(#(#trees)* {}), Some(body)),
        // A `macro_rules!` passed the body, or the whole item.
        Some(TokenTree::Group(inner)) if inner.delimiter() == Delimiter::None => {
            without_body(trees.into_iter().chain(inner.stream()).collect())
        }
        last => (quote!(#(#trees)* #last), None),
    }
}

pub fn parameters(function: &syn::Signature) -> impl Iterator<Item = &syn::PatType> {
    function
        .inputs
        .iter()
        .filter_map(|input| if let syn::FnArg::Typed(parameter) = input { Some(parameter) } else { None })
}

/// The names that a launch function gives to its parameters.
pub fn parameter_names(signature: &syn::Signature) -> Vec<syn::Ident> {
    let name = |(i, parameter): (usize, &syn::PatType)| match &*parameter.pat {
        syn::Pat::Ident(binding) => binding.ident.clone(),
        _ => format_ident!("parameter_{}", i + 1),
    };
    parameters(signature).enumerate().map(name).collect()
}

fn is_lint(attribute: &syn::Attribute) -> bool {
    ["allow", "expect", "warn", "deny", "forbid"].iter().any(|level| attribute.path().is_ident(level))
}

/// The body as Rust, for rustc and editors. Nothing can call it: every invocation holds the same `&mut`.
fn checked_body(function: &syn::ItemFn, mut statements: TokenStream, braces: Span, sizes: &[syn::Expr]) -> TokenStream {
    let lints = function.attrs.iter().filter(|attribute| is_lint(attribute));
    let mut signature = syn::Signature { ident: format_ident!("__kernel_body"), ..function.sig.clone() };
    remove_parameter_attributes(&mut signature);
    if sizes.iter().any(|size| !matches!(size, syn::Expr::Lit(_))) {
        statements = with_sizes(statements, sizes);
    }
    let mut body = Group::new(Delimiter::Brace, statements);
    body.set_span(braces);
    let allow = allow(
        "dead_code",
        "clippy::too_many_arguments, clippy::needless_pass_by_value, clippy::extra_unused_type_parameters, \
         clippy::items_after_statements, clippy::trivially_copy_pass_by_ref",
    );
    quote!(const _: () = { #allow #(#lints)* #signature #body };)
}

/// Puts the workgroup's sizes at the start of a body, where rustc checks them and sees them used.
fn with_sizes(body: TokenStream, sizes: &[syn::Expr]) -> TokenStream {
    let trees: Vec<_> = body.into_iter().collect();
    let is_inner_attribute = |trees: &&[TokenTree]| matches!(trees, [TokenTree::Punct(a), TokenTree::Punct(b), _] if (a.as_char(), b.as_char()) == ('#', '!'));
    let (attributes, statements) = trees.split_at(3 * trees.chunks(3).take_while(is_inner_attribute).count());
    let sizes = sizes.iter().filter(|size| !matches!(size, syn::Expr::Lit(_)));
    quote!(#(#attributes)* #(#[allow(unused_parens, unused_braces)] let _ = #sizes;)* #(#statements)*)
}

/// Refuses what the launch function could not even be declared with.
fn check_signature(function: &syn::ItemFn, options: &KernelOptions) -> Result<()> {
    let (signature, generics) = (&function.sig, &function.sig.generics);
    if let syn::ReturnType::Type(arrow, _) = &signature.output {
        refuse!(
            arrow.span(),
            "a kernel returns nothing, since it runs many times at once: write its results to a `&mut [T]`"
        );
    }
    if let Some(extra) = generics.type_params().nth(MAX_TYPE_PARAMETERS) {
        refuse!(
            extra.ident.span(),
            "a kernel has at most {MAX_TYPE_PARAMETERS} type parameters: gather some as the associated types of one"
        );
    }
    if let Some(instance) = options.instances.first().filter(|_| !is_generic(generics)) {
        refuse!(instance.lt_token.span, "only a generic kernel has instances: remove the list");
    }
    for parameter in parameters(signature) {
        let ty = bare_type(&parameter.ty);
        if matches!(ty, syn::Type::ImplTrait(_)) {
            refuse!(
                ty.span(),
                "a kernel is compiled for types that can be named: make this a type parameter, with a device trait for its bound"
            );
        }
        let syn::Type::Reference(reference) = ty else { continue };
        let element = innermost_element(&reference.elem);
        match element {
            syn::Type::Path(path) if path.path.is_ident("usize") || path.path.is_ident("isize") => refuse!(
                element.span(),
                "a buffer cannot hold `usize` or `isize`, whose bytes differ between the host and a GPU: use `u32` or `i32`"
            ),
            syn::Type::Reference(_) => refuse!(
                element.span(),
                "a buffer cannot hold a reference, whose bytes differ between the host and a GPU: pass each slice as a parameter of its own"
            ),
            _ => {}
        }
    }
    Ok(())
}

fn is_generic(generics: &syn::Generics) -> bool {
    generics.type_params().next().is_some() || generics.const_params().next().is_some()
}

/// The chain that compiles the listed instances, and for a generic kernel, the one that exports it to `instantiate!`.
/// `outside` is what the prescan found.
fn chains(
    function: &syn::ItemFn,
    body: &Group,
    options: &KernelOptions,
    outside: Option<Vec<Vec<Segment>>>,
    checked_body: &TokenStream,
    core: &syn::Path,
) -> Result<TokenStream> {
    check_signature(function, options)?;
    let (syn::ItemFn { vis, sig, .. }, sizes, name) = (function, &options.workgroup_size, &function.sig.ident);
    let sizes = collect::normalize(quote!([#(#sizes),*]))?;
    // The prescan gives up on anything that `normalize` would change.
    let body = if outside.is_some() { quote!(#body) } else { collect::normalize(quote!(#body))? };
    let signature = collect::normalize(quote!(#sig))?;
    let fast_math = options.fast_math.then(|| quote!(, fast_math));
    let instances = Parameters::new(&sig.generics, &options.instances).instances(&options.instances);
    let has_instances = (is_generic(&sig.generics) && !instances.is_empty()).then(|| quote!(, instances()));
    let kernel = quote!(#[kernel(workgroup_size = #sizes #fast_math #has_instances)] #signature #body);
    if !is_generic(&sig.generics) {
        let (unit, header) = (quote!(#kernel type __Instance = #name;), TokenStream::new());
        let placement = Placement::Block(checked_body);
        return match outside {
            Some(outside) => Ok(collect::chain_through(&outside, &unit, "compile", &header, placement, core)),
            None => collect::chain(&unit, "compile", &header, placement, core),
        };
    }
    let mut chains = collect::chain(&kernel, "define", &quote!(#vis #name), Placement::Module, core)?;
    chains.extend(checked_body.clone());
    if !instances.is_empty() {
        let aliases = (0..instances.len()).map(|i| format_ident!("__Instance{i}"));
        let aliases = collect::normalize(quote!(#(type #aliases = #name #instances;)*))?;
        chains.extend(collect::chain(
            &quote!(#kernel #aliases),
            "compile",
            &TokenStream::new(),
            Placement::Block(&TokenStream::new()),
            core,
        )?);
    }
    Ok(chains)
}

/// The kernel's type, which has its name and its generic parameters without their bounds.
fn marker(function: &syn::ItemFn) -> (TokenStream, TokenStream) {
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let (declared, used): (Vec<_>, Vec<_>) = function
        .sig
        .generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            syn::GenericParam::Type(syn::TypeParam { ident, .. }) => Some((quote!(#ident), ident)),
            syn::GenericParam::Const(syn::ConstParam { ident, ty, .. }) => Some((quote!(const #ident: #ty), ident)),
            syn::GenericParam::Lifetime(_) => None,
        })
        .unzip();
    let types = function.sig.generics.type_params().map(|parameter| &parameter.ident);
    let allow = allow(
        "non_camel_case_types, dead_code, unreachable_pub, missing_debug_implementations, missing_copy_implementations",
        "clippy::type_complexity",
    );
    let definition = quote! {
        #[doc(hidden)]
        #allow
        #visibility struct #name<#(#declared),*> { types: ::core::marker::PhantomData<fn() -> (#(#types,)*)> }
    };
    (definition, quote!(#name<#(#used),*>))
}

/// A launch function for a kernel that has an error. It takes any arguments, so that its callers add no second error.
fn stand_in(function: &syn::ItemFn, error: &Error, core: &syn::Path) -> TokenStream {
    let (visibility, name, names, (definition, _)) =
        (&function.vis, &function.sig.ident, parameter_names(&function.sig), marker(function));
    let (generics, allow, failure) = (&function.sig.generics, allow_everything(), error_at_code_generation(error));
    quote!(#definition #allow #visibility fn #name #generics(#(#names: impl ::core::marker::Sized),*) -> #core::Launch<'static> { #failure })
}

fn launcher(function: &syn::ItemFn, listed: &[syn::AngleBracketedGenericArguments], core: &syn::Path) -> TokenStream {
    let (syn::ItemFn { vis, sig, .. }, lifetime) = (function, launch_lifetime());
    let (name, safety, names, (definition, marker)) = (&sig.ident, &sig.safety, parameter_names(sig), marker(function));
    let sides: Vec<HostSide> =
        parameters(sig).map(|parameter| host_side(&parameter.ty, &sig.generics, &lifetime, false, core)).collect();
    // With its bound stated, an element that no buffer can hold is one error at the launch rather than three in here.
    let is_open = |ty: &syn::Type| mentions_type_parameter(ty, &sig.generics) || is_buffer_of_structs(ty);
    let bounds: Vec<_> = parameters(sig)
        .zip(&sides)
        .filter(|(parameter, _)| is_open(&parameter.ty))
        .map(|(_, side)| &side.bound)
        .collect();
    let mut is_compiled = Vec::new();
    let compiled = Parameters::new(&sig.generics, listed).compiled(name, &mut is_compiled, core);
    let generics = host_type::with_lifetime(&sig.generics, &lifetime, bounds.iter().copied().chain(&is_compiled));
    let (generic_parameters, _, where_clause) = generics.split_for_impl();

    let tys = sides.iter().map(
        |HostSide { ty, is_view, .. }| if *is_view { quote!(impl ::core::convert::Into<#ty>) } else { ty.clone() },
    );
    let values = sides.iter().zip(&names).zip(parameters(sig)).map(|((side, name), parameter)| {
        // Shown at the type, where rustc merges its errors about a type that cannot be a parameter.
        let mut value = name.clone();
        value.set_span(name.span().located_at(parameter.ty.span()));
        if side.is_view { quote!(::core::convert::Into::into(#name)) } else { quote!(#value) }
    });
    let (encoders, arguments) =
        (sides.iter().map(|side| &side.encode), syn::Ident::new("__arguments", Span::mixed_site()));
    let attributes = function.attrs.iter().filter(|attribute| !attribute.path().is_ident("expect"));
    let for_instances = is_generic(&sig.generics)
        .then(|| signature_impls(&host_type::with_lifetime(&sig.generics, &lifetime, bounds), &marker, &sides, core));
    let allow = allow_for_host_side();
    quote! {
        #(#attributes)*
        #allow
        #vis #safety fn #name #generic_parameters(#(#names: #tys),*) -> #core::Launch<#lifetime> #where_clause {
            let mut #arguments = #core::__private::Arguments::new();
            #(#encoders(#values, &mut #arguments);)*
            #core::__private::launch(#compiled, #arguments)
        }
        #definition
        #for_instances
    }
}

/// Tells `instantiate!` in other crates the host type of each parameter, which it could not name itself.
fn signature_impls(
    generics: &syn::Generics,
    marker: &TokenStream,
    sides: &[HostSide],
    core: &syn::Path,
) -> TokenStream {
    let ((parameters, _, bounds), lifetime, allow) = (generics.split_for_impl(), launch_lifetime(), allow_everything());
    let impls = sides.iter().enumerate().map(|(i, HostSide { ty, encode, .. })| {
        quote! {
            impl #parameters #core::__private::Signature<#lifetime, #i> for #marker #bounds {
                type Host = #ty;
                fn encode(host: Self::Host, arguments: &mut #core::__private::Arguments<#lifetime>) { #encode(host, arguments); }
            }
        }
    });
    quote!(#allow const _: () = { #(#impls)* impl #parameters #core::__private::Bounds<#lifetime> for #marker #bounds {} };)
}
