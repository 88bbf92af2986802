//! Cooperative matrices, in the registers that `mma.sync` takes.
//!
//! A matrix is cut into blocks of 8×8, in column-major order. Of each block, lane `l` holds two neighbours of row
//! `l / 4`, from column `2 * (l % 4)`. Two `f16` share a register. The right factor is held as its transpose.

use crate::Architecture;
use crate::code::{Value, Vector, instruction};
use crate::emitter::Emitter;
use crate::memories::Pointer;
use kernel_ir::abi::MatrixShape;
use kernel_ir::{Address, Builtin, MatrixRole, MatrixType, Operand, Scalar, Type, ValueId};

/// The products that every card from Turing on has.
pub const MATRIX_SHAPES: [MatrixShape; 2] =
    [MatrixShape::new([16; 3], true, false), MatrixShape::new([16; 3], true, true)];

/// The side of a block.
const SIDE: u32 = 8;

/// The type and the number of the registers that each lane has of a matrix.
pub(crate) fn fragment(ty: MatrixType) -> (Scalar, usize) {
    let blocks = usize::from(ty.rows) * usize::from(ty.columns) / (SIDE * SIDE) as usize;
    if ty.half { (Scalar::U32, blocks) } else { (Scalar::F32, 2 * blocks) }
}

/// A matrix in memory, which is a series of lines: its rows, or if it is column-major, its columns.
struct Lines {
    start: Pointer,
    /// The elements from one line to the next.
    stride: Value,
    element_bytes: u32,
    /// Whether the lines are the columns of the matrix that the registers hold.
    is_transposed: bool,
    /// The line and the element at which each block starts, in the order of the registers.
    blocks: Vec<[u32; 2]>,
}

impl Emitter<'_> {
    pub fn matrix_load(&mut self, result: ValueId, address: &Address, stride: Operand, row_major: bool) -> Vec<Value> {
        let ty = self.matrix_type(result.into());
        let lines = self.lines(ty, address, stride, row_major);
        let (scalar, count) = fragment(ty);
        let registers: Vec<_> = (0..count).map(|_| self.code.register(scalar)).collect();
        if ty.half && lines.start.space == "shared" {
            let (pointer, transposed) = (self.row_of_block(&lines), if lines.is_transposed { ".trans" } else { "" });
            instruction!(
                self.code,
                "ldmatrix.sync.aligned.m8n8.x{count}{transposed}.shared.b16 {}, {pointer}",
                Vector(&registers)
            );
            return registers;
        }
        for (pointer, words) in self.accesses(&lines, &registers) {
            let width = if words.len() == 2 { ".v2" } else { "" };
            instruction!(self.code, "{}{width}.b32 {}, {pointer}", pointer.load(), Vector(words));
        }
        self.transposed_if_need_be(&lines, registers)
    }

    pub fn matrix_store(&mut self, value: Operand, address: &Address, stride: Operand, row_major: bool) {
        let (lines, registers) =
            (self.lines(self.matrix_type(value), address, stride, row_major), self.registers(value));
        let registers = self.transposed_if_need_be(&lines, registers);
        // The subgroup stores as one, so its other accesses to matrices come wholly before this or wholly after.
        instruction!(self.code, "bar.warp.sync {}", u32::MAX);
        for (pointer, words) in self.accesses(&lines, &registers) {
            let width = if words.len() == 2 { ".v2" } else { "" };
            instruction!(self.code, "st.{}{width}.b32 {pointer}, {}", pointer.space, Vector(words));
        }
        instruction!(self.code, "bar.warp.sync {}", u32::MAX);
    }

    pub fn matrix_mul_add(&mut self, a: Operand, b: Operand, c: Operand) -> Vec<Value> {
        let [left, right, sum] = [a, b, c].map(|operand| self.matrix_type(operand));
        let shape = MatrixShape::new([left.rows, right.columns, left.columns].map(u32::from), left.half, sum.half);
        if !self.interface.matrix_shapes.contains(&shape) {
            self.interface.matrix_shapes.push(shape);
        }
        let [a, b, c] = [a, b, c].map(|operand| self.registers(operand));
        if !MATRIX_SHAPES.contains(&shape) {
            // The caller refuses the kernel, when it finds this shape in the interface.
            return c;
        }
        // The instruction makes eight columns. Turing's also takes only eight of the inner dimension.
        let depth = if self.architecture == Architecture::Sm75 { 1 } else { 2 };
        let sums = if sum.half { "f16" } else { "f32" };
        let opcode = format!("mma.sync.aligned.m16n8k{}.row.col.{sums}.f16.f16.{sums}", SIDE * depth as u32);
        let mut result = Vec::new();
        for (half, before) in c.chunks(c.len() / 2).enumerate() {
            let (mut before, columns) = (before.to_vec(), [b[half], b[2 + half]]);
            for (a, b) in a.chunks(2 * depth).zip(columns.chunks(depth)) {
                let after: Vec<_> = before.iter().map(|register| self.code.register(register.ty())).collect();
                instruction!(
                    self.code,
                    "{opcode} {}, {}, {}, {}",
                    Vector(&after),
                    Vector(a),
                    Vector(b),
                    Vector(&before)
                );
                before = after;
            }
            result.extend(before);
        }
        result
    }

    fn matrix_type(&self, operand: Operand) -> MatrixType {
        let Type::Matrix(ty) = self.kernel.type_of(operand) else { unreachable!("a scalar is no matrix") };
        ty
    }

    fn lines(&mut self, ty: MatrixType, address: &Address, stride: Operand, row_major: bool) -> Lines {
        let (start, is_right_factor) = (self.pointer(address), ty.role == MatrixRole::B);
        if start.space == "local" {
            let name = &self.kernel.memories[address.memory.index()].name;
            self.refuse(format!("`{name}` is private, and so cannot hold a cooperative matrix"));
        }
        let [rows, columns] =
            if is_right_factor { [ty.columns, ty.rows] } else { [ty.rows, ty.columns] }.map(u32::from);
        let (is_transposed, starts) = (row_major == is_right_factor, |end| (0..end).step_by(SIDE as usize));
        let place = |row, column| if is_transposed { [column, row] } else { [row, column] };
        let blocks = starts(columns).flat_map(|column| starts(rows).map(move |row| place(row, column))).collect();
        Lines { start, stride: self.operand(stride), element_bytes: if ty.half { 2 } else { 4 }, is_transposed, blocks }
    }

    /// What this lane gives `ldmatrix`: the address of line `l % 8` of block `l / 8`.
    fn row_of_block(&mut self, lines: &Lines) -> Pointer {
        let lane = self.builtin(Builtin::SubgroupLane);
        // Each block is 0 or 8 along each axis, so one bit of a constant for each lane says which.
        let [line, element] = [0, 1].map(|axis| {
            let far = (0..4).filter(|&block| lines.blocks[block % lines.blocks.len()][axis] > 0);
            let lanes = far.fold(0u32, |lanes, block| lanes | 0xff << (8 * block));
            let bits = self.code.typed("shr", &[lanes.into(), lane]);
            let bit = self.code.bitwise("and", &[bits, 1u32.into()]);
            self.code.typed("mul.lo", &[bit, SIDE.into()])
        });
        let within = self.code.bitwise("and", &[lane, (SIDE - 1).into()]);
        let line = self.code.typed("add", &[line, within]);
        self.element(lines, line, element)
    }

    /// Where this lane's registers go, in groups that one instruction moves. A block of `f16` goes as it lies in memory.
    fn accesses<'a>(&mut self, lines: &Lines, registers: &'a [Value]) -> Vec<(Pointer, &'a [Value])> {
        let lane = self.builtin(Builtin::SubgroupLane);
        let (row, pair) =
            (self.code.typed("shr", &[lane, 2u32.into()]), self.code.bitwise("and", &[lane, 3u32.into()]));
        let column = self.code.typed("mul.lo", &[pair, 2u32.into()]);
        let is_apart = lines.is_transposed && lines.element_bytes == 4;
        let (own_line, own_element) = if is_apart { (column, row) } else { (row, column) };
        let mut accesses = Vec::new();
        for (&[line, element], block) in lines.blocks.iter().zip(registers.chunks(registers.len() / lines.blocks.len()))
        {
            for (line, words) in (line..).zip(block.chunks(if is_apart { 1 } else { 2 })) {
                let line = self.code.typed("add", &[own_line, line.into()]);
                accesses.push((self.element(lines, line, own_element).plus(element * lines.element_bytes), words));
            }
        }
        accesses
    }

    fn element(&mut self, lines: &Lines, line: Value, element: Value) -> Pointer {
        let index = self.code.typed("mad.lo", &[line, lines.stride, element]);
        self.advance(lines.start, index, lines.element_bytes)
    }

    /// Turns each block of `f16` between the way it lies in memory and the way the registers hold it.
    fn transposed_if_need_be(&mut self, lines: &Lines, registers: Vec<Value>) -> Vec<Value> {
        if !lines.is_transposed || lines.element_bytes == 4 {
            return registers;
        }
        let turn = |block| self.code.compute(Scalar::U32, "movmatrix.sync.aligned.m8n8.trans.b16", &[block]);
        registers.into_iter().map(turn).collect()
    }
}
