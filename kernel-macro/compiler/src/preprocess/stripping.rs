//! Removes each piece of syntax that has a `#[cfg(false)]`.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};

/// Any that is left is in a place where stable Rust allows none, and `normalize` refuses it.
pub fn strip(item: &mut syn::Item) {
    Stripper.visit_item_mut(item);
}

struct Stripper;

/// syn has no way to get at the attributes of any expression, but they are its first tokens.
fn is_kept(syntax: &impl ToTokens) -> bool {
    let mut trees = syntax.to_token_stream().into_iter();
    while let (Some(TokenTree::Punct(pound)), Some(TokenTree::Group(brackets))) = (trees.next(), trees.next())
        && pound.as_char() == '#'
    {
        if brackets.stream().to_string().replace(' ', "") == "cfg(false)" {
            return false;
        }
    }
    true
}

/// For what may have the attribute on its inside, as `#![cfg(..)]`.
fn has_none(attributes: &[syn::Attribute]) -> bool {
    !attributes.iter().any(|attribute| attribute.meta.to_token_stream().to_string().replace(' ', "") == "cfg(false)")
}

fn is_item_kept(item: &syn::Item) -> bool {
    match item {
        syn::Item::Fn(syn::ItemFn { attrs, .. })
        | syn::Item::Impl(syn::ItemImpl { attrs, .. })
        | syn::Item::Mod(syn::ItemMod { attrs, .. })
        | syn::Item::Trait(syn::ItemTrait { attrs, .. }) => has_none(attrs),
        other => is_kept(other),
    }
}

fn retain<T: ToTokens, P: Default>(list: &mut Punctuated<T, P>) {
    if !list.iter().all(is_kept) {
        *list = std::mem::take(list).into_iter().filter(is_kept).collect();
    }
}

/// Writes the methods that visit syntax with one list in it.
macro_rules! lists {
    ($($method:ident($syntax:ident.$list:ident))*) => {$(
        fn $method(&mut self, syntax: &mut syn::$syntax) {
            retain(&mut syntax.$list);
            visit_mut::$method(self, syntax);
        }
    )*};
}

impl VisitMut for Stripper {
    lists! {
        visit_expr_array_mut(ExprArray.elems) visit_expr_call_mut(ExprCall.args) visit_expr_closure_mut(ExprClosure.inputs)
        visit_expr_method_call_mut(ExprMethodCall.args) visit_expr_tuple_mut(ExprTuple.elems)
        visit_fields_named_mut(FieldsNamed.named) visit_fields_unnamed_mut(FieldsUnnamed.unnamed)
        visit_generics_mut(Generics.params) visit_item_enum_mut(ItemEnum.variants)
        visit_pat_struct_mut(PatStruct.fields) visit_signature_mut(Signature.inputs)
    }

    fn visit_expr_struct_mut(&mut self, literal: &mut syn::ExprStruct) {
        retain(&mut literal.fields);
        if literal.rest.is_some() && !literal.fields.empty_or_trailing() {
            literal.fields.push_punct(Default::default());
        }
        visit_mut::visit_expr_struct_mut(self, literal);
    }

    fn visit_expr_match_mut(&mut self, choice: &mut syn::ExprMatch) {
        choice.arms.retain(|arm| has_none(&arm.attrs));
        visit_mut::visit_expr_match_mut(self, choice);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain(|statement| match statement {
            syn::Stmt::Item(item) => is_item_kept(item),
            syn::Stmt::Expr(syn::Expr::Block(inner), _) => has_none(&inner.attrs),
            other => is_kept(other),
        });
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_item_mod_mut(&mut self, module: &mut syn::ItemMod) {
        module.content.iter_mut().for_each(|(_, items)| items.retain(is_item_kept));
        visit_mut::visit_item_mod_mut(self, module);
    }

    fn visit_item_impl_mut(&mut self, block: &mut syn::ItemImpl) {
        block.items.retain(is_kept);
        visit_mut::visit_item_impl_mut(self, block);
    }

    fn visit_item_trait_mut(&mut self, definition: &mut syn::ItemTrait) {
        definition.items.retain(is_kept);
        visit_mut::visit_item_trait_mut(self, definition);
    }
}
