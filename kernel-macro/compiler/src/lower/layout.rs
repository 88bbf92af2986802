//! How a type breaks into scalars, and where each lies in memory.

use crate::error::{Result, refuse};
use crate::infer;
use crate::items::Program;
use crate::typed::Projection;
use crate::types::Ty;
use kernel_ir::tile::TileShape;
use kernel_ir::{MatrixRole, MatrixType, MemoryType, Scalar};
use proc_macro2::Span;
use std::rc::Rc;

/// Fields lie as `#[repr(C)]` puts them. A `Pod` type has no padding, so its bytes are the host's.
pub struct Layout {
    pub shape: Shape,
    pub bytes: u32,
    pub align: u32,
    pub scalars: u64,
    /// The size in bytes of the unit in which addresses into this type count.
    pub unit: u32,
    /// Whether the type holds only numbers, and so can lie in memory.
    pub is_plain: bool,
    /// Whether even an immutable binding needs storage: an array may be indexed, and a closure may own state.
    pub needs_storage: bool,
}

pub enum Shape {
    Scalar(MemoryType),
    /// The fields, each with its offset. An enum is the position of its variant, then every variant's fields side by side.
    Fields(Vec<(u32, Rc<Layout>)>),
    Array(Rc<Layout>, usize),
    Slice(Rc<Layout>),
    Reference(Rc<Layout>),
    /// A closure, a function or a string, which exist only while compiling.
    Static,
    Matrix(MatrixType),
    Tile(TileShape),
}

impl Layout {
    pub fn of(program: &Program, ty: &Ty, span: Span) -> Result<Rc<Self>> {
        if let Some(known) = program.layouts.borrow().get(ty) {
            return Ok(known.clone());
        }
        let layout = Rc::new(program.nested(span, || Self::compute(program, ty, span))?);
        program.layouts.borrow_mut().insert(ty.clone(), layout.clone());
        Ok(layout)
    }

    fn compute(program: &Program, ty: &Ty, span: Span) -> Result<Self> {
        let of = |ty: &Ty| Self::of(program, ty, span);
        let opaque = |shape, needs_storage| Self {
            shape,
            bytes: 0,
            align: 1,
            scalars: 1,
            unit: 4,
            is_plain: false,
            needs_storage,
        };
        if let Some(scalar) = ty.scalar() {
            let bytes = if let Ty::Int(int) = ty { u32::from(int.bits) / 8 } else { scalar.bits().div_ceil(8) };
            let shape = Shape::Scalar(MemoryType { ty: scalar, bytes: bytes as u8 });
            return Ok(Self {
                shape,
                bytes,
                align: bytes,
                scalars: 1,
                unit: bytes.min(4),
                is_plain: true,
                needs_storage: false,
            });
        }
        let fields = match ty {
            Ty::Ref(pointee, _) if **pointee != Ty::Str => return Ok(opaque(Shape::Reference(of(pointee)?), false)),
            Ty::Ref(..) | Ty::Str => return Ok(opaque(Shape::Static, false)),
            Ty::Function(_) => return Ok(opaque(Shape::Static, true)),
            Ty::Slice(element) => return Ok(opaque(Shape::Slice(of(element)?), false)),
            Ty::Array(_) => {
                let element = of(&ty.parts()[0])?;
                let len = ty.as_array().and_then(|(_, len)| u32::try_from(len).ok());
                let Some((len, bytes)) = len.and_then(|len| Some((len, len.checked_mul(element.bytes)?))) else {
                    refuse!(span, "`{}` is too large for a GPU, whose addresses have 32 bits", ty.describe(program))
                };
                let scalars = element.scalars.max(1).saturating_mul(len.into());
                return Ok(Self {
                    shape: Shape::Array(element.clone(), len as usize),
                    bytes,
                    scalars,
                    needs_storage: true,
                    ..*element
                });
            }
            Ty::Adt(id, arguments) if program.library_name(*id) == Some("RawMatrix") => {
                return Ok(opaque(matrix_shape(arguments, span)?, false));
            }
            Ty::Adt(id, arguments) if program.library_name(*id) == Some("RawTile") => {
                return Ok(opaque(Shape::Tile(super::tiles::tile_shape(program, arguments, span)?), false));
            }
            Ty::Adt(id, arguments) => {
                let item = program.item(*id);
                let mut variants =
                    (0..item.variants().len()).map(|variant| infer::field_types(program, *id, arguments, variant));
                if item.as_adt().is_some_and(|adt| adt.is_enum) {
                    [Ok(Ty::U32)]
                        .into_iter()
                        .chain(variants.map(|fields| Ok(Ty::Tuple(fields?.into()))))
                        .collect::<Result<_>>()?
                } else {
                    variants.next().transpose()?.unwrap_or_default()
                }
            }
            Ty::Int(_) => {
                return Ok(Self { align: 16, ..Self::compute(program, &Ty::Tuple([Ty::U64, Ty::U64].into()), span)? });
            }
            Ty::Tuple(parts) => parts.to_vec(),
            _ => Vec::new(),
        };
        let mut whole = Self {
            shape: Shape::Static,
            bytes: 0,
            align: 1,
            scalars: 0,
            unit: 4,
            is_plain: true,
            needs_storage: false,
        };
        let mut placed = Vec::new();
        for field in &fields {
            let field = of(field)?;
            let offset = whole.bytes.next_multiple_of(field.align);
            let Some(end) = offset.checked_add(field.bytes).filter(|&end| end < 1 << 31) else {
                refuse!(span, "`{}` is too large for a GPU, whose addresses have 32 bits", ty.describe(program))
            };
            whole.bytes = end;
            whole.align = whole.align.max(field.align);
            whole.scalars = whole.scalars.saturating_add(field.scalars);
            whole.unit = whole.unit.min(field.unit);
            whole.is_plain &= field.is_plain;
            whole.needs_storage |= field.needs_storage;
            placed.push((offset, field));
        }
        if matches!(ty, Ty::Adt(id, _) if program.library_name(*id) == Some("Vector3A")) {
            whole.align = 16;
        }
        Ok(Self { shape: Shape::Fields(placed), bytes: whole.bytes.next_multiple_of(whole.align), ..whole })
    }

    /// The fields or elements, each with its offset.
    pub fn parts(&self) -> Vec<(u32, Rc<Self>)> {
        match &self.shape {
            Shape::Fields(fields) => fields.clone(),
            Shape::Array(element, len) => (0..*len as u32).map(|i| (i * element.bytes, element.clone())).collect(),
            _ => Vec::new(),
        }
    }

    pub fn field(&self, index: usize) -> (u32, &Rc<Self>) {
        match &self.shape {
            Shape::Fields(fields) => (fields[index].0, &fields[index].1),
            _ => unreachable!("inference found a field here"),
        }
    }

    /// The element of an array or a slice, or what a reference points to.
    pub fn inner(&self) -> &Rc<Self> {
        match &self.shape {
            Shape::Array(inner, _) | Shape::Slice(inner) | Shape::Reference(inner) => inner,
            _ => unreachable!("inference found an array, a slice or a reference here"),
        }
    }

    /// The layout of the place that these steps lead to.
    pub fn project(self: Rc<Self>, steps: &[Projection]) -> Rc<Self> {
        steps.iter().fold(self, |layout, step| match *step {
            Projection::Field(index) => layout.field(index).1.clone(),
            Projection::Deref => layout.inner().clone(),
        })
    }

    /// The size of the element of the innermost array.
    pub fn element_bytes(&self) -> u32 {
        if let Shape::Array(element, _) = &self.shape { element.element_bytes() } else { self.bytes.max(1) }
    }

    /// Every scalar of a plain type in order, with its offset.
    pub fn cells(&self) -> Vec<(u32, MemoryType)> {
        match self.shape {
            Shape::Scalar(cell) => vec![(0, cell)],
            _ => self
                .parts()
                .iter()
                .flat_map(|(start, part)| part.cells().into_iter().map(move |(offset, cell)| (start + offset, cell)))
                .collect(),
        }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Shape::Scalar(cell) = self.shape { Some(cell.ty) } else { None }
    }
}

fn matrix_shape(arguments: &[Ty], span: Span) -> Result<Shape> {
    let [element, Ty::Const(role), Ty::Const(rows @ (8 | 16)), Ty::Const(columns @ (8 | 16))] = arguments else {
        refuse!(span, "a cooperative matrix has 8 or 16 rows, and 8 or 16 columns")
    };
    let role = [MatrixRole::A, MatrixRole::B, MatrixRole::C][*role as usize];
    Ok(Shape::Matrix(MatrixType { rows: *rows as u8, columns: *columns as u8, half: *element != Ty::F32, role }))
}
