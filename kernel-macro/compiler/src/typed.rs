//! A function after inference: names are resolved, and every borrow, dereference and coercion is spelled out.

use crate::choices::Choices;
use crate::items::ItemId;
use crate::types::{Mutable, Ty};
use proc_macro2::Span;
use std::cell::OnceCell;
use std::rc::Rc;

/// An index into [`Body::types`].
pub type TypeId = usize;
/// An index into [`Body::callees`].
pub type CalleeId = usize;
/// An index into [`Body::locals`].
pub type LocalId = usize;
/// The number of a block, loop or function that `break`, `continue` or `return` leaves. It is less than
/// [`Body::exits`].
pub type ExitId = usize;

/// One function or constant, for one set of generic arguments.
pub struct Body {
    pub function: Function,
    /// A kernel's workgroup size.
    pub workgroup_size: Vec<Expr>,
    pub types: Vec<Ty>,
    pub callees: Vec<Callee>,
    pub locals: Vec<Local>,
    pub exits: usize,
    pub in_library: bool,
    pub choices: Choices,
}

/// What functions and closures have in common.
pub struct Function {
    pub parameters: Vec<Pattern>,
    pub value: Expr,
    pub result: TypeId,
    /// The exit that `return` takes, if the function has a `return`.
    pub exit: Option<ExitId>,
}

pub struct Closure {
    pub function: Function,
    /// The outer variables that it names.
    pub captures: Vec<LocalId>,
    pub moves: bool,
    /// Without `move`, the places in those variables that it copies when it is made, outermost first. Unset in the
    /// library, whose closures borrow whole variables.
    pub copied: OnceCell<Vec<CopiedPlace>>,
}

#[derive(PartialEq, Eq)]
pub struct CopiedPlace {
    pub local: LocalId,
    pub steps: Vec<Projection>,
    /// Whether the closure changes its copy.
    pub mutable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Projection {
    /// A position among the fields of a [`Layout`](crate::lower::Layout).
    Field(usize),
    Deref,
}

pub struct Local {
    pub name: String,
    pub ty: TypeId,
    pub mutable: bool,
    pub span: Span,
}

/// A function or a constant with its generic arguments: those of its `impl`, then its own. For a member of a trait,
/// `Self` and the trait's come first, and lowering finds the `impl`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    pub item: ItemId,
    pub arguments: Vec<Ty>,
}

pub struct Expr {
    pub kind: Kind,
    pub ty: TypeId,
    pub span: Span,
}

pub enum Kind {
    Integer(i128),
    /// A float literal. It is kept as digits, since rounding it twice could change its value.
    Float(String),
    Text(Rc<str>),
    /// `BITS`, `MIN` or `MAX` of an integer type.
    IntegerLimit(TypeId, Limit),
    Local(LocalId),
    Const(CalleeId),
    Function(CalleeId),
    /// A tuple struct or variant, used as a function.
    Constructor(usize),
    Closure(Rc<Closure>),
    Call(CalleeId, Vec<Expr>),
    CallValue(Box<Expr>, Vec<Expr>),
    /// A tuple or an array.
    List(Vec<Expr>),
    Repeat(Box<Expr>),
    /// Builds a struct or a variant. Its fields are in the order written, which is the order that they run in.
    Construct {
        variant: usize,
        fields: Vec<(usize, Expr)>,
        base: Option<Box<Expr>>,
    },
    Field(Box<Expr>, usize),
    Index(Box<Expr>, Box<Expr>),
    Deref(Box<Expr>),
    Borrow(Box<Expr>, Mutable),
    /// Turns a reference to an array into a reference to a slice.
    Unsize(Box<Expr>),
    Cast(Box<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Update(Operator, Box<Expr>, Box<Expr>),
    /// The conditions are the links of a `&&` chain with a `let` in it, or one test.
    If(Vec<Condition>, Box<Expr>, Option<Box<Expr>>),
    Match(Box<Expr>, Vec<Arm>),
    Block(Vec<Statement>, Option<Box<Expr>>),
    /// A block that a `break` or a `continue` can leave.
    Labelled(ExitId, Box<Expr>),
    Loop(ExitId, Box<Expr>),
    /// Calls `drive` on the iterator with the loop's body.
    For {
        exit: ExitId,
        drive: CalleeId,
        iterator: Box<Expr>,
        iteration: Rc<Iteration>,
    },
    Leave(ExitId, Option<Box<Expr>>),
    /// Panics unless the condition holds. With no condition it always panics.
    Assert(Option<Box<Expr>>, Format),
    Print(Format),
}

#[derive(Clone, Copy)]
pub enum Limit {
    Bits,
    Min,
    Max,
}

/// One iteration of a `for` loop.
pub struct Iteration {
    pub pattern: Pattern,
    pub body: Expr,
}

pub enum Condition {
    Test(Expr),
    Let(Pattern, Expr),
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Vec<Condition>,
    pub value: Expr,
}

pub enum Statement {
    Let { pattern: Pattern, value: Option<Expr>, otherwise: Option<Expr>, racy: bool },
    Run(Expr),
}

/// A format string and what it shows.
#[derive(Default)]
pub struct Format {
    pub pieces: Vec<FormatPiece>,
    pub arguments: Vec<Expr>,
}

pub enum FormatPiece {
    Text(String),
    Argument { index: usize, spec: String },
}

#[derive(Clone)]
pub struct Pattern {
    pub kind: PatternKind,
    /// The type of the value that the pattern is matched against.
    pub ty: TypeId,
}

#[derive(Clone)]
pub enum PatternKind {
    Any,
    Bind {
        local: LocalId,
        by_reference: Option<Mutable>,
        inner: Option<Box<Pattern>>,
    },
    Equal(Rc<Expr>),
    Range {
        start: Option<Rc<Expr>>,
        end: Option<Rc<Expr>>,
        inclusive: bool,
    },
    /// A tuple, a struct or a variant.
    Fields {
        variant: usize,
        fields: Vec<(usize, Pattern)>,
    },
    /// An array or a slice. `rest` is the pattern for what `..` covers.
    Elements {
        front: Vec<Pattern>,
        rest: Option<Box<Pattern>>,
        back: Vec<Pattern>,
    },
    Deref(Box<Pattern>),
    Or(Vec<Pattern>),
}

impl Pattern {
    pub fn children(&self) -> Vec<&Pattern> {
        match &self.kind {
            PatternKind::Any | PatternKind::Equal(_) | PatternKind::Range { .. } => Vec::new(),
            PatternKind::Bind { inner, .. } => inner.as_deref().into_iter().collect(),
            PatternKind::Fields { fields, .. } => fields.iter().map(|(_, field)| field).collect(),
            PatternKind::Elements { front, rest, back } => front.iter().chain(rest.as_deref()).chain(back).collect(),
            PatternKind::Deref(inner) => vec![inner],
            PatternKind::Or(cases) => cases.iter().collect(),
        }
    }

    pub fn contains(&self, test: &impl Fn(&PatternKind) -> bool) -> bool {
        test(&self.kind) || self.children().iter().any(|child| child.contains(test))
    }

    /// Adds each variable that the pattern binds to `found`, once.
    pub fn locals(&self, found: &mut Vec<LocalId>) {
        if let PatternKind::Bind { local, .. } = self.kind
            && !found.contains(&local)
        {
            found.push(local);
        }
        self.children().iter().for_each(|child| child.locals(found));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Operator {
    pub fn compares(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    pub fn shifts(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }

    /// The names of the trait and the method that overload this operator, or with `assigns`, its compound assignment.
    pub fn overload(self, assigns: bool) -> (String, String) {
        let name = format!("{self:?}");
        let method = name.to_lowercase();
        match self {
            Self::Eq | Self::Ne => ("PartialEq".to_owned(), method),
            _ if self.compares() => ("PartialOrd".to_owned(), method),
            _ if assigns => (name + "Assign", method + "_assign"),
            _ => (name, method),
        }
    }
}
