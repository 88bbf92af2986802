//! Declares a kernel's memories, and works out addresses in them.

use crate::Argument;
use crate::code::{Value, instruction};
use crate::emitter::Emitter;
use crate::functions::Capture;
use crate::tile_copies::{BARRIER_BYTES, bulk_panels};
use crate::tile_products::sums;
use kernel_ir::abi::Target;
use kernel_ir::legalize::{Legal, Uses, VECTOR_BYTES};
use kernel_ir::tile::PANEL_ALIGNMENT;
use kernel_ir::{Address, MemoryId, Operand, Scalar, Space};
use std::fmt::{self, Display, Write};

/// Past this size, shared memory must be asked for at the launch, as one array.
const MAX_STATIC_SHARED_BYTES: u32 = 48 << 10;

/// Where a memory is.
#[derive(Clone, Debug)]
pub(crate) enum Backing {
    /// A buffer. `is_constant` if nothing in the launch writes to it, so that loads may take the read-only path.
    Global { argument: Argument, is_constant: bool },
    /// Shared memory, from this 32-bit address.
    Shared(Value),
    /// A thread's own memory, from this 32-bit address.
    Local(Value),
    /// The sums of a product.
    Registers(Vec<Value>),
    /// A memory that the kernel never touches.
    Unused,
}

/// The lines that declare the memories.
#[derive(Default)]
pub(crate) struct Declarations {
    pub of_module: String,
    pub of_function: String,
}

/// An address as an instruction takes it.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    /// `global`, `shared` or `local`.
    pub space: &'static str,
    pub is_constant: bool,
    pub base: Value,
    pub offset: i32,
}

impl Pointer {
    pub fn plus(self, bytes: u32) -> Self {
        self.plus_signed(bytes as i32)
    }

    pub fn plus_signed(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    /// The opcode of a plain load from it, without the type.
    pub fn load(self) -> String {
        format!("ld.{}{}", self.space, if self.is_constant { ".nc" } else { "" })
    }
}

impl Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.offset == 0 { write!(f, "[{}]", self.base) } else { write!(f, "[{}+{}]", self.base, self.offset) }
    }
}

/// For each memory, whether it is a view of a buffer that the launch writes through no view.
pub(crate) fn constant_views(legal: &Legal, target: &Target) -> Vec<bool> {
    let (uses, views) = (&legal.uses, &target.layout.views);
    let is_written = |buffer| views.iter().zip(uses).any(|(view, uses)| view.buffer == buffer && uses.any(Uses::WRITE));
    (0..uses.len()).map(|memory| views.get(memory).is_some_and(|view| !is_written(view.buffer))).collect()
}

impl Emitter<'_> {
    pub fn declare_memories(&mut self) -> Declarations {
        let (uses, constant) = (&self.legal.uses, constant_views(self.legal, self.target));
        let shared_size = |memory: usize| match self.kernel.memories[memory].space {
            Space::Shared { bytes, .. } if uses[memory] != Uses::default() => padded(bytes),
            _ => 0,
        };
        let (bulk_panels, sums) = (bulk_panels(self.kernel), sums(self.kernel));
        let barrier_bytes: u32 = bulk_panels.iter().map(|&panel| self.kernel.tile(panel).stages * BARRIER_BYTES).sum();
        // Swizzled panels fill whole multiples of their alignment, so those come first, and the barriers last.
        let is_aligned = |memory: usize| {
            self.kernel.memories[memory].tile.is_some() && shared_size(memory).is_multiple_of(PANEL_ALIGNMENT)
        };
        let mut order: Vec<_> = (0..uses.len()).collect();
        order.sort_by_key(|&memory| !is_aligned(memory));
        let (mut offsets, mut end) = (vec![0; uses.len()], 0u32);
        for memory in order {
            (offsets[memory], end) = (end, end.saturating_add(shared_size(memory)));
        }
        self.interface.shared_bytes = end.saturating_add(barrier_bytes);
        let has_panels = (0..uses.len()).any(|memory| is_aligned(memory) && shared_size(memory) > 0);
        let (mut declarations, is_dynamic) = (Declarations::default(), has_panels || end > MAX_STATIC_SHARED_BYTES);
        if is_dynamic {
            self.interface.dynamic_shared_bytes = self.interface.shared_bytes;
            let alignment = if has_panels { PANEL_ALIGNMENT } else { VECTOR_BYTES };
            declarations.of_module = format!(".extern .shared .align {alignment} .b8 all_shared[];\n\n");
        }

        for (number, memory) in self.kernel.memories.iter().enumerate() {
            let mut declare = |space: &str, bytes: u32| {
                _ = writeln!(declarations.of_function, "\t.{space} .align 16 .b8 memory{number}[{}];", padded(bytes));
                format!("memory{number}")
            };
            let backing = match memory.space {
                _ if uses[number] == Uses::default() => Backing::Unused,
                Space::Buffer { .. } => {
                    let is_view = number < self.target.layout.views.len();
                    let argument = if is_view { Argument::View(number) } else { Argument::Reports };
                    // The assembler may move a read-only load up past the wait for the kernel before.
                    Backing::Global { argument, is_constant: constant[number] && !self.interface.may_overlap }
                }
                Space::Shared { .. } if is_dynamic => Backing::Shared(self.dynamic_address(offsets[number])),
                Space::Private { bytes } if sums.contains(&MemoryId(number as u32)) => {
                    let ty = self.kernel.tile(MemoryId(number as u32)).element.cell().ty;
                    Backing::Registers((0..bytes / 4).map(|_| self.code.register(ty)).collect())
                }
                Space::Shared { bytes, .. } => Backing::Shared(self.address_of(&declare("shared", bytes))),
                Space::Private { bytes } => Backing::Local(self.address_of(&declare("local", bytes))),
            };
            self.backings.push(backing);
        }
        if !bulk_panels.is_empty() {
            let first = self.dynamic_address(end);
            self.initialize_barriers(first, &bulk_panels);
        }
        declarations
    }

    fn dynamic_address(&mut self, offset: u32) -> Value {
        let start = self.address_of("all_shared");
        self.code.typed("add", &[start, offset.into()])
    }

    fn address_of(&mut self, name: &str) -> Value {
        let address = self.code.register(Scalar::U32);
        instruction!(self.code, "mov.u32 {address}, {name}");
        address
    }

    /// Where a shared or a private memory starts.
    pub fn address_of_memory(&mut self, memory: MemoryId) -> Value {
        let (Backing::Shared(base) | Backing::Local(base)) = self.backings[memory.index()] else {
            unreachable!("it is a shared or a private memory")
        };
        self.captured(Capture::Address(memory), base.ty()).unwrap_or(base)
    }

    pub fn pointer(&mut self, address: &Address) -> Pointer {
        let (space, is_constant, base) = match self.backings[address.memory.index()] {
            Backing::Global { argument, is_constant } => ("global", is_constant, self.argument(argument)),
            Backing::Shared(_) => ("shared", false, self.address_of_memory(address.memory)),
            Backing::Local(_) => ("local", false, self.address_of_memory(address.memory)),
            Backing::Registers(_) | Backing::Unused => unreachable!("the memory has an address"),
        };
        let (mut pointer, unit) =
            (Pointer { space, is_constant, base, offset: 0 }, self.kernel.memories[address.memory.index()].unit);
        let mut units = address.offset;
        match address.index {
            Operand::Constant(index) => units = units.wrapping_add(index.bits as u32),
            index => {
                let index = self.operand(index);
                pointer = self.advance(pointer, index, unit);
            }
        }
        // An instruction's offset is a signed word, to which the cells of a long access still add.
        match units.checked_mul(unit).filter(|&bytes| bytes < 1 << 30) {
            Some(bytes) => pointer.plus(bytes),
            None => self.advance(pointer, units.into(), unit),
        }
    }

    /// A pointer `count * bytes` further on.
    pub fn advance(&mut self, pointer: Pointer, count: Value, bytes: u32) -> Pointer {
        let ty = pointer.base.ty();
        let width = if ty == Scalar::U64 { "wide" } else { "lo" };
        let opcode = format_args!("mad.{width}.u32");
        Pointer { base: self.code.compute(ty, opcode, &[count, bytes.into(), pointer.base]), ..pointer }
    }

    /// The condition under which a load runs. It is a register, or the constant `true`.
    pub fn guard(&mut self, address: &Address) -> Value {
        if address.guard == true.into() { true.into() } else { self.operand(address.guard) }
    }

    /// A register for a load's result. Under a guard it starts at zero, which it keeps if the load is skipped.
    pub fn destination(&mut self, ty: Scalar, guard: Value) -> Value {
        if guard == true.into() { self.code.register(ty) } else { self.code.copy(Value::zero(ty)) }
    }
}

fn padded(bytes: u32) -> u32 {
    bytes.max(1).checked_next_multiple_of(VECTOR_BYTES).unwrap_or(u32::MAX)
}
