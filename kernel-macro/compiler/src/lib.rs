//! The compiler behind kernel-core's macros. An internal part of it, with no stable interface.
//!
//! A kernel passes through `collect` (gather the source of what it uses), `infer` (types), `lower` (inline it all to
//! `kernel_ir`), that crate's checks and naga's validator, and `expand` (the Rust that launches it). This crate works
//! on `proc_macro2`, so it runs without rustc, and it knows nothing of wgpu.

#[cfg(test)]
mod check_tests;
mod choices;
mod collect;
#[cfg(test)]
mod cost_tests;
mod error;
mod expand;
mod infer;
mod items;
mod lexing;
mod lints;
mod lower;
mod preprocess;
mod source;
mod syntax;
mod typed;
mod types;

pub use error::Error;

use items::Program;
use kernel_ir::Kernel;
use proc_macro2::{Span, TokenStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use typed::Callee;

/// Expands `#[kernel]`.
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    guarded(|| Ok(expand::kernel(arguments, item)))
}

/// Expands `#[device]`.
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    guarded(|| Ok(expand::device(arguments, item)))
}

/// Expands `instantiate!`.
pub fn instantiate(input: TokenStream) -> TokenStream {
    guarded(|| expand::instantiate(input))
}

/// The last link of a device item's chain.
pub fn define(input: TokenStream) -> TokenStream {
    guarded(|| expand::define(input))
}

/// The last link of a kernel's chain.
pub fn compile(input: TokenStream) -> TokenStream {
    guarded(|| expand::compile(input))
}

/// The link for an item that is not marked.
pub fn missing_dependency(input: TokenStream) -> TokenStream {
    collect::missing_dependency(input)
}

/// Compiles the one kernel among some items and modules, which need no `#[device]`. For tests and tools: rustc checks nothing.
pub fn compile_source(source: &str) -> Result<Kernel, Vec<Error>> {
    let program = Program::new();
    let find_kernel = || {
        let scope = collect::declare_source(&program, source)?;
        let is_kernel = |item: &items::Item| item.is_kernel() && infer::own_argument_count(item) == 0;
        let kernel = program.items_in(scope).into_iter().find(|&id| is_kernel(&program.item(id)));
        kernel.ok_or_else(|| Error::new(Span::call_site(), "there is no `#[kernel]` without generics here"))
    };
    compile_instance(&program, &Callee { item: find_kernel().map_err(|error| vec![error])?, arguments: Vec::new() })
}

fn compile_instance(program: &Program, callee: &Callee) -> Result<Kernel, Vec<Error>> {
    let (mut kernel, spans) = lower::lower_kernel(program, callee)?;
    kernel_ir::simplify(&mut kernel);
    let findings = kernel_ir::check::check(&kernel);
    if !findings.is_empty() {
        return Err(findings
            .into_iter()
            .map(|finding| Error::new(spans[finding.location.index()], finding.message))
            .collect());
    }
    kernel_naga::validate(&kernel).map_err(|reason| vec![Error::internal(spans[0], reason)])?;
    Ok(kernel)
}

/// Turns an error, or a panic, which is a bug here, into tokens that report it.
fn guarded(expand: impl FnOnce() -> error::Result<TokenStream>) -> TokenStream {
    let outcome = catch_unwind(AssertUnwindSafe(expand)).unwrap_or_else(|panic| {
        let reason =
            panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Error::internal(Span::call_site(), reason.unwrap_or("the compiler panicked")))
    });
    outcome.unwrap_or_else(|error| expand::compile_error(&error))
}
