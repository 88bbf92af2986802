//! Constant tables: their place among the buffers, loads from known positions, and copies for where none can be bound.

use crate::{Address, Constant, Kernel, MemoryId, MemoryType, Op, Scalar, Space, walk, walk_mut};

/// The most bytes of tables that each invocation may copy, which is the limit on all of a kernel's local arrays.
pub const MAX_INLINED_TABLE_BYTES: usize = 128 << 10;

/// The scalar that these bytes start with.
pub(super) fn read_cell(bytes: &[u8], cell: MemoryType) -> Option<Constant> {
    let (mut padded, size) = ([0; 8], usize::from(cell.bytes));
    padded[..size].copy_from_slice(bytes.get(..size)?);
    let (bits, spare) = (u64::from_le_bytes(padded), 64 - 8 * size);
    Some(match cell.ty {
        Scalar::Bool => (bits != 0).into(),
        ty if ty.is_signed() => Constant::new(ty, ((bits << spare) as i64 >> spare) as u64),
        ty => Constant::new(ty, bits),
    })
}

/// The results of a load from a known position in a table.
pub(super) fn fold_load(kernel: &Kernel, op: &Op) -> Option<Vec<Constant>> {
    let Op::Load { ref results, address, cell } = *op else { return None };
    let table = kernel.tables.iter().find(|table| table.memory == address.memory && address.guard == true.into())?;
    let start = (address.index.constant()?.bits + u64::from(address.offset))
        * u64::from(kernel.memories[address.memory.index()].unit);
    let bytes = table.bytes.get(usize::try_from(start).ok()?..)?;
    (0..results.len()).map(|position| read_cell(bytes.get(position * usize::from(cell.bytes)..)?, cell)).collect()
}

/// Moves the tables to right after the launch's own buffers, and drops those that nothing reads.
pub(super) fn place_tables(kernel: &mut Kernel) {
    if kernel.tables.is_empty() {
        return;
    }
    let mut is_read = vec![false; kernel.memories.len()];
    walk(&kernel.body, &mut |statement| {
        statement.op.address().iter().for_each(|address| is_read[address.memory.index()] = true)
    });
    let is_kept = |&id: &usize| is_read[id] || kernel.tables.iter().all(|table| table.memory.index() != id);
    let mut order: Vec<_> = (0..kernel.memories.len()).filter(is_kept).collect();
    // The launch's buffers were declared before any table, so they keep their numbers.
    order.sort_by_key(|&id| !matches!(kernel.memories[id].space, Space::Buffer { .. }));
    let mut new = vec![MemoryId(0); kernel.memories.len()];
    (0..).zip(&order).for_each(|(position, &id)| new[id] = MemoryId(position));
    walk_mut(&mut kernel.body, &mut |statement| {
        if let Some(address) = statement.op.address_mut() {
            address.memory = new[address.memory.index()];
        }
    });
    kernel.tables.retain(|table| is_read[table.memory.index()]);
    kernel.tables.iter_mut().for_each(|table| table.memory = new[table.memory.index()]);
    kernel.memories = order.iter().map(|&id| kernel.memories[id].clone()).collect();
}

/// The kernel with each table as a private memory that it starts by filling. `None` if they are too large for that.
pub fn inline_tables(mut kernel: Kernel) -> Option<Kernel> {
    place_tables(&mut kernel);
    let tables = std::mem::take(&mut kernel.tables);
    if tables.iter().map(|table| table.bytes.len()).sum::<usize>() > MAX_INLINED_TABLE_BYTES {
        return None;
    }
    for mut table in tables {
        table.bytes.resize(table.bytes.len().next_multiple_of(4), 0);
        let memory = &mut kernel.memories[table.memory.index()];
        memory.space = Space::Private { bytes: table.bytes.len() as u32 };
        let (location, address) = (memory.location, Address::new(table.memory, 0u32));
        let values = table.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).into()).collect();
        let fill = kernel.add_statement(location, Op::Store { address, cell: MemoryType::U32, values });
        kernel.body.insert(0, fill);
    }
    Some(kernel)
}
