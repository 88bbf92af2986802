//! Turns errors into tokens, so that one mistake gives one message.

use crate::collect::without_attribute;
use crate::error::{Error, ErrorKind, KERNEL_IS_CALLED};
use crate::items::{Item, Resolved, Segment};
use crate::lints::allow_everything;
use crate::source::SourceFile;
use crate::syntax::is_written_directly;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

pub fn compile_error(error: &Error) -> TokenStream {
    syn::Error::new(as_ours(error.span), &error.message).into_compile_error()
}

/// The same place. A token that a chain carried would have rustc name the link that brought it.
fn as_ours(span: Span) -> Span {
    if is_written_directly(span) { span } else { span.resolved_at(Span::call_site()) }
}

/// An expression that fails the build only once it has no other error. It stands where rustc ought to report one.
pub fn error_at_code_generation(error: &Error) -> TokenStream {
    let message = &error.message;
    quote_spanned!(error.span=> const { ::core::panic!("{}", #message) })
}

/// As [`error_at_code_generation`], as an item.
pub fn error_after_checking(error: &Error) -> TokenStream {
    let failure = error_at_code_generation(error);
    quote!(const _: () = { #[used] static FAILS: fn() = || #failure; };)
}

/// Tokens that report the errors found in `function`, or in what it calls, each once.
pub fn report(errors: &[Error], function: &Item) -> TokenStream {
    let mut seen = Vec::new();
    let mut distinct = errors.iter().filter(|error| error.kind != ErrorKind::Consequence).filter_map(|error| {
        let key = (error.span.file(), error.span.start(), &error.message);
        (!seen.contains(&key)).then(|| {
            seen.push(key);
            located(error, function.span)
        })
    });
    let (refused, invalid): (Vec<_>, Vec<_>) = distinct.by_ref().partition(|error| error.kind == ErrorKind::Refused);
    if refused.is_empty() && invalid.is_empty() {
        return errors.iter().take(1).map(compile_error).collect();
    }
    refused.iter().map(compile_error).chain(invalid.iter().map(|error| unless_rustc_objects(error, function))).collect()
}

/// If the source file shows a function with no macro to be marked after all, gives an error that fires only if it is
/// not.
/// A marked function has no macro when its own chain failed, and that failure has been reported already.
pub fn unless_marked(function: &[Segment]) -> Option<TokenStream> {
    let last = &function[function.len() - 1];
    SourceFile::of(last.span)?
        .before_definition("fn", &last.name)
        .filter(|attributes| attributes.contains("device]"))?;
    let (path, message) =
        (Segment::tokens(function), crate::infer::unresolved(function, &Resolved::Unmarked(function.to_vec())).message);
    let test = assertion(&quote!(__function::__IS_MARKED), &message, last.span);
    Some(quote! {
        #[allow(unused)]
        const _: () = {
            mod __function { pub const __IS_MARKED: bool = false; }
            { use #path as __function; #test }
        };
    })
}

/// If a name that has no macro is a kernel's, an item that shadows it and holds our error. Otherwise rustc would explain
/// why the arguments do not suit the function that launches the kernel.
pub fn called_kernel(function: &[Segment]) -> Option<TokenStream> {
    let [Segment { name, span, ident }] = function else { return None };
    SourceFile::of(*span)?.before_definition("fn", name).filter(|attributes| attributes.contains("#[kernel"))?;
    let (error, allow) = (quote_spanned!(*span=> ::core::compile_error!(#KERNEL_IS_CALLED)), allow_everything());
    // rustc says nothing more of a value whose type has an error in it.
    Some(quote!(#allow const #ident: [(); #error] = [];))
}

/// An `impl Parameter` for an unmarked type of this file. We report that type, and this keeps rustc from doing so
/// again.
pub fn stand_in_parameter(ty: &[Segment], core: &syn::Path) -> Option<TokenStream> {
    let last = &ty[ty.len() - 1];
    let source = SourceFile::of(last.span)?;
    let attributes = ["struct", "enum"].iter().find_map(|keyword| source.before_definition(keyword, &last.name))?;
    let (path, allow) = (Segment::tokens(ty), allow_everything());
    (!attributes.contains("device]")).then(|| {
        quote! {
            #allow
            impl #core::Parameter<'_> for #path {
                type Host = Self;
                const SCALARS: usize = 0;
                fn encode(_: Self, _: &mut #core::__private::Arguments<'_>) {}
            }
        }
    })
}

/// Adds the file and line to an error in another file, since rustc shows a token of another crate at an unrelated
/// place.
fn located(error: &Error, home: Span) -> Error {
    let file = error.span.file();
    let place = if file == home.file() { String::new() } else { format!("\n(at {file}:{})", error.span.start().line) };
    Error { message: format!("{}{place}", error.message), ..error.clone() }
}

/// An assertion that fails with the message. Its condition holds a copy of the function, and rustc evaluates no
/// constant that has a type error; the copy's errors are those of the original, which rustc shows once.
fn unless_rustc_objects(error: &Error, item: &Item) -> TokenStream {
    let Some(function) = item.as_function().filter(|_| item.parent.is_none() && item.generics.params.is_empty()) else {
        return compile_error(error);
    };
    let (inputs, output, body) = (&function.signature.inputs, &function.signature.output, &function.body);
    let fits_a_closure = !inputs.to_token_stream().to_string().contains("impl ")
        && !["&", "'", "impl "].iter().any(|text| output.to_token_stream().to_string().contains(text));
    if !fits_a_closure {
        return compile_error(error);
    }
    let output = if matches!(output, syn::ReturnType::Default) { quote!(-> ()) } else { quote!(#output) };
    let (copy, message, allow) = (
        without_attribute(without_attribute(quote!(|#inputs| #output #body), "specialize"), "racy"),
        &error.message,
        allow_everything(),
    );
    let failure = assertion(&quote!({ let _ = #copy; false }), message, as_ours(error.span));
    quote!(#allow const _: () = { #failure };)
}

/// Statements that fail with this message unless a constant condition holds. A failed `assert!` would put "evaluation
/// panicked" before the message.
pub fn assertion(condition: &TokenStream, message: &str, span: Span) -> TokenStream {
    has_type(&quote_spanned!(span=> [(); #condition as ::core::primitive::usize]), &quote!([(); 1]), message, span)
}

/// A block that fails with this message unless an expression has the type `()`.
pub fn typed_assertion(value: &TokenStream, message: &str, span: Span) -> TokenStream {
    let statements = has_type(value, &quote!(()), message, span);
    quote!({ #statements })
}

fn has_type(value: &TokenStream, ty: &TokenStream, message: &str, span: Span) -> TokenStream {
    let message = message.replace('{', "{{").replace('}', "}}");
    quote_spanned! {span=>
        #[diagnostic::on_unimplemented(message = #message, label = "in this device code")]
        trait DeviceCodeAgrees {}
        #[diagnostic::do_not_recommend]
        impl DeviceCodeAgrees for #ty {}
        let _: &dyn DeviceCodeAgrees = &#value;
    }
}

/// A statement that fails unless an expression's type has one of the traits of `kernel_core::checks`, with that trait's
/// message. It costs less than an [`assertion`], which defines a trait.
pub fn expect(bound: TokenStream, value: &TokenStream, span: Span, core: &syn::Path) -> TokenStream {
    let checks = super::at_span(quote!(#core::checks), span);
    quote_spanned!(span=> let _: &dyn #checks::#bound = &#value;)
}
