//! Makes places, finds their parts, and reads and writes them.

use super::layout::{Layout, Shape};
use super::slots::{ReferenceSlot, StaticSlot};
use super::value::{Place, Pointer, Value};
use super::{Flow, Lowering};
use crate::error::{invalid, refuse};
use kernel_ir::{Address, BinaryOp, Constant, Expression, Memory, MemoryType, Op, Operand, Space, Type};
use std::rc::Rc;

/// The most scalars that one expression may copy, since each copy is spelled out.
pub const MAX_COPIED_SCALARS: u64 = 4096;
/// A larger local array would not stay in registers or cache on any GPU.
const MAX_PRIVATE_BYTES: u32 = 64 << 10;
/// The most scalars in a constant, which is worked out here and reaches no GPU as code.
const MAX_CONSTANT_SCALARS: u64 = 1 << 22;

impl Lowering<'_> {
    pub fn add_memory(&mut self, name: &str, space: Space, element: &Layout, element_bytes: u32) -> Address {
        let location = self.location();
        let (mut shape, mut inner) = (Vec::new(), element);
        while let (Space::Shared { .. }, Shape::Array(next, len)) = (space, &inner.shape) {
            shape.push(*len as u32);
            inner = next;
        }
        let memory = self.kernel.add_memory(Memory {
            name: name.to_owned(),
            location,
            space,
            unit: element.unit,
            element_bytes,
            shape,
            tile: None,
        });
        Address { memory, index: 0u32.into(), offset: 0, guard: true.into() }
    }

    pub fn allocate(&mut self, layout: &Layout, name: &str) -> Flow<Place> {
        self.allocate_at(layout, name, self.depth())
    }

    /// Makes a place. `depth` is the nesting depth of the outermost block that will read the place.
    pub fn allocate_at(&mut self, layout: &Layout, name: &str, depth: usize) -> Flow<Place> {
        let mut variable = |ty: Type| Place::Variable(self.kernel.add_variable(name, ty), ty);
        Ok(match &layout.shape {
            Shape::Scalar(cell) => variable(cell.ty.into()),
            Shape::Matrix(matrix) => variable(Type::Matrix(*matrix)),
            Shape::Tile(shape) => Place::Tile(self.add_tile(*shape, name)),
            Shape::Array(..) if layout.is_plain && layout.bytes > 0 => {
                if self.is_constant {
                    self.limit_copy(layout)?;
                } else if layout.bytes > MAX_PRIVATE_BYTES {
                    refuse!(
                        self.position.span,
                        "this array takes {} bytes in every invocation, and the limit is {MAX_PRIVATE_BYTES}: use a buffer",
                        layout.bytes
                    );
                }
                Place::Memory(self.add_memory(
                    name,
                    Space::Private { bytes: layout.bytes },
                    layout,
                    layout.element_bytes(),
                ))
            }
            Shape::Array(..) | Shape::Fields(_) => {
                if !layout.is_plain || matches!(layout.shape, Shape::Array(..)) {
                    self.limit_copy(layout)?;
                }
                Place::Fields(
                    layout.parts().iter().map(|(_, part)| self.allocate_at(part, name, depth)).collect::<Flow<_>>()?,
                )
            }
            Shape::Reference(_) => Place::Reference(Rc::new(ReferenceSlot::new(self, name, depth))),
            Shape::Static => Place::Static(Rc::new(StaticSlot::new(depth))),
            Shape::Slice(_) => refuse!(self.position.span, "a slice has no size: borrow it"),
        })
    }

    pub fn limit_copy(&self, layout: &Layout) -> Flow<()> {
        if self.is_constant && layout.scalars > MAX_CONSTANT_SCALARS {
            refuse!(
                self.position.span,
                "this constant has {} numbers, and the limit is {MAX_CONSTANT_SCALARS}: pass it as a buffer",
                layout.scalars
            );
        }
        if !self.is_constant && layout.scalars > MAX_COPIED_SCALARS {
            refuse!(
                self.position.span,
                "this copies {} numbers at once, and the limit is {MAX_COPIED_SCALARS}: borrow it, or copy in a loop",
                layout.scalars
            );
        }
        Ok(())
    }

    /// A new place that holds the value.
    pub fn spill(&mut self, value: &Value, layout: &Layout, name: &str) -> Flow<Place> {
        let place = self.allocate(layout, name)?;
        self.store(&place, value, layout)?;
        Ok(place)
    }

    /// An array's place in a form that can be indexed at run time.
    pub fn indexable(&mut self, place: Place, layout: &Layout) -> Flow<Place> {
        match place {
            Place::Fixed(array @ Value::Fields(_)) => {
                let table = if layout.is_plain { self.table(&array, layout)? } else { None };
                table.map_or_else(|| self.spill(&array, layout, ""), Ok)
            }
            Place::Choice(selector, places) => {
                self.map_choice(selector, &places, |this, place| this.indexable(place.clone(), layout))
            }
            other => Ok(other),
        }
    }

    /// Makes a slice of a whole array.
    pub fn unsize(&mut self, place: Place, layout: &Layout) -> Flow<Pointer> {
        let Shape::Array(_, len) = layout.shape else { unreachable!("inference found an array here") };
        let place = self.indexable(place, layout)?;
        Ok(Pointer {
            place: self.advance(&place, 0u32.into(), true.into(), layout.inner())?,
            len: Some((len as u32).into()),
        })
    }

    fn map_choice(
        &mut self,
        selector: Operand,
        places: &[Place],
        mut map: impl FnMut(&mut Self, &Place) -> Flow<Place>,
    ) -> Flow<Place> {
        Ok(Place::Choice(selector, places.iter().map(|place| map(self, place)).collect::<Flow<_>>()?))
    }

    pub fn field(&mut self, place: &Place, layout: &Layout, index: usize) -> Flow<Place> {
        Ok(match place {
            Place::Fixed(value) => Place::Fixed(value.part(index)),
            Place::Fields(parts) => parts[index].clone(),
            Place::Memory(address) => Place::Memory(self.at_byte(*address, layout.field(index).0)),
            Place::Choice(selector, places) => {
                self.map_choice(*selector, places, |this, place| this.field(place, layout, index))?
            }
            _ => unreachable!("inference found fields here"),
        })
    }

    fn at_byte(&self, address: Address, bytes: u32) -> Address {
        Address { offset: address.offset + bytes / self.kernel.memories[address.memory.index()].unit, ..address }
    }

    /// The elements of an array or a slice from `start` on. `in_range` says whether they exist.
    pub fn advance(&mut self, place: &Place, start: Operand, in_range: Operand, element: &Layout) -> Flow<Place> {
        Ok(match place {
            Place::Memory(address) => {
                let stride = element.bytes / self.kernel.memories[address.memory.index()].unit;
                let step = self.binary(BinaryOp::Multiply, start, stride.into());
                let (index, guard) = (
                    self.binary(BinaryOp::Add, address.index, step),
                    self.binary(BinaryOp::And, address.guard, in_range),
                );
                Place::Memory(Address { index, guard, ..*address })
            }
            Place::Fields(places) => Place::Window(places.clone(), start),
            Place::Window(places, first) => Place::Window(places.clone(), self.binary(BinaryOp::Add, *first, start)),
            Place::Choice(selector, places) => {
                self.map_choice(*selector, places, |this, place| this.advance(place, start, in_range, element))?
            }
            _ => Place::Fixed(Value::Absent),
        })
    }

    /// The place of one element. A fixed array must have been made [`indexable`](Self::indexable), unless the index is a constant.
    pub fn element(&mut self, place: &Place, index: Operand, in_range: Operand, element: &Layout) -> Flow<Place> {
        match (place, index.constant()) {
            (Place::Fixed(array), Some(index)) => return Ok(Place::Fixed(array.part(index.bits as usize))),
            (Place::Choice(selector, places), _) => {
                return self.map_choice(*selector, places, |this, place| this.element(place, index, in_range, element));
            }
            _ => {}
        }
        Ok(match self.advance(place, index, in_range, element)? {
            Place::Window(places, Operand::Constant(index)) => {
                places.get(index.bits as usize).cloned().unwrap_or(Place::Fixed(Value::Absent))
            }
            Place::Window(places, index) => Place::Choice(index, places),
            other => other,
        })
    }

    /// Runs `action` on the place that the selector picks.
    pub fn dispatch(
        &mut self,
        selector: Operand,
        places: &[Place],
        mut op: impl FnMut(&mut Self, &Place) -> Flow<()>,
    ) -> Flow<()> {
        for (i, place) in places.iter().enumerate() {
            let picked = self.binary(BinaryOp::Equal, selector, (i as u32).into());
            self.when(picked, |this| op(this, place))?;
        }
        Ok(())
    }

    pub fn load(&mut self, place: &Place, layout: &Layout) -> Flow<Value> {
        Ok(match place {
            Place::Fixed(value) => value.clone(),
            Place::Variable(variable, _) => self.get(*variable).into(),
            Place::Fields(places) => Value::Fields(
                places
                    .iter()
                    .zip(layout.parts())
                    .map(|(place, (_, part))| self.load(place, &part))
                    .collect::<Flow<_>>()?,
            ),
            Place::Memory(address) => {
                let mut scalars = Vec::new();
                for (address, cell, len) in self.runs(*address, layout)? {
                    let results: Vec<_> = (0..len).map(|_| self.kernel.add_value(cell.ty)).collect();
                    scalars.extend(results.iter().map(|&result| Operand::from(result)));
                    self.emit(Op::Load { results, address, cell });
                }
                Value::assemble(layout, &mut scalars.into_iter())
            }
            Place::Window(..) => Value::Fields(
                self.window_elements(place, layout)?
                    .iter()
                    .map(|place| self.load(place, layout.inner()))
                    .collect::<Flow<_>>()?,
            ),
            Place::Choice(selector, places) => {
                let result = self.allocate(layout, "")?;
                self.dispatch(*selector, places, |this, place| {
                    this.load(place, layout).and_then(|value| this.store(&result, &value, layout))
                })?;
                self.load(&result, layout)?
            }
            Place::Reference(slot) => self.load_reference(slot, layout).into(),
            Place::Static(slot) => slot.value(),
            Place::Tile(variable) => self.load_tile(*variable),
        })
    }

    fn window_elements(&mut self, window: &Place, array: &Layout) -> Flow<Vec<Place>> {
        (0..array.parts().len() as u32).map(|i| self.element(window, i.into(), true.into(), array.inner())).collect()
    }

    /// Inference checks no borrows, but the IR must be valid even for code that rustc goes on to reject.
    pub fn require_writable(&self, address: &Address) -> Flow<()> {
        let memory = &self.kernel.memories[address.memory.index()];
        if matches!(memory.space, Space::Buffer { writable: false, .. }) {
            invalid!(
                self.position.span,
                "`{}` is behind a `&` reference, so it cannot be written: make it `&mut`",
                memory.name
            );
        }
        Ok(())
    }

    pub fn store(&mut self, place: &Place, value: &Value, layout: &Layout) -> Flow<()> {
        match (place, value) {
            (Place::Memory(address), _) => {
                self.require_writable(address)?;
                let (runs, mut scalars) = (self.runs(*address, layout)?, Vec::new());
                value.flatten(layout, &mut scalars);
                let mut scalars = scalars.into_iter();
                for (address, cell, len) in runs {
                    self.emit(Op::Store { address, cell, values: scalars.by_ref().take(len).collect() });
                }
            }
            // Zeros, rather than whatever an earlier iteration of a loop left, keep the variable's uses easy to analyse.
            (Place::Variable(variable, Type::Scalar(ty)), _) => self.emit(Op::Set(*variable, value.operand(*ty))),
            (Place::Variable(variable, _), Value::Scalar(matrix)) => self.emit(Op::Set(*variable, *matrix)),
            (Place::Fields(places), _) => {
                for (i, (place, (_, part))) in places.iter().zip(layout.parts()).enumerate() {
                    self.store(place, &value.part(i), &part)?;
                }
            }
            (Place::Window(..), _) => {
                let elements = Place::Fields(self.window_elements(place, layout)?.into());
                self.store(&elements, value, layout)?;
            }
            (Place::Choice(selector, places), _) => {
                self.dispatch(*selector, places, |this, place| this.store(place, value, layout))?
            }
            (Place::Fixed(Value::Absent), _) | (_, Value::Absent) => {}
            (Place::Reference(slot), _) => self.store_reference(slot, &value.pointer(), layout.inner())?,
            (Place::Static(slot), _) => self.store_static(slot, value)?,
            (Place::Tile(variable), Value::Tile(tile)) => self.assign_tile(*variable, *tile),
            (Place::Fixed(_) | Place::Variable(..) | Place::Tile(_), _) => {
                crate::error::invalid!(self.position.span, "this assigns to something that is not mutable")
            }
        }
        Ok(())
    }

    /// A type's scalars in runs of adjacent cells of one type, which the GPU can move together.
    fn runs(&self, address: Address, layout: &Layout) -> Flow<Vec<(Address, MemoryType, usize)>> {
        self.limit_copy(layout)?;
        let (mut runs, mut end): (Vec<(Address, MemoryType, usize)>, _) = (Vec::new(), 0);
        for (offset, cell) in layout.cells() {
            match runs.last_mut() {
                Some((_, last, len)) if *last == cell && offset == end => *len += 1,
                _ => runs.push((self.at_byte(address, offset), cell, 1)),
            }
            end = offset + u32::from(cell.bytes);
        }
        Ok(runs)
    }

    pub fn zeroed(&mut self, layout: &Layout) -> Flow<Value> {
        self.limit_copy(layout)?;
        Ok(match &layout.shape {
            Shape::Scalar(cell) => Operand::from(Constant::new(cell.ty, 0)).into(),
            Shape::Matrix(matrix) => self.define(Type::Matrix(*matrix), Expression::MatrixZero).into(),
            Shape::Fields(_) | Shape::Array(..) => {
                Value::Fields(layout.parts().iter().map(|(_, part)| self.zeroed(part)).collect::<Flow<_>>()?)
            }
            _ => Value::Absent,
        })
    }

    /// What a memory is called in messages.
    pub fn name_of(&self, place: &Place) -> String {
        match place {
            Place::Memory(address)
                if !self.kernel.memories[address.memory.index()].name.is_empty()
                    && self.kernel.tables.iter().all(|table| table.memory != address.memory) =>
            {
                let is_whole = address.index == 0u32.into() && address.offset == 0;
                format!(
                    "{}`{}`",
                    if is_whole { "" } else { "this part of " },
                    self.kernel.memories[address.memory.index()].name
                )
            }
            _ => "the array".to_owned(),
        }
    }
}
