//! Kernels that are generic over their float type, which are compiled for both `f32` and `f64`.

use crate::collect::is_real;
use crate::infer::bounds_in;
use crate::items::segments_of;
use crate::syntax::parameter_name;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{AngleBracketedGenericArguments as Arguments, GenericArgument, GenericParam};

fn is_blank(argument: &GenericArgument) -> bool {
    matches!(argument, GenericArgument::Type(syn::Type::Infer(_)))
}

fn floats() -> [syn::Type; 2] {
    [syn::parse_quote!(f32), syn::parse_quote!(f64)]
}

/// The instances that a list of arguments stands for, with each `_` as either float.
pub fn with_each_float(arguments: &Arguments) -> Vec<Arguments> {
    let Some(position) = arguments.args.iter().position(is_blank) else { return vec![arguments.clone()] };
    let with = |float| {
        let mut arguments = arguments.clone();
        arguments.args[position] = GenericArgument::Type(float);
        with_each_float(&arguments)
    };
    floats().into_iter().flat_map(with).collect()
}

/// Whether the generic parameter of this name has the bound `Real`.
pub fn is_real_parameter(generics: &syn::Generics, name: &str) -> bool {
    bounds_in(generics, name).any(|bound| is_real(&segments_of(bound)))
}

/// A kernel's type and const parameters.
pub struct Parameters<'a>(Vec<Parameter<'a>>);

struct Parameter<'a> {
    name: &'a syn::Ident,
    is_type: bool,
    /// Whether it is `Real`, and no listed instance picks one float for it.
    is_either_float: bool,
}

impl<'a> Parameters<'a> {
    pub fn new(generics: &'a syn::Generics, listed: &[Arguments]) -> Self {
        let declared = generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(own) => {
                Some((&own.ident, true, is_real_parameter(generics, &parameter_name(parameter))))
            }
            GenericParam::Const(own) => Some((&own.ident, false, false)),
            GenericParam::Lifetime(_) => None,
        });
        let is_open = |position| listed.iter().all(|instance| instance.args.get(position).is_some_and(is_blank));
        let parameter = |(position, (name, is_type, is_real))| Parameter {
            name,
            is_type,
            is_either_float: is_real && is_open(position),
        };
        Self(declared.enumerate().map(parameter).collect())
    }

    /// The instances to compile, which need no list if the kernel is generic over floats alone.
    pub fn instances(&self, listed: &[Arguments]) -> Vec<Arguments> {
        if listed.is_empty() && self.0.iter().all(|parameter| parameter.is_either_float) {
            let blanks = self.0.iter().map(|_| quote!(_));
            return with_each_float(&syn::parse_quote!(<#(#blanks),*>));
        }
        listed.iter().flat_map(with_each_float).collect()
    }

    /// The expression that finds the compiled kernel for the launch function's arguments. Adds its needs to `bounds`.
    pub fn compiled(&self, kernel: &syn::Ident, bounds: &mut Vec<TokenStream>, core: &syn::Path) -> TokenStream {
        self.compiled_for(Vec::new(), kernel, bounds, core)
    }

    fn compiled_for(
        &self,
        earlier: Vec<TokenStream>,
        kernel: &syn::Ident,
        bounds: &mut Vec<TokenStream>,
        core: &syn::Path,
    ) -> TokenStream {
        let Some(&Parameter { name, is_either_float, .. }) = self.0.get(earlier.len()) else {
            let types =
                earlier.iter().zip(&self.0).filter(|(_, parameter)| parameter.is_type).map(|(argument, _)| argument);
            let (marker, instance) = (quote!(#kernel<#(#earlier),*>), quote!(#core::Instance<#(#types),*>));
            bounds.extend((!self.0.is_empty()).then(|| quote!(#marker: #instance)));
            return quote!(<#marker as #instance>::compiled());
        };
        let mut with = |argument| self.compiled_for([&earlier[..], &[argument]].concat(), kernel, bounds, core);
        if !is_either_float {
            return with(quote!(#name));
        }
        let [single, double] = floats().map(|float| with(quote!(#float)));
        quote!(if <#name as #core::Real>::__IS_F64 { #double } else { #single })
    }
}
