//! The choices that inference made in a user's function, which a cross-check has rustc confirm.
//!
//! Syntax is identified by its address, so only syntax that lives as long as the `Program` may be noted here.

use crate::items::{ItemId, ScopeId};
use crate::typed::TypeId;
use crate::types::{Mutable, Ty};
use proc_macro2::Span;

#[derive(Default)]
pub struct Choices {
    /// The type of each literal that has no suffix, and could have another type. A [`Body`](crate::typed::Body) has them sorted.
    pub literals: Vec<(*const syn::ExprLit, TypeId)>,
    pub lookups: Vec<MethodLookup>,
    pub members: Vec<MemberUse>,
    /// The traits that were taken to be in scope, and that no [`MethodLookup`] vouches for.
    pub unseen_traits: Vec<(ItemId, Span)>,
    /// Each indexing that was passed on to the target of a `Deref`, with a flag for each dereference on the way. It is
    /// set where the type was a struct or an enum, and so could have an unmarked `Index`.
    pub indexings: Vec<(*const syn::ExprIndex, Vec<bool>)>,
    pub accesses: Vec<Access>,
    pub namesakes: Vec<Namesakes>,
    pub primitive_constants: Vec<PrimitiveConstant>,
    /// What each method call and path found. It is kept only for a function that is inferred for any arguments.
    pub resolutions: Vec<(*const (), Resolution)>,
}

impl Choices {
    /// Whether any choice is checked beside the body, and not in a copy of it.
    pub fn has_checks_of_names(&self) -> bool {
        self.members.len() + self.unseen_traits.len() + self.accesses.len() + self.namesakes.len() > 0
            || !self.primitive_constants.is_empty()
    }
}

/// The outcome of a lookup, in terms that hold for every instance of a generic function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Resolution {
    pub member: ItemId,
    pub dereferences: usize,
    pub borrow: Option<Mutable>,
}

/// A guess at whether a field or a member of another unit is visible.
pub struct Access {
    pub name: String,
    pub owner: ScopeId,
    pub visibility: syn::Visibility,
    pub is_visible: bool,
    pub span: Span,
}

/// Two variables or labels of one name from different macro expansions, and whether they were taken to be one.
pub struct Namesakes {
    pub used: Span,
    pub declared: Span,
    pub are_one: bool,
}

/// A constant such as `u32::MAX`. rustc would prefer one in a module named `u32`.
pub struct PrimitiveConstant {
    pub primitive: &'static str,
    pub name: String,
    /// Whether it is the standard library's, and not that of a user's trait.
    pub is_standard: bool,
    pub span: Span,
}

/// A standard trait that a type must have for a chosen `impl` to apply, though device code does not see that it has.
pub struct UnseenImpl {
    pub trait_id: ItemId,
    /// The trait's arguments, which start with `Self`.
    pub arguments: Vec<Ty>,
    pub span: Span,
}

/// The receivers that were tried for a method call, up to the one that had the method.
pub struct MethodLookup {
    pub syntax: *const syn::ExprMethodCall,
    pub steps: Vec<Step>,
    /// How the receiver of the last step was borrowed for the method, if it was.
    pub borrow: Option<Mutable>,
    /// The user's trait that has the method, if it was taken to be in scope.
    pub unseen_trait: Option<ItemId>,
}

/// The receiver after one more dereference, or after an array became a slice.
pub struct Step {
    /// The references that the receiver's type starts with, outermost first.
    pub references: Vec<Mutable>,
    /// Whether the receiver may have no size, in which case no method takes it by value.
    pub may_be_unsized: bool,
    pub was_array: bool,
}

/// A member that was found on a type, where it matters whether the type has one of that name as its own.
pub struct MemberUse {
    pub name: String,
    /// It has [`Ty::Unknown`] for each part that cannot be written outside the function, such as a type parameter.
    pub subject: Ty,
    pub is_inherent: bool,
    /// The marked inherent members of this name that the type has for some values of its unknown parts.
    pub marked_namesakes: Vec<ItemId>,
    pub span: Span,
}
