//! Mutable storage for what a GPU cannot store: references and closures.
//!
//! A stored reference is a number that picks one of the places it has ever been given, with an index and a length.

use super::closure::captured_places;
use super::layout::{Layout, Shape};
use super::value::{Callable, Capture, Place, Pointer, Value};
use super::{Flow, Lowering};
use crate::error::refuse;
use kernel_ir::{Address, BinaryOp, MemoryId, Op, Operand, Scalar, VariableId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A variable that holds a reference. `selector` picks one of `referents`.
pub struct ReferenceSlot {
    referents: RefCell<Vec<Referent>>,
    selector: VariableId,
    index: VariableId,
    guard: VariableId,
    len: VariableId,
    depth: usize,
    /// The value of [`Lowering::emitted`] when the slot was last read.
    read_at: Cell<usize>,
}

/// Something that a stored reference has pointed to.
#[derive(Clone)]
enum Referent {
    Memory(MemoryId),
    Window(Rc<[Place]>),
    Place(Place),
    /// A fixed value is visible only in its own block, so a reference that leaves the block points to a copy.
    Copy(Value, Place),
}

/// A loop that is being lowered.
pub struct OpenLoop {
    pub started_at: usize,
    pub depth: usize,
    /// Whether the loop's body may have read a slot before giving it a new referent, and so must be lowered again.
    pub is_stale: bool,
}

/// A variable that holds a closure, a function or a string. It can only ever hold one of them.
pub struct StaticSlot {
    value: RefCell<Value>,
    depth: usize,
}

impl ReferenceSlot {
    pub(super) fn new(lowering: &mut Lowering, name: &str, depth: usize) -> Self {
        let [selector, index, guard, len] =
            [Scalar::U32, Scalar::U32, Scalar::Bool, Scalar::U32].map(|ty| lowering.kernel.add_variable(name, ty));
        Self { referents: RefCell::default(), selector, index, guard, len, depth, read_at: Cell::new(0) }
    }
}

impl StaticSlot {
    pub fn new(depth: usize) -> Self {
        Self { value: RefCell::new(Value::Absent), depth }
    }

    pub fn value(&self) -> Value {
        self.value.borrow().clone()
    }
}

impl Lowering<'_> {
    pub fn load_reference(&mut self, slot: &ReferenceSlot, layout: &Layout) -> Pointer {
        let (index, guard) = (self.get(slot.index), self.get(slot.guard));
        slot.read_at.set(self.emitted);
        let referents = slot.referents.borrow();
        let mut places = referents.iter().map(|referent| match referent {
            Referent::Memory(memory) => Place::Memory(Address { memory: *memory, index, offset: 0, guard }),
            Referent::Window(places) => Place::Window(places.clone(), index),
            Referent::Place(place) | Referent::Copy(_, place) => place.clone(),
        });
        let place = if referents.len() > 1 {
            Place::Choice(self.get(slot.selector), places.collect())
        } else {
            places.next().unwrap_or(Place::Fixed(Value::Absent))
        };
        Pointer { place, len: matches!(layout.inner().shape, Shape::Slice(_)).then(|| self.get(slot.len)) }
    }

    pub fn store_reference(&mut self, slot: &ReferenceSlot, pointer: &Pointer, pointee: &Layout) -> Flow<()> {
        if let Some(len) = pointer.len {
            self.emit(Op::Set(slot.len, len));
        }
        self.aim(slot, &pointer.place, pointee)
    }

    /// Points the slot at a place.
    fn aim(&mut self, slot: &ReferenceSlot, place: &Place, pointee: &Layout) -> Flow<()> {
        let known = slot.referents.borrow().iter().position(|referent| match (referent, place) {
            (Referent::Memory(memory), Place::Memory(address)) => *memory == address.memory,
            (Referent::Window(known), Place::Window(places, _)) => Rc::ptr_eq(known, places),
            (Referent::Copy(original, _), Place::Fixed(value)) => original.is_same(value),
            (Referent::Place(known), _) => known.is_same(place),
            _ => false,
        });
        let referent = match (known, place) {
            (_, Place::Choice(selector, places)) => {
                // After a panic the selector may pick nothing, and the old index must not be used with the new length.
                self.emit(Op::Set(slot.guard, false.into()));
                return self.dispatch(*selector, places, |this, place| this.aim(slot, place, pointee));
            }
            (_, Place::Fixed(Value::Absent)) if pointee.scalars > 0 => {
                self.emit(Op::Set(slot.guard, false.into()));
                return Ok(());
            }
            (Some(known), _) => slot.referents.borrow()[known].clone(),
            (None, Place::Memory(address)) => Referent::Memory(address.memory),
            (None, Place::Window(places, _)) => Referent::Window(places.clone()),
            (None, Place::Fixed(value)) if !self.is_visible_at(slot.depth, value) => {
                Referent::Copy(value.clone(), self.allocate_at(pointee, "", slot.depth)?)
            }
            (None, _) => Referent::Place(place.clone()),
        };
        match (&referent, place) {
            (Referent::Copy(value, copy), _) => self.store(copy, value, pointee)?,
            (_, Place::Window(_, start)) => self.emit(Op::Set(slot.index, *start)),
            (_, Place::Memory(address)) => {
                let index = self.binary(BinaryOp::Add, address.index, address.offset.into());
                self.emit(Op::Set(slot.index, index));
                self.emit(Op::Set(slot.guard, address.guard));
            }
            _ => {}
        }
        let position = known.unwrap_or_else(|| {
            let has_read = |open: &&mut OpenLoop| slot.depth <= open.depth && slot.read_at.get() > open.started_at;
            self.loops.iter_mut().find(has_read).into_iter().for_each(|open| open.is_stale = true);
            slot.referents.borrow_mut().push(referent);
            slot.referents.borrow().len() - 1
        });
        self.emit(Op::Set(slot.selector, (position as u32).into()));
        Ok(())
    }

    /// Whether a value was certainly made in the open block of this depth, or outside it.
    fn is_visible_at(&self, depth: usize, value: &Value) -> bool {
        let Some(&first_inside) = self.open_blocks.get(depth) else { return true };
        let is_older = |operand: Operand| !matches!(operand, Operand::Value(id) if id.index() >= first_inside);
        match value {
            Value::Scalar(operand) => is_older(*operand),
            Value::Fields(parts) => parts.iter().all(|part| self.is_visible_at(depth, part)),
            Value::Reference(pointer) => {
                pointer.len.is_none_or(is_older)
                    && match &pointer.place {
                        Place::Fixed(pointee) => self.is_visible_at(depth, pointee),
                        Place::Memory(address) => is_older(address.index) && is_older(address.guard),
                        Place::Window(..) | Place::Choice(..) => false,
                        _ => true,
                    }
            }
            Value::Callable(_) | Value::Tile(_) => false,
            Value::Text(_) | Value::Absent => true,
        }
    }

    pub fn store_static(&mut self, slot: &StaticSlot, value: &Value) -> Flow<()> {
        let held = slot.value();
        let stored = match (&held, value) {
            (_, Value::Callable(callable)) if matches!(**callable, Callable::Closure { .. }) => {
                self.store_closure(slot, &held, callable)?
            }
            (Value::Absent, _) => Some(value.clone()),
            (Value::Callable(held), Value::Callable(new)) if matches!((&**held, &**new), (Callable::Function(a), Callable::Function(b)) if a == b) => {
                Some(value.clone())
            }
            _ => held.is_same(value).then(|| value.clone()),
        };
        let Some(stored) = stored else {
            refuse!(
                self.position.span,
                "a GPU cannot choose between functions, closures or strings as it runs: branch around their uses, or use an enum"
            )
        };
        // An earlier part of a loop that read the slot found it empty, and a later iteration would not.
        if matches!(held, Value::Absent)
            && let Some(open) = self.loops.iter_mut().find(|open| slot.depth <= open.depth)
        {
            open.is_stale = true;
        }
        *slot.value.borrow_mut() = stored;
        Ok(())
    }

    /// Copies what the closure owns into the slot's storage. Gives `None` if the slot holds another closure.
    fn store_closure(&mut self, slot: &StaticSlot, held: &Value, callable: &Callable) -> Flow<Option<Value>> {
        let Callable::Closure { body, closure, caller, captures } = callable else { return Ok(None) };
        let earlier = match held {
            Value::Absent => None,
            Value::Callable(held) => match &**held {
                Callable::Closure { closure: known, captures, .. } if Rc::ptr_eq(known, closure) => Some(captures),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let mut kept = Vec::new();
        for (i, (capture, (local, steps))) in captures.iter().zip(captured_places(closure)).enumerate() {
            let (local, earlier) = (&body.locals[local], earlier.map(|captures| &captures[i]));
            let leaves_its_block = matches!(capture.place, Place::Fixed(_)) && slot.depth < self.depth();
            if !capture.owned && !leaves_its_block && !earlier.is_some_and(|earlier| earlier.owned) {
                if earlier.is_some_and(|earlier| !earlier.place.is_same(&capture.place)) {
                    return Ok(None);
                }
                kept.push(capture.clone());
                continue;
            }
            let layout = self.layout(&body.types[local.ty])?.project(steps);
            let place = match earlier {
                Some(earlier) if earlier.owned && (capture.owned || matches!(capture.place, Place::Fixed(_))) => {
                    earlier.place.clone()
                }
                Some(earlier) if !capture.owned && earlier.place.is_same(&capture.place) => {
                    kept.push(capture.clone());
                    continue;
                }
                Some(_) => return Ok(None),
                None => self.allocate_at(&layout, &local.name, slot.depth)?,
            };
            let value = self.load(&capture.place, &layout)?;
            self.store(&place, &value, &layout)?;
            kept.push(Capture { place, owned: true });
        }
        Ok(Some(Value::Callable(Rc::new(Callable::Closure {
            body: body.clone(),
            closure: closure.clone(),
            caller: *caller,
            captures: kept,
        }))))
    }
}
