//! The text of a function as it is written: registers, labels and instructions.

use kernel_ir::{Constant, Scalar};
use std::fmt::{self, Display, Write};

/// An operand of an instruction. Registers are declared as plain bits, so one can change its type for free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Register(Scalar, u32),
    Immediate(Constant),
}

impl Value {
    pub fn ty(self) -> Scalar {
        match self {
            Self::Register(ty, _) | Self::Immediate(Constant { ty, .. }) => ty,
        }
    }

    /// The same bits as another type of their width.
    pub fn cast(self, to: Scalar) -> Self {
        match self {
            Self::Register(_, number) => Self::Register(to, number),
            Self::Immediate(constant) => Self::Immediate(Constant::new(to, constant.bits)),
        }
    }

    /// What identifies a register, whatever type it is seen as.
    pub fn identity(self) -> Option<(usize, u32)> {
        if let Self::Register(ty, number) = self { Some((class(ty), number)) } else { None }
    }

    /// The bits of an immediate.
    pub fn known(self) -> Option<u64> {
        if let Self::Immediate(constant) = self { Some(constant.bits) } else { None }
    }

    pub fn zero(ty: Scalar) -> Self {
        Self::Immediate(Constant::new(ty, 0))
    }
}

impl<T: Into<Constant>> From<T> for Value {
    fn from(constant: T) -> Self {
        Self::Immediate(constant.into())
    }
}

/// The prefix and the type of the registers of each width.
const CLASSES: [(&str, &str); 3] = [("%p", "pred"), ("%r", "b32"), ("%d", "b64")];

fn class(ty: Scalar) -> usize {
    ty.bits() as usize / 32
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(ty, number) => write!(f, "{}{number}", CLASSES[class(ty)].0),
            Self::Immediate(Constant { ty: Scalar::F32, bits }) => write!(f, "0f{bits:08X}"),
            Self::Immediate(Constant { ty: Scalar::F64, bits }) => write!(f, "0d{bits:016X}"),
            Self::Immediate(constant) => write!(f, "{}", constant.integer()),
        }
    }
}

/// PTX's name for a type.
pub(crate) fn type_name(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "pred",
        Scalar::U32 => "u32",
        Scalar::I32 => "s32",
        Scalar::F32 => "f32",
        Scalar::U64 => "u64",
        Scalar::I64 => "s64",
        Scalar::F64 => "f64",
    }
}

/// PTX's name for the plain bits of a type.
pub(crate) fn bits_name(ty: Scalar) -> &'static str {
    CLASSES[class(ty)].1
}

/// Registers that an instruction takes as one operand: `{%r1, %r2}`.
pub(crate) struct Vector<'a>(pub &'a [Value]);

impl Display for Vector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, value) in self.0.iter().enumerate() {
            write!(f, "{}{value}", if position == 0 { "{" } else { ", " })?;
        }
        f.write_char('}')
    }
}

/// What goes before an instruction that runs only if a condition is true.
pub(crate) struct Only(pub Value);

impl Display for Only {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == true.into() { Ok(()) } else { write!(f, "@{} ", self.0) }
    }
}

/// The target of a branch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place(u32);

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "$L{}", self.0)
    }
}

/// Appends an instruction, given as for `format!`.
macro_rules! instruction {
    ($code:expr, $($format:tt)*) => {
        $code.push(format_args!($($format)*))
    };
}
pub(crate) use instruction;

#[derive(Default)]
pub(crate) struct Code {
    /// What runs once, before the rest.
    prologue: String,
    body: String,
    /// How many registers of each class there are.
    registers: [u32; 3],
    places: u32,
}

impl Code {
    pub fn push(&mut self, instruction: fmt::Arguments<'_>) {
        _ = writeln!(self.body, "\t{instruction};");
    }

    /// Appends a line that is no instruction.
    pub fn line(&mut self, text: &str) {
        _ = writeln!(self.body, "\t{text}");
    }

    /// A new register.
    pub fn register(&mut self, ty: Scalar) -> Value {
        self.registers[class(ty)] += 1;
        Value::Register(ty, self.registers[class(ty)] - 1)
    }

    /// The result of an instruction, in a new register.
    pub fn compute(&mut self, ty: Scalar, opcode: impl Display, operands: &[Value]) -> Value {
        let result = self.register(ty);
        _ = write!(self.body, "\t{opcode} {result}");
        for operand in operands {
            _ = write!(self.body, ", {operand}");
        }
        self.body.push_str(";\n");
        result
    }

    /// As [`compute`](Self::compute), for an opcode that ends with the type of its first operand and its result.
    pub fn typed(&mut self, opcode: &str, operands: &[Value]) -> Value {
        let ty = operands[0].ty();
        self.compute(ty, format_args!("{opcode}.{}", type_name(ty)), operands)
    }

    /// As [`typed`](Self::typed), for an opcode that works on plain bits.
    pub fn bitwise(&mut self, opcode: &str, operands: &[Value]) -> Value {
        let ty = operands[0].ty();
        self.compute(ty, format_args!("{opcode}.{}", bits_name(ty)), operands)
    }

    /// A predicate: whether two numbers stand in a relation such as `lt`.
    pub fn compare(&mut self, relation: &str, a: Value, b: Value) -> Value {
        self.compute(Scalar::Bool, format_args!("setp.{relation}.{}", type_name(a.ty())), &[a, b])
    }

    pub fn select(&mut self, condition: Value, accept: Value, reject: Value) -> Value {
        if accept.ty() != Scalar::Bool {
            return self.typed("selp", &[accept, reject, condition]);
        }
        let (accepted, otherwise) = (self.bitwise("and", &[condition, accept]), self.bitwise("not", &[condition]));
        let rejected = self.bitwise("and", &[otherwise, reject]);
        self.or(accepted, rejected)
    }

    /// `a | b`. For conditions it is written by De Morgan's law, which costs nothing. The assembler would fuse an `or` with
    /// an `and` of the same conditions, and later mistake one of the two results for the other.
    pub fn or(&mut self, a: Value, b: Value) -> Value {
        if a.ty() != Scalar::Bool {
            return self.bitwise("or", &[a, b]);
        }
        let negated = [a, b].map(|condition| self.bitwise("not", &[condition]));
        let neither = self.bitwise("and", &negated);
        self.bitwise("not", &[neither])
    }

    pub fn assign(&mut self, register: Value, value: Value) {
        instruction!(self, "mov.{} {register}, {value}", type_name(value.ty()));
    }

    /// A new register that starts with this value.
    pub fn copy(&mut self, value: Value) -> Value {
        self.typed("mov", &[value])
    }

    /// The value in a register, for an operand that cannot be an immediate.
    pub fn in_register(&mut self, value: Value) -> Value {
        if value.known().is_some() { self.copy(value) } else { value }
    }

    /// The `U32` words of any scalar, low first.
    pub fn words(&mut self, value: Value) -> Vec<Value> {
        match value.ty().bits() {
            1 => vec![self.select(value, 1u32.into(), 0u32.into())],
            32 => vec![value.cast(Scalar::U32)],
            _ => {
                let (whole, words) = (self.in_register(value), [(); 2].map(|()| self.register(Scalar::U32)));
                instruction!(self, "mov.b64 {}, {whole}", Vector(&words));
                words.to_vec()
            }
        }
    }

    /// The inverse of [`words`](Self::words).
    pub fn of_words(&mut self, words: &[Value], ty: Scalar) -> Value {
        match ty.bits() {
            1 => self.compare("ne", words[0], 0u32.into()),
            32 => words[0].cast(ty),
            _ => {
                let whole = self.register(ty);
                instruction!(self, "mov.b64 {whole}, {}", Vector(words));
                whole
            }
        }
    }

    /// A new label, which is not yet placed.
    pub fn place(&mut self) -> Place {
        self.places += 1;
        Place(self.places - 1)
    }

    /// Places a label at the current instruction.
    pub fn mark(&mut self, place: Place) {
        _ = writeln!(self.body, "{place}:");
    }

    pub fn jump(&mut self, to: Place) {
        instruction!(self, "bra {to}");
    }

    pub fn jump_if(&mut self, condition: Value, to: Place) {
        instruction!(self, "@{condition} bra {to}");
    }

    pub fn jump_unless(&mut self, condition: Value, to: Place) {
        instruction!(self, "@!{condition} bra {to}");
    }

    /// Writes code at the function's start, where its results are in reach of all the rest.
    pub fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.prologue, &mut self.body);
        let result = write(self);
        std::mem::swap(&mut self.prologue, &mut self.body);
        result
    }

    /// The inside of the function.
    pub fn finish(self) -> String {
        let declare = |((prefix, ty), count)| format!("\t.reg .{ty} {prefix}<{}>;\n", u32::max(count, 1));
        CLASSES.into_iter().zip(self.registers).map(declare).chain([self.prologue, self.body]).collect()
    }
}
