//! The emitter alone: kernels built as IR, emitted for many targets, and run through plain wgpu.

mod endings;
mod generate;
mod gpu;
mod matrices;
mod operations;
mod programs;

#[cfg(feature = "export")]
pub use gpu::download;
use kernel_ir::{
    Address, Block, Expression, Kernel, LocationId, Memory, MemoryId, Op, Operand, Scalar, Space,
};

/// A kernel under construction.
#[derive(Default)]
struct Draft {
    kernel: Kernel,
    block: Block,
}

impl Draft {
    fn push(&mut self, op: Op) {
        self.block.push(self.kernel.add_statement(LocationId(0), op));
    }

    fn compute(&mut self, ty: Scalar, expression: Expression) -> Operand {
        let value = self.kernel.add_value(ty);
        self.push(Op::Let(value, expression));
        value.into()
    }

    fn memory(&mut self, name: &str, space: Space, unit: u32) -> MemoryId {
        self.kernel.add_memory(Memory {
            name: name.to_owned(),
            location: LocationId(0),
            space,
            unit,
            element_bytes: unit,
            shape: Vec::new(),
        })
    }

    fn buffer(&mut self, name: &str, writable: bool, unit: u32) -> MemoryId {
        self.memory(name, Space::Buffer { writable, single: false }, unit)
    }

    fn finish(self, workgroup_size: [u32; 3]) -> Kernel {
        Kernel {
            name: "drafted".to_owned(),
            workgroup_size: workgroup_size.map(kernel_ir::Extent::Fixed),
            locations: vec![kernel_ir::SourceLocation::default()],
            messages: vec![kernel_ir::Message::default()],
            body: self.block,
            ..self.kernel
        }
    }
}

fn address(memory: MemoryId, index: Operand, offset: u32) -> Address {
    Address { memory, index, offset, guard: true.into() }
}
