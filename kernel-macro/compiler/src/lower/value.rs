//! What expressions evaluate to while compiling: trees whose leaves are the IR's operands.
//!
//! A GPU has no pointers. Every call is inlined, so a reference is simply the [`Place`] that it points to.

use super::Frame;
use super::layout::{Layout, Shape};
use super::slots::{ReferenceSlot, StaticSlot};
use crate::typed::{Body, Callee, Closure, Iteration};
use crate::types::Ty;
use kernel_ir::{Address, Constant, LocationId, MemoryId, Operand, Scalar, Type, VariableId};
use std::rc::Rc;

#[derive(Clone)]
pub enum Value {
    /// A number or a cooperative matrix.
    Scalar(Operand),
    Fields(Rc<[Value]>),
    Reference(Rc<Pointer>),
    Callable(Rc<Callable>),
    Text(Rc<str>),
    /// The private memory of a tile, which no longer changes.
    Tile(MemoryId),
    /// No value at all: `()`, the fields of another variant, or the result of a panic. It reads as zeros.
    Absent,
}

/// Where a value lives.
#[derive(Clone)]
pub enum Place {
    /// An immutable variable or a temporary.
    Fixed(Value),
    Variable(VariableId, Type),
    Fields(Rc<[Place]>),
    Memory(Address),
    /// The private memory of a variable that holds a tile.
    Tile(MemoryId),
    /// The elements of an array that is in registers, from some position on.
    Window(Rc<[Place]>, Operand),
    /// One of several places, by a number that is known only at run time.
    Choice(Operand, Rc<[Place]>),
    Reference(Rc<ReferenceSlot>),
    Static(Rc<StaticSlot>),
}

#[derive(Clone)]
pub struct Pointer {
    pub place: Place,
    /// The length, if it points to a slice.
    pub len: Option<Operand>,
}

pub enum Callable {
    Function(Callee),
    Constructor(Ty, usize),
    Closure {
        body: Rc<Body>,
        closure: Rc<Closure>,
        caller: Option<LocationId>,
        /// One for each of [`Closure::captures`], and then one for each of [`Closure::copied`].
        captures: Vec<Capture>,
    },
    /// The body of a `for` loop, which runs in the frame of the function around it.
    Iteration(Rc<Frame>, Rc<Iteration>),
}

/// A place that a closure uses from outside itself.
#[derive(Clone)]
pub struct Capture {
    pub place: Place,
    /// Whether the place is the closure's own, and so is copied with it.
    pub owned: bool,
}

impl Value {
    pub fn constant(&self) -> Option<Constant> {
        if let Self::Scalar(operand) = self { operand.constant() } else { None }
    }

    /// The value of a constant integer. One of 128 bits has two halves.
    pub fn integer(&self) -> Option<i128> {
        match self {
            Self::Fields(halves) if let [low, high] = &**halves => {
                Some(high.constant()?.integer() << 64 | low.constant()?.integer())
            }
            _ => self.constant().map(Constant::integer),
        }
    }

    pub fn operand(&self, ty: Scalar) -> Operand {
        if let Self::Scalar(operand) = self { *operand } else { Constant::new(ty, 0).into() }
    }

    pub fn part(&self, index: usize) -> Self {
        if let Self::Fields(parts) = self { parts.get(index).cloned().unwrap_or(Self::Absent) } else { Self::Absent }
    }

    pub fn pointer(&self) -> Pointer {
        match self {
            Self::Reference(pointer) => (**pointer).clone(),
            text @ Self::Text(_) => Place::Fixed(text.clone()).into(),
            _ => Place::Fixed(Self::Absent).into(),
        }
    }

    /// The scalars of a plain value, in order.
    pub fn flatten(&self, layout: &Layout, scalars: &mut Vec<Operand>) {
        match layout.shape {
            Shape::Scalar(cell) => scalars.push(self.operand(cell.ty)),
            _ => layout.parts().iter().enumerate().for_each(|(i, (_, part))| self.part(i).flatten(part, scalars)),
        }
    }

    /// The reverse of [`flatten`](Self::flatten).
    pub fn assemble(layout: &Layout, scalars: &mut impl Iterator<Item = Operand>) -> Self {
        match layout.shape {
            Shape::Scalar(_) => scalars.next().map_or(Self::Absent, Self::Scalar),
            _ => Self::Fields(layout.parts().iter().map(|(_, part)| Self::assemble(part, scalars)).collect()),
        }
    }

    /// The value with each of its plain parts replaced. `None` unless all else in it is a reference to a constant.
    pub fn map_plain(&self, layout: &Layout, replace: &mut impl FnMut(&Self, &Layout) -> Self) -> Option<Self> {
        let is_to_constant = |pointer: &Pointer| {
            matches!(&pointer.place, Place::Fixed(value) if value.is_constant())
                && pointer.slice_len().constant().is_some()
        };
        match (self, &layout.shape) {
            _ if layout.is_plain => Some(replace(self, layout)),
            (Self::Fields(_), Shape::Fields(_) | Shape::Array(..)) => {
                let parts = layout.parts();
                let parts = parts.iter().enumerate().map(|(i, (_, part))| self.part(i).map_plain(part, replace));
                parts.collect::<Option<_>>().map(Self::Fields)
            }
            (Self::Reference(pointer), _) if is_to_constant(pointer) => Some(self.clone()),
            _ => None,
        }
    }

    /// Whether the value is made of constants alone.
    pub fn is_constant(&self) -> bool {
        match self {
            Self::Fields(parts) => parts.iter().all(Self::is_constant),
            other => matches!(other, Self::Absent | Self::Scalar(Operand::Constant(_))),
        }
    }

    /// Whether two values are known to be identical. Equal values that were computed apart may give false.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => a == b,
            (Self::Fields(a), Self::Fields(b)) => {
                Rc::ptr_eq(a, b) || (a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.is_same(b)))
            }
            (Self::Reference(a), Self::Reference(b)) => a.len == b.len && a.place.is_same(&b.place),
            (Self::Callable(a), Self::Callable(b)) => Rc::ptr_eq(a, b),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Tile(a), Self::Tile(b)) => a == b,
            (a, b) => matches!((a, b), (Self::Absent, Self::Absent)),
        }
    }
}

impl Place {
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fixed(a), Self::Fixed(b)) => a.is_same(b),
            (Self::Variable(a, _), Self::Variable(b, _)) => a == b,
            (Self::Fields(a), Self::Fields(b)) => Rc::ptr_eq(a, b),
            (Self::Memory(a), Self::Memory(b)) => a == b,
            (Self::Tile(a), Self::Tile(b)) => a == b,
            (Self::Window(a, i), Self::Window(b, j)) | (Self::Choice(i, a), Self::Choice(j, b)) => {
                Rc::ptr_eq(a, b) && i == j
            }
            (Self::Reference(a), Self::Reference(b)) => Rc::ptr_eq(a, b),
            (Self::Static(a), Self::Static(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Pointer {
    pub fn slice_len(&self) -> Operand {
        self.len.unwrap_or_else(|| 0u32.into())
    }
}

impl From<Place> for Pointer {
    fn from(place: Place) -> Self {
        Self { place, len: None }
    }
}

impl From<Pointer> for Value {
    fn from(pointer: Pointer) -> Self {
        Self::Reference(Rc::new(pointer))
    }
}

impl From<Operand> for Value {
    fn from(operand: Operand) -> Self {
        Self::Scalar(operand)
    }
}
