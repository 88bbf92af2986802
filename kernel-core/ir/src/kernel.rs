//! A compiled kernel: its parameters, memories and source positions.

use crate::tile::TileShape;
use crate::{BinaryOp, Block, Message, Op, Operand, Scalar, Statement, walk_mut};
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in its table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// An index into [`Kernel::values`]. One statement defines it, and it is visible in the rest of that statement's
    /// block, nested blocks included.
    ValueId
    /// An index into [`Kernel::variables`].
    VariableId
    /// An index into [`Kernel::memories`].
    MemoryId
    /// An index into [`Kernel::parameters`].
    ParameterId
    /// An index into [`Kernel::locations`].
    LocationId
    /// An index into [`Kernel::messages`].
    MessageId
    /// An index into [`Kernel::callees`].
    CalleeId
    /// An index into [`Kernel::functions`].
    FunctionId
    /// What a [`Break`](crate::Op::Break) names. Less than [`Kernel::labels`], and unique in a kernel.
    Label
    /// What analyses key a statement by. Less than [`Kernel::statements`], and unique in a kernel. A pass may renumber.
    StatementId
}

/// One kernel, with every call inlined and every aggregate split into scalars.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// The function's name, with its generic arguments.
    pub name: String,
    /// Invocations in a workgroup along x, y and z.
    pub workgroup_size: [Extent; 3],
    /// Whether the device may fuse, regroup and approximate float operations, and assume that floats are finite.
    pub fast_math: bool,
    /// Whether specialising has left its loops rolled because it would be too long. A driver should leave them too.
    #[serde(skip)]
    pub keeps_loops: bool,
    /// The scalars of the by-value parameters, in the order that a launch supplies them.
    pub parameters: Vec<Parameter>,
    /// The buffers come first, in the order that a launch supplies them. Passes never remove or reorder those.
    pub memories: Vec<Memory>,
    /// The contents of the last buffers, which hold constants. The device supplies those, and not the launch.
    pub tables: Vec<Table>,
    /// The type of each value.
    pub values: Vec<Type>,
    /// Mutable registers. Each is zero when the kernel starts.
    pub variables: Vec<Variable>,
    /// Source positions. The first is the kernel's name. Passes never renumber them.
    pub locations: Vec<SourceLocation>,
    /// What checks and prints say. Passes never renumber them.
    pub messages: Vec<Message>,
    /// How many labels have been given out.
    pub labels: u32,
    /// How many statement ids have been given out.
    #[serde(skip)]
    pub statements: u32,
    /// What each invocation does.
    pub body: Block,
    /// The functions of the source that marked scopes are calls of.
    pub callees: Vec<Callee>,
    /// Only legal IR has any. Each calls only earlier ones.
    #[serde(skip)]
    pub functions: Vec<Function>,
}

/// A function of the source, whose inlined calls may become calls again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Callee {
    /// Its name in the source.
    pub name: String,
    /// Whether it has `#[inline(never)]`. Any other stays a function only to shorten a very long kernel.
    pub is_never_inlined: bool,
}

/// What a [`Call`](Op::Call) runs. Its ids index the kernel's tables, and no invocation waits for another in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// What it was made from.
    pub callee: CalleeId,
    /// The scalars that a call supplies. It sees no other value of its caller's.
    pub parameters: Vec<ValueId>,
    /// The private memories that it names. In each call they stand for those that the call supplies.
    pub memories: Vec<MemoryId>,
    /// Its variables, which nothing else names. It assigns each before it reads it.
    pub variables: Vec<VariableId>,
    /// What it does. No break leaves it.
    pub body: Block,
    /// The scalars that it returns, as they are at the end of its body.
    pub results: Vec<Operand>,
}

impl Kernel {
    /// The form that the macro embeds. Only the same version of this crate can read it.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("a kernel is plain data")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, postcard::Error> {
        let mut kernel: Self = postcard::from_bytes(bytes)?;
        kernel.number_statements();
        Ok(kernel)
    }

    /// Gives the statements new ids, in source order.
    pub fn number_statements(&mut self) {
        self.statements = 0;
        walk_mut(&mut self.body, &mut |statement| {
            statement.id = StatementId(self.statements);
            self.statements += 1;
        });
    }

    /// The bodies of the functions, and then the kernel's own.
    pub fn bodies(&self) -> impl Iterator<Item = &Block> {
        self.functions.iter().map(|function| &function.body).chain([&self.body])
    }

    /// A statement with a new id, which is in no block yet.
    pub fn add_statement(&mut self, location: LocationId, op: Op) -> Statement {
        self.statements += 1;
        Statement { id: StatementId(self.statements - 1), location, op }
    }

    /// The type of an operand.
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Value(value) => self.values[value.index()],
            Operand::Constant(constant) => Type::Scalar(constant.ty),
        }
    }

    /// The type of an operand that is no matrix.
    pub fn scalar_of(&self, operand: Operand) -> Scalar {
        match self.type_of(operand) {
            Type::Scalar(scalar) => scalar,
            Type::Matrix(_) => unreachable!("matrices have no scalar operations"),
        }
    }

    /// A value that no statement defines yet.
    pub fn add_value(&mut self, ty: impl Into<Type>) -> ValueId {
        self.values.push(ty.into());
        ValueId(self.values.len() as u32 - 1)
    }

    /// A new variable.
    pub fn add_variable(&mut self, name: &str, ty: impl Into<Type>) -> VariableId {
        self.variables.push(Variable { name: name.to_owned(), ty: ty.into() });
        VariableId(self.variables.len() as u32 - 1)
    }

    /// A new memory.
    pub fn add_memory(&mut self, memory: Memory) -> MemoryId {
        self.memories.push(memory);
        MemoryId(self.memories.len() as u32 - 1)
    }

    /// A label that nothing uses yet.
    pub fn add_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// The workgroup size, unless it still depends on specialised parameters.
    pub fn fixed_workgroup_size(&self) -> Option<[u32; 3]> {
        match self.workgroup_size {
            [Extent::Fixed(x), Extent::Fixed(y), Extent::Fixed(z)] => Some([x, y, z]),
            _ => None,
        }
    }
}

/// One dimension of a workgroup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Extent {
    /// A known size.
    Fixed(u32),
    /// A specialised `U32` parameter.
    Parameter(ParameterId),
    /// Arithmetic on sizes.
    Binary(BinaryOp, Box<Extent>, Box<Extent>),
}

impl Default for Extent {
    fn default() -> Self {
        Self::Fixed(1)
    }
}

/// One scalar of a by-value parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its path in the source, such as `shape.rows` or `taps[2]`.
    pub name: String,
    /// A launch supplies the bits of a [`Constant`](crate::Constant) of this type.
    pub ty: Scalar,
    /// Whether it becomes a constant of the pipeline.
    pub specialize: bool,
}

/// The type of a value or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// One number for each invocation.
    Scalar(Scalar),
    /// One matrix for each subgroup.
    Matrix(MatrixType),
}

impl Type {
    /// Whether this is `U64` or `I64`.
    pub fn is_int64(self) -> bool {
        matches!(self, Self::Scalar(Scalar::U64 | Scalar::I64))
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

/// A cooperative matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MatrixType {
    /// The number of rows: 8 or 16.
    pub rows: u8,
    /// The number of columns: 8 or 16.
    pub columns: u8,
    /// Whether the elements are `f16` rather than `f32`.
    pub half: bool,
    /// Its place in `A · B + C`.
    pub role: MatrixRole,
}

/// A place in `A · B + C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MatrixRole {
    /// The left factor.
    A,
    /// The right factor.
    B,
    /// The sum.
    C,
}

/// A mutable register.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// Its name in the source, or empty.
    pub name: String,
    /// What it holds.
    pub ty: Type,
}

/// Bytes that can be indexed at run time, laid out as `#[repr(C)]` does on a little-endian host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The parameter or variable that names it in the source.
    pub name: String,
    /// Where it is declared.
    pub location: LocationId,
    /// Who shares it.
    pub space: Space,
    /// The bytes that an [`Address`](crate::Address) counts in: 1, 2 or 4, and no more than the smallest cell.
    pub unit: u32,
    /// The bytes in one element: of the slice for a buffer, of the innermost array otherwise.
    pub element_bytes: u32,
    /// The lengths of the nested arrays that a shared memory is, outermost first. Only messages use them.
    pub shape: Vec<u32>,
    /// What it holds, if it is a tile or a panel.
    pub tile: Option<TileShape>,
}

impl Memory {
    /// The element that holds a byte, as the source would write it: `total`, `values[7]` or `tile[1][3]`.
    pub fn element_at(&self, byte: usize) -> String {
        let (mut rest, mut indices) = (byte / self.element_bytes.max(1) as usize, String::new());
        for &len in self.shape.iter().skip(1).rev() {
            indices.insert_str(0, &format!("[{}]", rest % len.max(1) as usize));
            rest /= len.max(1) as usize;
        }
        let name = if self.name.is_empty() { "shared()" } else { &self.name };
        let is_indexed = matches!(self.space, Space::Buffer { single: false, .. }) || !self.shape.is_empty();
        if is_indexed { format!("{name}[{rest}]{indices}") } else { name.to_owned() }
    }
}

/// A constant array that is indexed at run time. It is a read-only buffer, so that no invocation has to build it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The buffer.
    pub memory: MemoryId,
    /// Its contents.
    #[serde(serialize_with = "all_at_once")]
    pub bytes: Vec<u8>,
}

/// Gives the same encoding as a list of bytes does, which an unoptimised macro would take seconds to write.
fn all_at_once<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// Who shares a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    /// A view of a buffer. Address 0 is the view's first element.
    Buffer {
        /// Whether the kernel may write to it, atomically or not.
        writable: bool,
        /// Whether the view must hold exactly one element, as for `&T`.
        single: bool,
    },
    /// One for each workgroup, zero at the start.
    Shared {
        /// Its size.
        bytes: u32,
        /// Whether the source says that races on it are meant.
        racy: bool,
    },
    /// One for each invocation, zero at the start.
    Private {
        /// Its size.
        bytes: u32,
    },
}

/// A position in the user's source. Code from the built-in library has the position of the user's call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLocation {
    /// The file, as `file!()` gives it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
    /// The line's text without its indentation, or empty if the file could not be read.
    pub text: String,
    /// The call through which a helper's code was inlined.
    pub caller: Option<LocationId>,
}
