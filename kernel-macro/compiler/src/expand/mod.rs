//! The Rust that the macros write.

mod compile;
mod constant_guard;
mod cross_check;
mod define;
mod device;
mod encode;
mod guards;
mod host_type;
mod instantiate;
mod kernel;
mod parameter;
mod real;
mod report;
mod spelling;

pub use compile::compile;
pub use define::define;
pub use device::device;
pub use guards::{import_guards, peer_guards};
pub use instantiate::instantiate;
pub use kernel::kernel;
pub use report::{assertion, compile_error};

use crate::lints::allow_everything;
use proc_macro_crate::FoundCrate;
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// The path of kernel-core in the crate being compiled, which may have renamed it.
pub fn core_path() -> syn::Path {
    // Asking `proc_macro_crate` starts Cargo, which takes longer than compiling a kernel.
    let manifest = std::env::var_os("CARGO_MANIFEST_DIR")
        .and_then(|folder| std::fs::read_to_string(std::path::Path::new(&folder).join("Cargo.toml")).ok());
    let has_usual_name = manifest
        .is_none_or(|manifest| manifest.contains("\nkernel-core") || manifest.contains("name = \"kernel-core\""));
    let name = match (!has_usual_name).then(|| proc_macro_crate::crate_name("kernel-core")) {
        Some(Ok(FoundCrate::Name(name))) => format_ident!("{name}"),
        _ => format_ident!("kernel_core"),
    };
    syn::Path { leading_colon: Some(Default::default()), ..name.into() }
}

/// Wraps checks in an anonymous constant, or drops them in rust-analyzer, which would take some of them for errors.
fn out_of_sight(items: &TokenStream) -> TokenStream {
    if items.is_empty() || crate::source::is_in_editor() {
        return TokenStream::new();
    }
    let allow = allow_everything();
    quote!(#allow const _: () = { #items };)
}

/// The same tokens, which rustc shows at `span` in its errors.
fn at_span(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = |mut tree| {
        if let TokenTree::Group(group) = &tree {
            tree = Group::new(group.delimiter(), at_span(group.stream(), span)).into();
        }
        // `$crate` means something only with its own hygiene.
        tree.set_span(if matches!(&tree, TokenTree::Ident(word) if word == "$crate") { tree.span() } else { span });
        tree
    };
    tokens.into_iter().map(moved).collect()
}
