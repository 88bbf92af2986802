//! One item, reduced from syn's form to what the compiler needs.

use super::attributes::{self, Derives};
use super::packing::Pack;
use super::{ItemId, ScopeId, Segment};
use crate::error::{Error, Result, refuse};
use crate::syntax::{
    KernelOptions, allows_unsized, anonymous_parameters, mentions_question_mark, name_of, parameter_name,
};
use proc_macro2::Span;
use std::cell::OnceCell;
use std::rc::Rc;
use syn::visit::Visit;
use syn::{Attribute, Expr, Generics, Type, TypeParamBound, Visibility};

pub struct Item {
    pub name: String,
    pub span: Span,
    pub scope: ScopeId,
    /// The `impl` or `trait` that the item is a member of.
    pub parent: Option<ItemId>,
    pub visibility: Visibility,
    pub generics: Generics,
    /// The names of its type and const parameters, after `Self` for a trait.
    pub parameter_names: Vec<Rc<str>>,
    /// What a trait asks of this associated type.
    pub bounds: Vec<TypeParamBound>,
    pub kind: ItemKind,
}

pub enum ItemKind {
    Function(Box<Function>),
    Const {
        ty: Box<Type>,
        value: Option<Box<Expr>>,
    },
    /// A type alias or an associated type.
    Alias(Option<Box<Type>>),
    Adt(Adt),
    Trait {
        supertraits: Vec<TypeParamBound>,
    },
    Impl {
        trait_path: Option<syn::Path>,
        self_ty: Box<Type>,
    },
    /// An item of a device module that is for the host alone, with the error for a kernel that names it.
    Refused(Error),
}

pub struct Function {
    pub signature: syn::Signature,
    pub body: Option<syn::Block>,
    /// A library function's body, left packed because most callers need only the signature.
    pub packed_body: Option<&'static [u8]>,
    unpacked_body: OnceCell<syn::Block>,
    /// How many of its parameters' types are `impl Trait`.
    pub anonymous_parameters: usize,
    /// A kernel's workgroup size. It is empty for any other function.
    pub workgroup_size: Vec<Expr>,
    /// Whether it is a kernel that asks for `fast_math`.
    pub fast_math: bool,
    /// Whether it has `#[inline(never)]`.
    pub is_never_inlined: bool,
}

/// How a method takes `self`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    Value,
    Reference { mutable: bool },
}

/// A struct, which has one variant, or an enum.
pub struct Adt {
    pub is_enum: bool,
    pub variants: Vec<Variant>,
    /// The names of its standard derives.
    pub derives: Vec<String>,
    /// The standard derives that are written without a path.
    pub lone_derives: Vec<Segment>,
    /// Whether its derived `Clone` is `*self`, which calls no field's `clone`.
    pub clones_by_copying: bool,
    /// The words inside its `repr` attributes.
    pub repr: Vec<String>,
}

pub struct Variant {
    pub name: String,
    /// The name and the type of each field. A tuple field's name is its position.
    pub fields: Vec<(String, Type)>,
    pub field_visibilities: Vec<Visibility>,
    pub style: FieldStyle,
    pub discriminant: Option<Expr>,
    pub is_default: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FieldStyle {
    Named,
    Tuple,
    Unit,
}

impl Item {
    /// Reduces an item, and hands back the members of an `impl` or a `trait` apart.
    pub fn new(item: syn::Item, scope: ScopeId) -> Result<(Self, Vec<Self>)> {
        let mut visibility = Visibility::Inherited;
        if scope != ScopeId::LIBRARY {
            match &item {
                syn::Item::Struct(syn::ItemStruct { attrs, vis, .. })
                | syn::Item::Enum(syn::ItemEnum { attrs, vis, .. }) => {
                    visibility = vis.clone();
                    attributes::refuse_macros(attrs)?;
                }
                syn::Item::Fn(syn::ItemFn { attrs, .. })
                | syn::Item::Const(syn::ItemConst { attrs, .. })
                | syn::Item::Static(syn::ItemStatic { attrs, .. })
                | syn::Item::Type(syn::ItemType { attrs, .. })
                | syn::Item::Trait(syn::ItemTrait { attrs, .. })
                | syn::Item::Impl(syn::ItemImpl { attrs, .. }) => attributes::refuse_macros(attrs)?,
                _ => {}
            }
        }
        let named = |ident: &syn::Ident, generics, kind| Self::named(ident, scope, generics, kind);
        let item = match item {
            syn::Item::Fn(item) => Self::function(&item.attrs, item.sig, Some(*item.block), scope)?,
            syn::Item::Const(item) => {
                named(&item.ident, item.generics, ItemKind::Const { ty: item.ty, value: Some(item.expr) })
            }
            syn::Item::Type(item) => named(&item.ident, item.generics, ItemKind::Alias(Some(item.ty))),
            syn::Item::Struct(item) => {
                let variants = vec![Variant::new(&item.ident, &[], item.fields, None)];
                let adt = Adt::new(false, variants, &item.attrs, &item.generics);
                named(&item.ident, item.generics, ItemKind::Adt(adt))
            }
            syn::Item::Enum(item) => {
                let variants = item.variants.into_iter();
                let variants =
                    variants.map(|v| Variant::new(&v.ident, &v.attrs, v.fields, v.discriminant.map(|d| d.1)));
                let adt = Adt::new(true, variants.collect(), &item.attrs, &item.generics);
                named(&item.ident, item.generics, ItemKind::Adt(adt))
            }
            syn::Item::Trait(item) => {
                let members = item.items.into_iter().map(|member| Self::trait_member(member, scope));
                let kind = ItemKind::Trait { supertraits: item.supertraits.into_iter().collect() };
                return Ok((named(&item.ident, item.generics, kind), members.collect::<Result<_>>()?));
            }
            syn::Item::Impl(item) => {
                if item.trait_.as_ref().is_some_and(|(path, _)| crate::syntax::last_segment(path).ident == "Drop") {
                    refuse!(item.impl_token.span, "kernels run no destructors: remove this, and call a method instead");
                }
                let members = item.items.into_iter().map(|member| Self::impl_member(member, scope));
                let span = item.impl_token.span;
                let kind = ItemKind::Impl { trait_path: item.trait_.map(|(path, _)| path), self_ty: item.self_ty };
                let header = Self::with_name(String::new(), span, scope, item.generics, kind);
                return Ok((header, members.collect::<Result<_>>()?));
            }
            // Nothing in device code can compare addresses, or make a value with interior mutability.
            syn::Item::Static(item) if matches!(item.mutability, syn::StaticMutability::None) => {
                named(&item.ident, Generics::default(), ItemKind::Const { ty: item.ty, value: Some(item.expr) })
            }
            syn::Item::Static(item) => {
                refuse!(item.static_token.span, "a GPU has no mutable statics: use `shared()`, or pass a buffer")
            }
            syn::Item::Mod(item) => {
                refuse!(
                    item.mod_token.span,
                    "a body in device code cannot hold a module: move it out, and mark it `#[device]`"
                )
            }
            syn::Item::Union(item) => {
                refuse!(item.union_token.span, "kernels have no unions: use an enum, or `to_bits` and `from_bits`")
            }
            other => refuse!(
                syn::spanned::Spanned::span(&other),
                "device code cannot see through macros or `extern` items: write the items out, or have the macro write the whole `#[device]` item"
            ),
        };
        Ok((Self { visibility, ..item }, Vec::new()))
    }

    fn named(ident: &syn::Ident, scope: ScopeId, generics: Generics, kind: ItemKind) -> Self {
        Self::with_name(name_of(ident), ident.span(), scope, generics, kind)
    }

    pub(super) fn with_name(name: String, span: Span, scope: ScopeId, generics: Generics, kind: ItemKind) -> Self {
        let mut item = Self {
            name,
            span,
            scope,
            parent: None,
            visibility: Visibility::Inherited,
            generics,
            parameter_names: Vec::new(),
            bounds: Vec::new(),
            kind,
        };
        let subject = item.is_trait().then(|| "Self".to_owned());
        item.parameter_names = subject.into_iter().chain(item.parameters().map(parameter_name)).map(Rc::from).collect();
        item
    }

    pub fn function(
        attrs: &[Attribute],
        mut signature: syn::Signature,
        body: Option<syn::Block>,
        scope: ScopeId,
    ) -> Result<Self> {
        if let Some(token) = signature.asyncness {
            refuse!(token.span, "device code cannot be `async`: remove it, and await the launch on the host");
        }
        let KernelOptions { workgroup_size, fast_math, .. } =
            match attrs.iter().find(|attribute| attribute.path().is_ident("kernel")) {
                Some(attribute) => attribute.parse_args()?,
                None => KernelOptions::default(),
            };
        let anonymous_parameters = anonymous_parameters(&signature).len();
        let (ident, generics) = (signature.ident.clone(), std::mem::take(&mut signature.generics));
        Ok(Self::named(
            &ident,
            scope,
            generics,
            ItemKind::Function(Box::new(Function {
                signature,
                body,
                packed_body: None,
                unpacked_body: OnceCell::new(),
                anonymous_parameters,
                workgroup_size,
                fast_math,
                is_never_inlined: super::attributes::is_never_inlined(attrs),
            })),
        ))
    }

    pub fn trait_member(member: syn::TraitItem, scope: ScopeId) -> Result<Self> {
        if let syn::TraitItem::Fn(syn::TraitItemFn { attrs, .. })
        | syn::TraitItem::Const(syn::TraitItemConst { attrs, .. })
        | syn::TraitItem::Type(syn::TraitItemType { attrs, .. }) = &member
        {
            attributes::refuse_macros(attrs)?;
        }
        Ok(match member {
            syn::TraitItem::Fn(member) => Self::function(&[], member.sig, member.default, scope)?,
            syn::TraitItem::Const(member) => {
                let kind = ItemKind::Const {
                    ty: Box::new(member.ty),
                    value: member.default.map(|(_, value)| Box::new(value)),
                };
                Self::named(&member.ident, scope, member.generics, kind)
            }
            syn::TraitItem::Type(member) => {
                let kind = ItemKind::Alias(member.default.map(|(_, ty)| Box::new(ty)));
                Self {
                    bounds: member.bounds.into_iter().collect(),
                    ..Self::named(&member.ident, scope, member.generics, kind)
                }
            }
            other => refuse!(
                syn::spanned::Spanned::span(&other),
                "device code cannot see through macros: write the members out"
            ),
        })
    }

    fn impl_member(member: syn::ImplItem, scope: ScopeId) -> Result<Self> {
        if let syn::ImplItem::Fn(syn::ImplItemFn { attrs, .. })
        | syn::ImplItem::Const(syn::ImplItemConst { attrs, .. })
        | syn::ImplItem::Type(syn::ImplItemType { attrs, .. }) = &member
        {
            attributes::refuse_macros(attrs)?;
        }
        Ok(match member {
            syn::ImplItem::Fn(member) => {
                Self { visibility: member.vis, ..Self::function(&[], member.sig, Some(member.block), scope)? }
            }
            syn::ImplItem::Const(member) => {
                let kind = ItemKind::Const { ty: Box::new(member.ty), value: Some(Box::new(member.expr)) };
                Self { visibility: member.vis, ..Self::named(&member.ident, scope, member.generics, kind) }
            }
            syn::ImplItem::Type(member) => {
                Self::named(&member.ident, scope, member.generics, ItemKind::Alias(Some(Box::new(member.ty))))
            }
            other => refuse!(
                syn::spanned::Spanned::span(&other),
                "device code cannot see through macros: write the members out"
            ),
        })
    }

    /// The constant expressions in its types, bounds and discriminants, other than literals and paths.
    pub fn constant_expressions(&self) -> Vec<&Expr> {
        struct Finder<'a>(Vec<&'a Expr>);
        impl<'a> Visit<'a> for Finder<'a> {
            fn visit_attribute(&mut self, _: &Attribute) {}

            fn visit_expr(&mut self, expr: &'a Expr) {
                self.0.extend((!matches!(expr, Expr::Lit(_) | Expr::Path(_))).then_some(expr));
            }
        }
        let mut finder = Finder(Vec::new());
        finder.visit_generics(&self.generics);
        self.bounds.iter().for_each(|bound| finder.visit_type_param_bound(bound));
        match &self.kind {
            ItemKind::Function(function) => finder.visit_signature(&function.signature),
            ItemKind::Const { ty, .. } | ItemKind::Alias(Some(ty)) => finder.visit_type(ty),
            ItemKind::Alias(None) | ItemKind::Refused(_) => {}
            ItemKind::Adt(adt) => {
                for variant in &adt.variants {
                    variant.fields.iter().for_each(|(_, ty)| finder.visit_type(ty));
                    variant.discriminant.iter().for_each(|value| finder.visit_expr(value));
                }
            }
            ItemKind::Trait { supertraits } => {
                supertraits.iter().for_each(|bound| finder.visit_type_param_bound(bound))
            }
            ItemKind::Impl { trait_path, self_ty } => {
                trait_path.iter().for_each(|path| finder.visit_path(path));
                finder.visit_type(self_ty);
            }
        }
        finder.0
    }

    pub fn as_function(&self) -> Option<&Function> {
        match &self.kind {
            ItemKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn as_adt(&self) -> Option<&Adt> {
        match &self.kind {
            ItemKind::Adt(adt) => Some(adt),
            _ => None,
        }
    }

    pub fn derives(&self, name: &str) -> bool {
        self.as_adt().is_some_and(|adt| adt.derives.iter().any(|derive| derive == name))
    }

    pub fn variants(&self) -> &[Variant] {
        self.as_adt().map_or(&[], |adt| &adt.variants)
    }

    /// The position of an enum's variant.
    pub fn variant(&self, name: &str) -> Option<usize> {
        self.as_adt().filter(|adt| adt.is_enum)?.variants.iter().position(|variant| variant.name == name)
    }

    pub fn is_kernel(&self) -> bool {
        self.as_function().is_some_and(|function| !function.workgroup_size.is_empty())
    }

    pub fn is_generic(&self) -> bool {
        self.parameters().next().is_some()
    }

    /// Whether its generics ask anything of their arguments.
    pub fn has_bounds(&self) -> bool {
        self.generics.where_clause.is_some()
            || self.generics.type_params().any(|parameter| !parameter.bounds.is_empty())
    }

    /// Whether its generics or its parameters have a `?Sized`.
    pub fn allows_unsized(&self) -> bool {
        let anonymous = self.as_function().filter(|function| function.anonymous_parameters > 0);
        allows_unsized(&self.generics)
            || anonymous.is_some_and(|function| mentions_question_mark(&function.signature.inputs))
    }

    pub fn is_trait(&self) -> bool {
        matches!(self.kind, ItemKind::Trait { .. })
    }

    /// Whether it is a function or a constant, rather than a type or a trait.
    pub fn is_value(&self) -> bool {
        matches!(self.kind, ItemKind::Function(_) | ItemKind::Const { .. })
    }

    /// Its type and const parameters.
    pub fn parameters(&self) -> impl Iterator<Item = &syn::GenericParam> {
        self.generics.params.iter().filter(|parameter| !matches!(parameter, syn::GenericParam::Lifetime(_)))
    }
}

impl Function {
    /// Its body, be it the user's or the library's.
    pub fn block(&self) -> Option<&syn::Block> {
        match self.packed_body {
            Some(mut bytes) => Some(self.unpacked_body.get_or_init(|| Pack::unpack(&mut bytes))),
            None => self.body.as_ref(),
        }
    }
}

impl Adt {
    fn new(is_enum: bool, variants: Vec<Variant>, attrs: &[Attribute], generics: &Generics) -> Self {
        let Derives { names, lone_names, is_copy_before_clone } = Derives::new(attrs);
        let clones_by_copying = is_copy_before_clone && generics.type_params().next().is_none();
        Self {
            is_enum,
            variants,
            derives: names,
            lone_derives: lone_names,
            clones_by_copying,
            repr: attributes::repr(attrs),
        }
    }
}

impl Variant {
    fn new(ident: &syn::Ident, attrs: &[Attribute], fields: syn::Fields, discriminant: Option<Expr>) -> Self {
        let style = match fields {
            syn::Fields::Named(_) => FieldStyle::Named,
            syn::Fields::Unnamed(_) => FieldStyle::Tuple,
            syn::Fields::Unit => FieldStyle::Unit,
        };
        let field_visibilities = fields.iter().map(|field| field.vis.clone()).collect();
        let fields = fields.into_iter().enumerate();
        let fields = fields.map(|(i, field)| (field.ident.as_ref().map_or_else(|| i.to_string(), name_of), field.ty));
        let is_default = attrs.iter().any(|attribute| attribute.path().is_ident("default"));
        Self { name: name_of(ident), fields: fields.collect(), field_visibilities, style, discriminant, is_default }
    }

    pub fn field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|(field, _)| field == name)
    }
}
