//! Makes closures, and gives their bodies the places that they captured.

use super::value::{Callable, Capture, Place, Pointer, Value};
use super::{Flow, Frame, Layout, Lowering};
use crate::error::refuse;
use crate::typed::{Closure, CopiedPlace, LocalId, Projection};
use std::rc::Rc;

fn copied_places(closure: &Closure) -> &[CopiedPlace] {
    closure.copied.get().map_or(&[], Vec::as_slice)
}

/// The variable behind each of a closure's [`Capture`]s, and the steps from there.
pub fn captured_places(closure: &Closure) -> impl Iterator<Item = (LocalId, &[Projection])> {
    let variables = closure.captures.iter().map(|&local| (local, &[][..]));
    variables.chain(copied_places(closure).iter().map(|copied| (copied.local, &copied.steps[..])))
}

impl Lowering<'_> {
    pub fn capture(&mut self, frame: &Rc<Frame>, closure: &Rc<Closure>) -> Flow<Value> {
        let mut captures = Vec::new();
        for &local in &closure.captures {
            captures.push(if closure.moves {
                self.copy_place(frame, &CopiedPlace { local, steps: Vec::new(), mutable: true })?
            } else if copied_places(closure).iter().any(|copied| copied.local == local && copied.steps.is_empty()) {
                Capture { place: Place::Fixed(Value::Absent), owned: false }
            } else {
                Capture { place: frame.variable(local), owned: false }
            });
        }
        for copied in copied_places(closure) {
            captures.push(self.copy_place(frame, copied)?);
        }
        let (body, closure, caller) = (frame.body.clone(), closure.clone(), frame.caller);
        Ok(Value::Callable(Rc::new(Callable::Closure { body, closure, caller, captures })))
    }

    fn copy_place(&mut self, frame: &Frame, copied: &CopiedPlace) -> Flow<Capture> {
        let (local, mut place) = (&frame.body.locals[copied.local], frame.variable(copied.local));
        if copied.steps.is_empty() && matches!(place, Place::Fixed(_)) {
            return Ok(Capture { place, owned: false });
        }
        let mut layout = self.layout_in(frame, local.ty)?;
        for &step in &copied.steps {
            place = match step {
                Projection::Field(index) => self.field(&place, &layout, index)?,
                Projection::Deref => self.load(&place, &layout)?.pointer().place,
            };
            layout = layout.project(&[step]);
        }
        let value = self.load(&place, &layout)?;
        // A loaded closure still shares its state with the variable that it came from.
        Ok(if copied.mutable || (local.mutable && layout.needs_storage) {
            Capture { place: self.spill(&value, &layout, &local.name)?, owned: true }
        } else {
            Capture { place: Place::Fixed(value), owned: false }
        })
    }

    /// Gives the frame of a closure's call its outer variables, with the closure's copies in place of the originals.
    pub fn bind_captures(&mut self, frame: &Frame, closure: &Closure, captures: &[Capture]) -> Flow<()> {
        for ((local, steps), capture) in captured_places(closure).zip(captures) {
            let mut place = capture.place.clone();
            if !steps.is_empty() {
                let layout = self.layout_in(frame, frame.body.locals[local].ty)?;
                place = self.overlay(&frame.variable(local), &layout, steps, place)?;
            }
            frame.locals.borrow_mut()[local] = Some(place);
        }
        Ok(())
    }

    /// A place that is the same as `place`, except that `steps` lead to `copy`.
    fn overlay(&mut self, place: &Place, layout: &Layout, steps: &[Projection], copy: Place) -> Flow<Place> {
        Ok(match *steps {
            [] => copy,
            [Projection::Field(index), ref rest @ ..] => {
                let fields = (0..layout.parts().len()).map(|i| self.field(place, layout, i));
                let mut fields = fields.collect::<Flow<Vec<_>>>()?;
                fields[index] = self.overlay(&fields[index], layout.field(index).1, rest, copy)?;
                Place::Fields(fields.into())
            }
            [Projection::Deref, ref rest @ ..] => {
                let Pointer { place, len } = self.load(place, layout)?.pointer();
                Place::Fixed(Pointer { place: self.overlay(&place, layout.inner(), rest, copy)?, len }.into())
            }
        })
    }

    /// A closure is cloned by copying it, which is wrong if it owns a value with a `Clone` of the user's.
    pub fn require_closures_that_clone_by_copy(&mut self, value: &Value) -> Flow<()> {
        let (body, closure, captures) = match value {
            Value::Fields(parts) => {
                return parts.iter().try_for_each(|part| self.require_closures_that_clone_by_copy(part));
            }
            Value::Callable(callable) if let Callable::Closure { body, closure, captures, .. } = &**callable => {
                (body, closure, captures)
            }
            _ => return Ok(()),
        };
        for (position, ((local, steps), capture)) in captured_places(closure).zip(captures).enumerate() {
            if (!closure.moves && position < closure.captures.len()) || steps.contains(&Projection::Deref) {
                continue;
            }
            let (local, ty) = (&body.locals[local], &body.types[body.locals[local].ty]);
            if !self.clones_by_copy_around_closures(ty)? {
                refuse!(
                    self.position.span,
                    "this clones a closure that owns `{}`, and device code cannot call the `clone` of that: \
                     capture a reference to it",
                    local.name
                );
            }
            let layout = self.layout(ty)?.project(steps);
            if !layout.is_plain {
                let owned = self.load(&capture.place, &layout)?;
                self.require_closures_that_clone_by_copy(&owned)?;
            }
        }
        Ok(())
    }
}
