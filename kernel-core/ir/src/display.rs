//! A kernel as text, for reading while debugging and for tests. Nothing parses it.

use crate::{Address, BinaryOp, Constant, Expression, Kernel, Op, Operand, Scalar, Statement, Type, ValueId};
use crate::{AtomicOp, MemoryId, VariableId};
use std::fmt::{Display, Formatter, Result};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "kernel {} {:?}", self.name, self.workgroup_size)?;
        let listing = Listing(self);
        for (id, memory) in (0..).zip(&self.memories) {
            writeln!(f, "memory {}: {:?}, unit {}", listing.memory(MemoryId(id)), memory.space, memory.unit)?;
        }
        for (id, function) in self.functions.iter().enumerate() {
            let parameters: Vec<_> = function.parameters.iter().map(|&parameter| parameter.into()).collect();
            let name = &self.callees[function.callee.index()].name;
            writeln!(f, "function {id} {name}({}) {{", listing.arguments(&parameters, &function.memories))?;
            listing.block(f, &function.body, 1)?;
            writeln!(f, "}} returns ({})", list(&function.results))?;
        }
        listing.block(f, &self.body, 0)
    }
}

struct Listing<'a>(&'a Kernel);

impl Listing<'_> {
    fn block(&self, f: &mut Formatter<'_>, block: &[Statement], depth: usize) -> Result {
        let indent = "  ".repeat(depth);
        for Statement { op, .. } in block {
            write!(f, "{indent}{}", self.heading(op))?;
            for (position, inner) in op.blocks().enumerate() {
                if position == 0 || !inner.is_empty() {
                    f.write_str(if position == 0 { " {\n" } else { " else {\n" })?;
                    self.block(f, inner, depth + 1)?;
                    write!(f, "{indent}}}")?;
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }

    fn heading(&self, op: &Op) -> String {
        match op {
            Op::Let(result, expression) => format!("{} = {}", self.define(&[*result]), self.expression(expression)),
            Op::Get(result, variable) => format!("{} = {}", self.define(&[*result]), self.variable(*variable)),
            Op::Set(variable, value) => format!("{} <- {}", self.variable(*variable), operand(value)),
            Op::Load { results, address, cell } => {
                format!("{} = load{} {}", self.define(results), cell.bytes * 8, self.address(address))
            }
            Op::Store { address, cell, values } => {
                format!("store{} {} <- {}", cell.bytes * 8, self.address(address), list(values))
            }
            Op::Atomic { result, op: AtomicOp::CompareExchange(expected), address, value } => {
                let (result, address) = (self.define(&[*result]), self.address(address));
                format!("{result} = atomic CompareExchange {address}, {}", list(&[*expected, *value]))
            }
            Op::Atomic { result, op, address, value } => {
                format!("{} = atomic {op:?} {}, {}", self.define(&[*result]), self.address(address), operand(value))
            }
            Op::Barrier => "barrier".to_owned(),
            Op::Broadcast { results, values } => format!("{} = broadcast {}", self.define(results), list(values)),
            Op::Texture { results, op, operands } => {
                format!("{} = texture {op:?} {}", self.define(results), list(operands))
            }
            Op::Subgroup { results, op: kind, .. } => {
                let mut operands = Vec::new();
                op.visit_operands(|operand| operands.push(*operand));
                let op = format!("{kind:?}");
                let name = if operands.len() > 1 { op.split('(').next().unwrap_or(&op) } else { &op };
                format!("{} = subgroup {name} {}", self.define(results), list(&operands))
            }
            Op::MatrixLoad { result, address, stride, row_major } => {
                let (result, address) = (self.define(&[*result]), self.address(address));
                format!("{result} = load matrix {address}, stride {}, row major {row_major}", operand(stride))
            }
            Op::MatrixStore { value, address, stride, row_major } => {
                let (address, stride) = (self.address(address), operand(stride));
                format!("store matrix {address}, stride {stride}, row major {row_major} <- {}", operand(value))
            }
            Op::Tile { op, addresses, operands, results } => {
                let parts: Vec<_> =
                    addresses.iter().map(|it| self.address(it)).chain(operands.iter().map(operand)).collect();
                let defined = if results.is_empty() { String::new() } else { self.define(results) + " = " };
                format!("{defined}tile {op:?} {}", parts.join(", "))
            }
            Op::If { condition, .. } => format!("if {}", operand(condition)),
            Op::Scope { label, callee: None, .. } => format!("'{}: scope", label.0),
            Op::Scope { label, callee: Some(callee), .. } => {
                format!("'{}: scope of {}", label.0, self.0.callees[callee.index()].name)
            }
            Op::Call { function, arguments, memories, results } => {
                format!("{} = call {}({})", self.define(results), function.0, self.arguments(arguments, memories))
            }
            Op::Loop { label, .. } => format!("'{}: loop", label.0),
            Op::For { label, index, count, .. } => format!("'{}: for v{} < {}", label.0, index.0, operand(count)),
            Op::Break(label) => format!("break '{}", label.0),
            Op::Check { condition, kind, arguments, .. } => {
                format!("check {kind:?} {} ({})", operand(condition), list(arguments))
            }
            Op::Assume(condition) => format!("assume {}", operand(condition)),
            Op::Overflow { op, left, right, bits } => {
                format!("overflow{bits} {op:?} {}, {}", operand(left), operand(right))
            }
            Op::Print { message, arguments } => format!("print #{} ({})", message.0, list(arguments)),
        }
    }

    fn expression(&self, expression: &Expression) -> String {
        match *expression {
            Expression::Unary(op, a) => format!("{op:?}({})", operand(&a)),
            Expression::Binary(op, a, b) => match symbol(op) {
                Some(symbol) => format!("{} {symbol} {}", operand(&a), operand(&b)),
                None => format!("{op:?}({})", list(&[a, b])),
            },
            Expression::Select(a, b, c) => format!("{} ? {} : {}", operand(&a), operand(&b), operand(&c)),
            Expression::MulAdd(a, b, c) => format!("MulAdd({})", list(&[a, b, c])),
            Expression::Builtin(builtin) => format!("{builtin:?}"),
            Expression::Parameter(id) => format!("parameter {}", self.0.parameters[id.index()].name),
            Expression::Length(memory) => format!("length {}", self.memory(memory)),
            Expression::MatrixZero => "MatrixZero".to_owned(),
            Expression::MatrixMulAdd(a, b, c) => format!("MatrixMulAdd({})", list(&[a, b, c])),
        }
    }

    fn define(&self, results: &[ValueId]) -> String {
        let names: Vec<_> = results.iter().map(|value| format!("v{}", value.0)).collect();
        let ty = match results.first().map(|value| self.0.values[value.index()]) {
            Some(Type::Scalar(scalar)) => format!("{scalar:?}").to_lowercase(),
            Some(Type::Matrix(matrix)) => {
                format!("{:?}{}x{}{}", matrix.role, matrix.rows, matrix.columns, if matrix.half { " f16" } else { "" })
            }
            None => "()".to_owned(),
        };
        format!("{}: {ty}", names.join(", "))
    }

    fn arguments(&self, scalars: &[Operand], memories: &[MemoryId]) -> String {
        let all: Vec<_> = scalars.iter().map(operand).chain(memories.iter().map(|&it| self.memory(it))).collect();
        all.join(", ")
    }

    fn variable(&self, id: VariableId) -> String {
        format!("{}%{}", self.0.variables[id.index()].name, id.0)
    }

    fn memory(&self, id: MemoryId) -> String {
        format!("{}@{}", self.0.memories[id.index()].name, id.0)
    }

    fn address(&self, address: &Address) -> String {
        let offset = if address.offset == 0 { String::new() } else { format!(" + {}", address.offset) };
        let guard =
            if address.guard == true.into() { String::new() } else { format!(" if {}", operand(&address.guard)) };
        format!("{}[{}{offset}{guard}]", self.memory(address.memory), operand(&address.index))
    }
}

fn symbol(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Remainder => "%",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::ShiftLeft => "<<",
        BinaryOp::ShiftRight => ">>",
        BinaryOp::Equal => "==",
        BinaryOp::Less => "<",
        BinaryOp::LessEqual => "<=",
        _ => return None,
    })
}

fn operand(operand: &Operand) -> String {
    match *operand {
        Operand::Value(value) => format!("v{}", value.0),
        Operand::Constant(Constant { ty: Scalar::Bool, bits }) => (bits != 0).to_string(),
        Operand::Constant(Constant { ty: Scalar::U32, bits }) => bits.to_string(),
        Operand::Constant(number) if number.ty.is_float() => {
            format!("{:?}{:?}", number.float(), number.ty).to_lowercase()
        }
        Operand::Constant(number) => format!("{}{:?}", number.integer(), number.ty).to_lowercase(),
    }
}

fn list(operands: &[Operand]) -> String {
    operands.iter().map(operand).collect::<Vec<_>>().join(", ")
}
