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
    Action, Address, Block, Expression, Kernel, Memory, MemoryId, Operand, Scalar, SiteId, Space, Statement,
};

/// A kernel under construction.
#[derive(Default)]
struct Draft {
    kernel: Kernel,
    block: Block,
}

impl Draft {
    fn push(&mut self, action: Action) {
        self.block.push(Statement { site: SiteId(0), action });
    }

    fn compute(&mut self, ty: Scalar, expression: Expression) -> Operand {
        let value = self.kernel.add_value(ty);
        self.push(Action::Let(value, expression));
        value.into()
    }

    fn memory(&mut self, name: &str, space: Space, unit: u32) -> MemoryId {
        self.kernel.add_memory(Memory {
            name: name.to_owned(),
            site: SiteId(0),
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
            sites: vec![kernel_ir::Site::default()],
            messages: vec![kernel_ir::Message::default()],
            body: self.block,
            ..self.kernel
        }
    }
}

fn address(memory: MemoryId, index: Operand, offset: u32) -> Address {
    Address { memory, index, offset, guard: true.into() }
}
