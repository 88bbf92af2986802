//! Barriers, and the loads from a broadcast's mailbox that lie between two of them.
//!
//! A browser knows a value from shared memory to be uniform only if `workgroupUniformLoad` read it. That has a barrier
//! on each side, so it takes the place of the two that the IR has.

use crate::builder::Value;
use crate::emitter::Emitter;
use kernel_ir::{Address, MemoryType, Scalar, StatementId};
use naga::{Barrier, Expression, Statement};

impl Emitter<'_> {
    pub fn barrier(&mut self, id: StatementId) {
        if self.mail.take().is_some() {
            return;
        }
        let buffers = if self.legal.fences.contains(&id) { Barrier::STORAGE } else { Barrier::empty() };
        self.b.push(Statement::ControlBarrier(Barrier::WORK_GROUP | buffers));
    }

    pub fn load_from_mailbox(&mut self, address: &Address, cell: MemoryType) -> Value {
        let mail = self.mail.unwrap_or_else(|| {
            self.b.pop_if(|last| matches!(last, Statement::ControlBarrier(Barrier::WORK_GROUP)));
            let mailbox = self.backings[address.memory.index()].for_cell(4);
            let ty = self.array_of(mailbox.element, mailbox.len);
            let result = self.b.declare(Expression::WorkGroupUniformLoadResult { ty });
            self.b.push(Statement::WorkGroupUniformLoad { pointer: mailbox.pointer, result });
            result
        });
        self.mail = Some(mail);
        let first = address.index.constant().expect("a broadcast's values have fixed places").bits as u32;
        let words = (first..first + u32::from(cell.bytes) / 4).map(|word| self.b.lane(mail, word, Scalar::U32));
        let words: Vec<_> = words.collect();
        self.b.of_words(&words, cell.ty)
    }
}
