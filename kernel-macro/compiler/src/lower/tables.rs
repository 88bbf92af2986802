//! Gives constant arrays a memory, so that they can be indexed at run time.

use super::layout::Layout;
use super::value::{Place, Value};
use super::{Flow, Lowering};
use kernel_ir::{Space, Table};

/// A constant array of up to this size is built by each invocation, where it can stay in registers.
const MAX_PRIVATE_TABLE_BYTES: u32 = 64;

impl Lowering<'_> {
    /// The place of an array of plain data, if it is a constant.
    pub fn table(&mut self, array: &Value, layout: &Layout) -> Flow<Option<Place>> {
        let known =
            self.tables.iter().find(|(known, its_layout, _)| std::ptr::eq(*its_layout, layout) && known.is_same(array));
        if let Some((.., place)) = known {
            return Ok(Some(place.clone()));
        }
        if !array.is_constant() {
            return Ok(None);
        }
        let place = if layout.bytes > MAX_PRIVATE_TABLE_BYTES {
            let space = Space::Buffer { writable: false, single: false };
            let (address, mut bytes) =
                (self.add_memory("table", space, layout, layout.element_bytes()), vec![0; layout.bytes as usize]);
            write_constant(array, layout, &mut bytes);
            self.kernel.tables.push(Table { memory: address.memory, bytes });
            Place::Memory(address)
        } else {
            // It is filled once, before the kernel's body.
            std::mem::swap(&mut self.block, &mut self.prologue);
            let place = self.spill(array, layout, "");
            std::mem::swap(&mut self.block, &mut self.prologue);
            place?
        };
        self.tables.push((array.clone(), layout, place.clone()));
        Ok(Some(place))
    }
}

/// What a value lacks, such as the fields of another variant, stays zero.
fn write_constant(value: &Value, layout: &Layout, bytes: &mut [u8]) {
    match value {
        Value::Fields(parts) => {
            for (part, (offset, layout)) in parts.iter().zip(layout.parts()) {
                write_constant(part, &layout, &mut bytes[offset as usize..]);
            }
        }
        _ if let Some(constant) = value.constant() => {
            let size = layout.bytes as usize;
            bytes[..size].copy_from_slice(&constant.bits.to_le_bytes()[..size]);
        }
        _ => {}
    }
}
