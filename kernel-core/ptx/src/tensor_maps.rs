//! Tensor maps, which describe a matrix to Hopper's copy engine. The host makes them for each launch.
//!
//! A map has three dimensions: the matrix's columns, its rows, and where it starts in its view, in steps of 16 bytes. So one
//! map serves every matrix of a batch, however the kernel finds them.

use crate::emitter::Emitter;
use kernel_ir::abi::LaunchValues;
use kernel_ir::tile::{RUN_BYTES, TileShape};
use kernel_ir::{BinaryOp, Constant, Expression, MemoryId, Operand, Scalar, UnaryOp};

/// The size of a `CUtensorMap`.
pub const TENSOR_MAP_BYTES: usize = 128;

/// What the host must describe. It reads a strip of a swizzled panel at a time.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorMap {
    /// The view that holds the matrix.
    pub view: usize,
    /// The size of an element.
    pub element_bytes: u32,
    /// The rows of a strip.
    pub strip_rows: u32,
    /// The bytes in a row of a strip, which is also the period of its swizzle.
    pub strip_bytes: u32,
    /// The matrix's rows, columns and stride.
    shape: [Formula; 3],
}

impl TensorMap {
    /// `None` unless the rows, the columns and the stride follow from the launch's parameters.
    pub(crate) fn new(emitter: &Emitter<'_>, view: MemoryId, panel: TileShape, shape: [Operand; 3]) -> Option<Self> {
        let [rows, columns, stride] = shape.map(|operand| Formula::of(emitter, operand));
        Some(Self {
            view: view.index(),
            element_bytes: panel.element.bytes(),
            strip_rows: panel.rows,
            strip_bytes: panel.strip_bytes(),
            shape: [rows?, columns?, stride?],
        })
    }

    /// The sizes of its dimensions, and the strides in bytes of all but the first.
    ///
    /// The driver takes them whatever the launch has. If they are not the kernel's own, it reads nothing through the map.
    pub fn dimensions(&self, launch: &LaunchValues<'_>) -> ([u64; 3], [u64; 2]) {
        let [rows, columns, stride] = self.shape.each_ref().map(|formula| formula.evaluate(launch).bits);
        let (run, side) = (u64::from(RUN_BYTES), |len: u64| len.clamp(1, 1 << 31));
        ([side(columns), side(rows), 1 << 30], [(stride * u64::from(self.element_bytes) / run).max(1) * run, run])
    }
}

/// An expression that the host can work out.
#[derive(Clone, Debug, PartialEq)]
enum Formula {
    Constant(Constant),
    Parameter(usize, Scalar),
    Length(usize),
    Unary(UnaryOp, Box<Self>),
    Binary(BinaryOp, Box<[Self; 2]>),
    Select(Box<[Self; 3]>),
}

impl Formula {
    fn of(emitter: &Emitter<'_>, operand: Operand) -> Option<Self> {
        let of = |operand| Self::of(emitter, operand);
        let value = match operand {
            Operand::Constant(constant) => return Some(Self::Constant(constant)),
            Operand::Value(value) => value,
        };
        Some(match emitter.definitions[value.index()]? {
            Expression::Parameter(id) if emitter.legal.source_of(id).is_none() => {
                Self::Parameter(id.index(), emitter.kernel.parameters[id.index()].ty)
            }
            Expression::Length(view) => Self::Length(view.index()),
            Expression::Unary(op, a) => Self::Unary(op, of(a)?.into()),
            Expression::Binary(op, a, b) => Self::Binary(op, [of(a)?, of(b)?].into()),
            Expression::Select(condition, a, b) => Self::Select([of(condition)?, of(a)?, of(b)?].into()),
            _ => return None,
        })
    }

    fn evaluate(&self, launch: &LaunchValues<'_>) -> Constant {
        match self {
            Self::Constant(constant) => *constant,
            Self::Parameter(position, ty) => Constant::new(*ty, launch.scalars[*position]),
            Self::Length(view) => launch.views[*view].len.into(),
            Self::Unary(op, a) => op.apply(a.evaluate(launch)),
            Self::Binary(op, sides) => op.apply(sides[0].evaluate(launch), sides[1].evaluate(launch)),
            Self::Select(parts) => parts[if parts[0].evaluate(launch).bits != 0 { 1 } else { 2 }].evaluate(launch),
        }
    }
}
