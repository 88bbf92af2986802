//! The choices that inference made in a user's function, which a cross-check has rustc confirm.
//!
//! Syntax is identified by its address, so only syntax that lives as long as the `Program` may be noted here.

use crate::items::ItemId;
use crate::typed::TypeId;
use crate::types::{Mutable, Ty};
use proc_macro2::Span;

#[derive(Default)]
pub struct Choices {
    /// The type of each literal without a suffix.
    pub literals: Vec<(*const syn::ExprLit, TypeId)>,
    pub lookups: Vec<MethodLookup>,
    pub members: Vec<MemberUse>,
    /// The traits that were taken to be in scope, and that no [`MethodLookup`] vouches for.
    pub unseen_traits: Vec<(ItemId, Span)>,
}

/// The receivers that were tried for a method call, up to the one that had the method.
pub struct MethodLookup {
    pub syntax: *const syn::ExprMethodCall,
    pub steps: Vec<Step>,
    /// How the last step was borrowed.
    pub borrow: Option<Mutable>,
    /// The user's trait that has the method, if it was taken to be in scope.
    pub unseen_trait: Option<ItemId>,
}

/// The receiver after one more dereference, or after an array became a slice.
pub struct Step {
    /// The references that its type starts with, outermost first.
    pub references: Vec<Mutable>,
    /// Then no method takes it by value.
    pub may_be_unsized: bool,
    pub was_array: bool,
}

/// A member that was found on a type, where it matters whether the type has one of that name as its own.
pub struct MemberUse {
    pub name: String,
    /// It has [`Ty::Unknown`] for each type parameter.
    pub subject: Ty,
    pub is_inherent: bool,
    pub span: Span,
}
