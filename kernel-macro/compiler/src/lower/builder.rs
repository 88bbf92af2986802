//! Appends statements to the kernel, folding constants on the way.

use super::{Flow, Lowering, Stop};
use crate::source::SourceFile;
use kernel_ir::{
    BinaryOp, Block, CheckKind, Constant, Expression, LocationId, Message, MessageId, Op, Operand, Scalar,
    SourceLocation, Type, UnaryOp,
};

/// Generated code can have lines of any length, and every position in one would repeat it.
const MAX_LOCATION_TEXT: usize = 160;

impl Lowering<'_> {
    /// The position of the user's code that is being lowered.
    pub fn location(&mut self) -> LocationId {
        if let Some(location) = self.position.location {
            return location;
        }
        let (span, caller) = (self.position.span, self.position.caller);
        let (file, start) = (span.file(), span.start());
        let location = *self.locations.entry((file.clone(), start.line, start.column, caller)).or_insert_with(|| {
            let source = self.files.entry(file.clone()).or_insert_with(|| SourceFile::of(span));
            let text = source.as_ref().map_or("", |source| source.line(start.line).trim());
            let text = text[..text.floor_char_boundary(MAX_LOCATION_TEXT)].to_owned();
            self.kernel.locations.push(SourceLocation {
                file,
                line: start.line as u32,
                column: start.column as u32 + 1,
                text,
                caller,
            });
            self.spans.push(span);
            LocationId(self.spans.len() as u32 - 1)
        });
        self.position.location = Some(location);
        location
    }

    pub fn emit(&mut self, op: Op) {
        // Nothing reports the position of plain arithmetic, and finding one costs calls into rustc.
        let is_plain = matches!(
            op,
            Op::Let(_, Expression::Unary(..) | Expression::Binary(..)) | Op::Get(..) | Op::Set(..) | Op::Assume(_)
        );
        let location =
            if is_plain { self.block.last().map_or(LocationId(0), |last| last.location) } else { self.location() };
        self.emitted += 1;
        self.block.push(self.kernel.add_statement(location, op));
    }

    pub fn define(&mut self, ty: impl Into<Type>, expression: Expression) -> Operand {
        let value = self.kernel.add_value(ty);
        self.emit(Op::Let(value, expression));
        value.into()
    }

    pub fn scalar_of(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Constant(constant) => constant.ty,
            Operand::Value(value) => match self.kernel.values[value.index()] {
                Type::Scalar(scalar) => scalar,
                Type::Matrix(_) => unreachable!("matrices have no scalar operations"),
            },
        }
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Operand) -> Operand {
        let ty = self.scalar_of(operand);
        match (op, operand) {
            (UnaryOp::Convert(to) | UnaryOp::Bitcast(to), _) if to == ty => operand,
            (_, Operand::Constant(constant)) => op.apply(constant).into(),
            _ => self.define(op.result(ty), Expression::Unary(op, operand)),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        use BinaryOp::{Add, And, Equal, Less, LessEqual, Max, Multiply, Or, Subtract};
        let ty = self.scalar_of(left);
        let is = |operand: Operand, bits| !ty.is_float() && operand == Constant::new(ty, bits).into();
        match (op, left, right) {
            (_, Operand::Constant(left), Operand::Constant(right)) => op.apply(left, right).into(),
            (Add | Or, neutral, other) | (Add | Or | Subtract, other, neutral) if is(neutral, 0) => other,
            (Multiply, neutral, other) | (Multiply, other, neutral) if is(neutral, 1) => other,
            (And, neutral, other) | (And, other, neutral) if is(neutral, u64::MAX) => other,
            (And, zero, _) | (And, _, zero) if is(zero, 0) => zero,
            (Or, ones, _) | (Or, _, ones) if is(ones, u64::MAX) => ones,
            (Max, other, zero) if ty == Scalar::U64 && is(zero, 0) => other,
            (Equal | Less | LessEqual, ..)
                if let (Some(left), Some(right)) = (self.unextended(left), self.unextended(right)) =>
            {
                self.define(Scalar::Bool, Expression::Binary(op, left, right))
            }
            _ => self.define(op.result(ty), Expression::Binary(op, left, right)),
        }
    }

    pub fn not(&mut self, condition: Operand) -> Operand {
        self.unary(UnaryOp::Not, condition)
    }

    pub fn select(&mut self, condition: Operand, accept: Operand, reject: Operand) -> Operand {
        match condition.constant() {
            Some(known) if known.bits == 0 => reject,
            None if accept != reject => {
                self.define(self.scalar_of(accept), Expression::Select(condition, accept, reject))
            }
            _ => accept,
        }
    }

    pub fn add_message(&mut self, message: Message) -> MessageId {
        *self.messages.entry(message).or_insert_with_key(|message| {
            self.kernel.messages.push(message.clone());
            MessageId(self.kernel.messages.len() as u32 - 1)
        })
    }

    pub fn check(
        &mut self,
        condition: Operand,
        kind: CheckKind,
        message: impl FnOnce() -> Message,
        arguments: Vec<Operand>,
    ) {
        if condition != true.into() {
            let message = self.add_message(message());
            self.emit(Op::Check { condition, kind, message, arguments });
        }
    }

    /// Collects what `fill` emits, and says whether control reaches the end of it.
    pub fn nested_block(&mut self, fill: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<(Block, bool)> {
        let outer = std::mem::take(&mut self.block);
        self.open_blocks.push(self.kernel.values.len());
        let outcome = fill(self);
        self.open_blocks.pop();
        let block = std::mem::replace(&mut self.block, outer);
        match outcome {
            Ok(()) => Ok((block, true)),
            Err(Stop::Diverged) => Ok((block, false)),
            Err(failure) => Err(failure),
        }
    }

    /// Emits an `if`. With a constant condition, it lowers only the side that is taken.
    pub fn branch(
        &mut self,
        condition: Operand,
        accept: impl FnOnce(&mut Self) -> Flow<()>,
        reject: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        if let Some(known) = condition.constant() {
            return if known.bits == 0 { reject(self) } else { accept(self) };
        }
        let ((accept, accept_ends), (reject, reject_ends)) = (self.nested_block(accept)?, self.nested_block(reject)?);
        self.emit(Op::If { condition, accept, reject });
        if accept_ends || reject_ends { Ok(()) } else { Err(Stop::Diverged) }
    }

    pub fn when(&mut self, condition: Operand, accept: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        self.branch(condition, accept, |_| Ok(()))
    }

    /// `first && rest`.
    pub fn and_then(&mut self, first: Operand, rest: impl FnOnce(&mut Self) -> Flow<Operand>) -> Flow<Operand> {
        self.short_circuit(first, false, rest)
    }

    /// Gives `first` if that equals `decisive`, and otherwise evaluates `rest`, as `||` and `&&` do.
    pub fn short_circuit(
        &mut self,
        first: Operand,
        decisive: bool,
        rest: impl FnOnce(&mut Self) -> Flow<Operand>,
    ) -> Flow<Operand> {
        if let Some(known) = first.constant() {
            return if (known.bits != 0) == decisive { Ok(first) } else { rest(self) };
        }
        let result = self.kernel.add_variable("", Scalar::Bool);
        let (undecided, _) = self.nested_block(|this| rest(this).map(|value| this.emit(Op::Set(result, value))))?;
        let (decided, _) = self.nested_block(|this| {
            this.emit(Op::Set(result, decisive.into()));
            Ok(())
        })?;
        let (accept, reject) = if decisive { (decided, undecided) } else { (undecided, decided) };
        self.emit(Op::If { condition: first, accept, reject });
        Ok(self.get(result))
    }

    pub fn get(&mut self, variable: kernel_ir::VariableId) -> Operand {
        let value = self.kernel.add_value(self.kernel.variables[variable.index()].ty);
        self.emit(Op::Get(value, variable));
        value.into()
    }
}
