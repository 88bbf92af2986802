//! Rust's types, as far as kernels have them.

use crate::items::{ItemId, Program};
use kernel_ir::Scalar;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool,
    Char,
    Int(IntTy),
    F32,
    F64,
    Never,
    Str,
    Tuple(Rc<[Ty]>),
    /// An array, with the type of its elements and its length.
    Array(Rc<[Ty; 2]>),
    Slice(Rc<Ty>),
    Ref(Rc<Ty>, Mutable),
    Adt(ItemId, Rc<[Ty]>),
    /// A closure or a function, with its parameters' types and then its result's. Only the value tells which function
    /// it is.
    Function(Rc<[Ty]>),
    /// A const generic argument.
    Const(i128),
    /// A type that only bounds describe, in a generic function that is inferred for any arguments: the function's
    /// parameter at some position, an associated type with its trait's arguments, or a callee's `impl Trait`.
    Abstract(ItemId, Rc<[Ty]>),
    /// During inference only: a type that is not known yet.
    Variable(u32),
    /// During inference only: what a type parameter stands for. rustc finds methods on it through its bounds.
    Parameter(Rc<Ty>),
    /// During inference only: the type of something that has an error.
    Unknown,
}

pub type Mutable = bool;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntTy {
    pub bits: u8,
    pub signed: bool,
    /// `usize` or `isize`, which have 64 bits, as on the host.
    pub pointer_sized: bool,
}

impl IntTy {
    pub const fn new(bits: u8, signed: bool) -> Self {
        Self { bits, signed, pointer_sized: false }
    }

    pub fn min(self) -> i128 {
        if self.signed { i128::MIN >> (128 - self.bits) } else { 0 }
    }

    /// That of `u128` comes out as its bits, which read as -1.
    pub fn max(self) -> i128 {
        (u128::MAX >> (128 - self.bits + u8::from(self.signed))).cast_signed()
    }

    /// Whether every value of the other type is one of this.
    pub fn holds(self, other: Self) -> bool {
        if self.signed == other.signed { self.bits >= other.bits } else { self.signed && self.bits > other.bits }
    }

    /// Wraps a value into this type's range, as a cast to it does. The type has at most 64 bits, as for the next.
    pub fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.min()).rem_euclid(1 << self.bits) + self.min()
    }

    pub fn scalar(self) -> Scalar {
        match (self.bits == 64, self.signed) {
            (false, false) => Scalar::U32,
            (false, true) => Scalar::I32,
            (true, false) => Scalar::U64,
            (true, true) => Scalar::I64,
        }
    }
}

impl Ty {
    pub const U8: Self = Self::Int(IntTy::new(8, false));
    pub const U32: Self = Self::Int(IntTy::new(32, false));
    pub const U64: Self = Self::Int(IntTy::new(64, false));
    pub const I32: Self = Self::Int(IntTy::new(32, true));
    pub const USIZE: Self = Self::Int(IntTy { bits: 64, signed: false, pointer_sized: true });

    pub fn unit() -> Self {
        Self::Tuple(Rc::new([]))
    }

    pub fn array(element: Self, len: Self) -> Self {
        Self::Array(Rc::new([element, len]))
    }

    pub fn reference(self, mutable: Mutable) -> Self {
        Self::Ref(Rc::new(self), mutable)
    }

    pub fn primitive(name: &str) -> Option<Self> {
        let signed = name.starts_with('i');
        Some(match name {
            "bool" => Self::Bool,
            "char" => Self::Char,
            "f32" => Self::F32,
            "f64" => Self::F64,
            "str" => Self::Str,
            "u8" | "i8" => Self::Int(IntTy::new(8, signed)),
            "u16" | "i16" => Self::Int(IntTy::new(16, signed)),
            "u32" | "i32" => Self::Int(IntTy::new(32, signed)),
            "u64" | "i64" => Self::Int(IntTy::new(64, signed)),
            "u128" | "i128" => Self::Int(IntTy::new(128, signed)),
            "usize" | "isize" => Self::Int(IntTy { bits: 64, signed, pointer_sized: true }),
            _ => return None,
        })
    }

    pub fn primitive_name(&self) -> Option<&'static str> {
        Some(match self {
            Self::Bool => "bool",
            Self::Char => "char",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Str => "str",
            Self::Int(int) => {
                let width = if int.pointer_sized { 5 } else { int.bits.ilog2() as usize - 3 };
                [["u8", "u16", "u32", "u64", "u128", "usize"], ["i8", "i16", "i32", "i64", "i128", "isize"]]
                    [usize::from(int.signed)][width]
            }
            _ => return None,
        })
    }

    /// Whether it is a number, a `bool` or a `char`.
    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Char | Self::Int(_) | Self::F32 | Self::F64)
    }

    /// Whether it is `u128` or `i128`, which are held as a low and a high `u64`.
    pub fn is_int128(&self) -> bool {
        matches!(self, Self::Int(IntTy { bits: 128, .. }))
    }

    /// The register that holds it, if one does.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Bool => Some(Scalar::Bool),
            Self::Char => Some(Scalar::U32),
            Self::Int(int) if int.bits <= 64 => Some(int.scalar()),
            Self::F32 => Some(Scalar::F32),
            Self::F64 => Some(Scalar::F64),
            _ => None,
        }
    }

    /// Whether the type's operators also take references to it, as those of numbers, `f16`, `Wrapping` and glam do.
    pub fn is_standard_number(&self, program: &Program) -> bool {
        self.is_primitive() || matches!(self, Self::Adt(id, _) if program.in_library(*id))
    }

    /// Whether it is one of the library's types that Rust has by no path that we know, as the iterator adaptors are.
    pub fn is_nameless(&self, program: &Program) -> bool {
        matches!(self, Self::Adt(id, _) if program.in_library(*id) && program.rust_path(*id).is_none())
            && self.glam_name(program).is_none()
    }

    /// Whether it is a struct or an enum of the user's.
    pub fn is_users(&self, program: &Program) -> bool {
        matches!(self, Self::Adt(id, _) if !program.in_library(*id))
    }

    /// The name of glam's vector that this stands for.
    pub fn glam_name(&self, program: &Program) -> Option<String> {
        let Self::Adt(id, parts) = self else { return None };
        let len = program.library_name(*id)?.strip_prefix("Vector")?;
        let prefixes = [(Self::F32, ""), (Self::F64, "D"), (Self::I32, "I"), (Self::U32, "U"), (Self::Bool, "B")];
        prefixes.iter().find(|(element, _)| *element == parts[0]).map(|(_, prefix)| format!("{prefix}Vec{len}"))
    }

    /// The element and the length of an array whose length is known.
    pub fn as_array(&self) -> Option<(&Self, usize)> {
        match self {
            Self::Array(parts) => match parts[1] {
                Self::Const(len) => Some((&parts[0], usize::try_from(len).ok()?)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The element of an array or a slice.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Array(parts) => Some(&parts[0]),
            Self::Slice(element) => Some(element),
            _ => None,
        }
    }

    pub fn without_references(&self) -> &Self {
        match self {
            Self::Ref(inner, _) => inner.without_references(),
            other => other,
        }
    }

    /// The types that this type is directly built from.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Tuple(parts) | Self::Adt(_, parts) | Self::Abstract(_, parts) | Self::Function(parts) => parts,
            Self::Array(parts) => &**parts,
            Self::Slice(inner) | Self::Ref(inner, _) | Self::Parameter(inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    pub fn map_parts(&self, mut map: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Tuple(parts) => Self::Tuple(parts.iter().map(map).collect()),
            Self::Adt(id, parts) => Self::Adt(*id, parts.iter().map(map).collect()),
            Self::Abstract(id, parts) => Self::Abstract(*id, parts.iter().map(map).collect()),
            Self::Function(parts) => Self::Function(parts.iter().map(map).collect()),
            Self::Array(parts) => Self::array(map(&parts[0]), map(&parts[1])),
            Self::Slice(inner) => Self::Slice(Rc::new(map(inner))),
            Self::Ref(inner, mutable) => map(inner).reference(*mutable),
            Self::Parameter(inner) => Self::Parameter(Rc::new(map(inner))),
            other => other.clone(),
        }
    }

    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.contains(test))
    }

    /// The type's name as the user would write it, for messages.
    pub fn describe(&self, program: &Program) -> String {
        let list = |parts: &[Self]| parts.iter().map(|part| part.describe(program)).collect::<Vec<_>>().join(", ");
        match self {
            _ if let Some(name) = self.glam_name(program) => name,
            Self::Never => "!".to_owned(),
            Self::Tuple(parts) => format!("({})", list(parts)),
            Self::Array(parts) => format!("[{}; {}]", list(&parts[..1]), list(&parts[1..])),
            Self::Slice(element) => format!("[{}]", element.describe(program)),
            Self::Ref(inner, mutable) => format!("&{}{}", if *mutable { "mut " } else { "" }, inner.describe(program)),
            Self::Adt(id, parts) if parts.is_empty() => program.name(*id),
            Self::Adt(id, parts) => format!("{}<{}>", program.name(*id), list(parts)),
            Self::Function(parts) => format!("impl Fn({})", list(&parts[..parts.len() - 1])),
            Self::Const(value) => value.to_string(),
            Self::Parameter(inner) => inner.describe(program),
            other => other.primitive_name().unwrap_or("_").to_owned(),
        }
    }
}
