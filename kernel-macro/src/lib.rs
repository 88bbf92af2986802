//! The procedural macros of `kernel-core`, which documents them. Use them through that crate.

use proc_macro::TokenStream;

#[proc_macro_attribute]
#[expect(missing_docs, reason = "kernel-core documents its re-export")]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    kernel_compiler::kernel(arguments.into(), item.into()).into()
}

#[proc_macro_attribute]
#[expect(missing_docs, reason = "kernel-core documents its re-export")]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    kernel_compiler::device(arguments.into(), item.into()).into()
}

#[proc_macro]
#[expect(missing_docs, reason = "kernel-core documents its re-export")]
pub fn instantiate(input: TokenStream) -> TokenStream {
    kernel_compiler::instantiate(input.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn define(input: TokenStream) -> TokenStream {
    kernel_compiler::define(input.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn compile(input: TokenStream) -> TokenStream {
    kernel_compiler::compile(input.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn missing_dependency(input: TokenStream) -> TokenStream {
    kernel_compiler::missing_dependency(input.into()).into()
}
