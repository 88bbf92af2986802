//! The compiler sees a kernel before rustc does, so it must survive anything that parses.
//!
//! `KERNEL_TEST_MUTANTS=FIRST..END` chooses the mutants by their seeds. A failure shows the mutant's source.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use std::str::FromStr;

const RECORD: &str = include_str!("differential.rs");
const SOURCES: [&str; 10] = [
    include_str!("closures.rs"),
    include_str!("control.rs"),
    include_str!("items.rs"),
    include_str!("iterators.rs"),
    include_str!("memory.rs"),
    include_str!("patterns.rs"),
    include_str!("programs/algorithms.rs"),
    include_str!("programs/numerics.rs"),
    include_str!("programs/random.rs"),
    include_str!("slices.rs"),
];

/// What a mutation may insert, besides tokens from the kernel itself.
const WORDS: &str =
    "0 1 4294967295 99999999999999999999 0.5 1e99 true () [] [0; 0] _ .. & mut * ! ? - < == = as u8 f32 bool usize
    Self self None Some break continue return loop barrier() shared() panic!() (|| 1) \"text\"";

fn has_attribute(item: &syn::Item, name: &str) -> bool {
    let text = item.to_token_stream().to_string();
    text.split(" fn ").next().unwrap().contains(&format!("# [{name}"))
}

/// The `#[device]` items of a file, out of their modules, and then its kernels, out of their tests.
fn items_of(source: &str) -> (Vec<syn::Item>, Vec<syn::Item>) {
    let (mut items, mut kernels) = (Vec::new(), Vec::new());
    for item in syn::parse_file(source).unwrap().items {
        match item {
            syn::Item::Mod(module) => items.extend(module.content.into_iter().flat_map(|(_, items)| items)),
            syn::Item::Macro(_) | syn::Item::Use(_) => {}
            _ if has_attribute(&item, "device") => items.push(item),
            syn::Item::Fn(test) => {
                kernels.extend(test.block.stmts.into_iter().filter_map(|statement| match statement {
                    syn::Stmt::Item(kernel @ syn::Item::Fn(_)) => Some(kernel),
                    _ => None,
                }))
            }
            _ => {}
        }
    }
    (items, kernels)
}

/// Each seed is the items that a kernel needs, and then the few that get mutated.
fn seeds() -> Vec<(String, TokenStream)> {
    let record = items_of(RECORD).0;
    let mut seeds = Vec::new();
    for source in SOURCES {
        let (items, kernels) = items_of(source);
        let all_but = |skipped: usize| {
            let others = items.iter().enumerate().filter(|&(i, _)| i != skipped).map(|(_, item)| item);
            record.iter().chain(others).map(|item| format!("{}\n", item.to_token_stream())).collect::<String>()
        };
        seeds.extend(kernels.iter().map(|kernel| (all_but(usize::MAX), kernel.to_token_stream())));
        for (position, item) in items.iter().enumerate() {
            if let syn::Item::Fn(function) = item
                && function.sig.to_token_stream().to_string().ends_with("out : & mut Record)")
            {
                let call = format!("{}(a, b, &mut Record {{ slots, len: 0 }})", function.sig.ident);
                let kernel = format!(
                    "#[kernel(workgroup_size = 1)] fn run(a: u32, b: u32, slots: &mut [[u32; 2]]) {{ {call} }}"
                );
                seeds.push((all_but(position) + &kernel, item.to_token_stream()));
            }
        }
    }
    seeds
}

fn flatten(tokens: TokenStream, all: &mut Vec<TokenTree>) {
    for token in tokens {
        all.push(token.clone());
        if let TokenTree::Group(group) = token {
            flatten(group.stream(), all);
        }
    }
}

/// Replaces the token that `flatten` would put at `position`.
fn replace(tokens: TokenStream, position: &mut usize, with: &[TokenTree]) -> TokenStream {
    let mut result = TokenStream::new();
    for token in tokens {
        *position = position.wrapping_sub(1);
        match token {
            _ if *position == usize::MAX => result.extend(with.iter().cloned()),
            TokenTree::Group(group) => {
                result
                    .extend([TokenTree::from(Group::new(group.delimiter(), replace(group.stream(), position, with)))]);
            }
            other => result.extend([other]),
        }
    }
    result
}

fn mutate(tokens: &TokenStream, words: &[TokenTree], rng: &mut fastrand::Rng) -> TokenStream {
    let mut all = Vec::new();
    flatten(tokens.clone(), &mut all);
    let mut position = rng.usize(..all.len());
    let old = all[position].clone();
    let alike: Vec<_> =
        all.iter().filter(|token| std::mem::discriminant(*token) == std::mem::discriminant(&old)).collect();
    let (similar, word) = (alike[rng.usize(..alike.len())].clone(), words[rng.usize(..words.len())].clone());
    let with = match rng.u32(..8) {
        0 => vec![],
        1 => vec![word, old],
        2 => vec![old, word],
        3 | 4 => vec![word],
        _ => vec![similar],
    };
    replace(tokens.clone(), &mut position, &with)
}

#[test]
fn a_mutated_kernel_compiles_or_has_a_located_error() {
    let numbers = std::env::var("KERNEL_TEST_MUTANTS").unwrap_or("0..60".to_owned());
    let (first, end) = numbers.split_once("..").expect("KERNEL_TEST_MUTANTS is a range such as 0..1000");
    let (first, end): (u64, u64) = (first.parse().unwrap(), end.parse().unwrap());
    let count = end - first;
    let (seeds, words): (_, Vec<_>) = (seeds(), TokenStream::from_str(WORDS).unwrap().into_iter().collect());
    let (mut compiled, mut failures) = (0, 0);
    for number in first..end {
        let mut rng = fastrand::Rng::with_seed(number);
        let (fixed, tokens) = &seeds[rng.usize(..seeds.len())];
        let mutants = std::iter::repeat_with(|| mutate(tokens, &words, &mut rng).to_string());
        let mutant = mutants
            .take(1000)
            .find(|mutant| {
                syn::parse_file(mutant).is_ok()
                    && format!("{fixed}{mutant}").replace(' ', "").contains("#[kernel(workgroup_size=")
            })
            .unwrap();
        let source = format!("{fixed}\n{mutant}");
        // Spans belong to their thread, which also keeps their text until it ends.
        let compile = move || match kernel_compiler::compile_source(&source) {
            Ok(_) => Ok(true),
            Err(errors) => match errors
                .iter()
                .find(|error| error.span.source_text().is_none() || error.message.contains("a bug in"))
            {
                None if !errors.is_empty() => Ok(false),
                bad => Err(format!("{bad:?}")),
            },
        };
        let outcome = std::thread::Builder::new().stack_size(8 << 20).spawn(compile).unwrap().join();
        match outcome.unwrap_or_else(|_| Err("a panic".to_owned())) {
            Ok(succeeded) => compiled += u64::from(succeeded),
            Err(failure) => {
                eprintln!("mutant {number} gives {failure}: {mutant}");
                failures += 1;
            }
        }
    }
    eprintln!("{compiled} of {count} mutants compile");
    assert_eq!(failures, 0);
    assert!(compiled > count / 20 && compiled < count, "the mutants are too tame or too wild");
}
