//! Lowering: from typed bodies to one [`Kernel`], inlining every call.

mod builder;
mod call;
mod closure;
mod control;
mod entry;
mod expr;
mod gpu;
mod int128;
mod intrinsics;
mod layout;
mod marks;
mod message;
mod operator;
mod pattern;
mod queries;
mod sizes;
mod slots;
mod storage;
mod structural;
mod subgroup;
mod tables;
mod tiles;
mod transmute;
mod value;

pub use call::constant_value;
pub use entry::lower_kernel;
pub use layout::Layout;
pub use value::Value;

use crate::error::{Error, Result};
use crate::items::Program;
use crate::source::SourceFile;
use crate::typed::{Body, Callee, Expr, LocalId, TypeId};
use crate::types::Ty;
use kernel_ir::{Block, Kernel, LocationId, Message, MessageId, Op, Operand};
use proc_macro2::Span;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use value::Place;

/// Why lowering an expression gave no value.
enum Stop {
    /// Control left by a `break` or a `return`, so what follows is not lowered.
    Diverged,
    Failed(Vec<Error>),
}

type Flow<T> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(vec![error])
    }
}

/// One inlined call.
pub struct Frame {
    body: Rc<Body>,
    locals: RefCell<Vec<Option<Place>>>,
    exits: RefCell<Vec<Option<Rc<control::Exit>>>>,
    caller: Option<LocationId>,
}

/// The place in the user's source that emitted statements are attributed to.
#[derive(Clone, Copy)]
struct Position {
    span: Span,
    caller: Option<LocationId>,
    /// The kernel's id for this position, which is looked up when it is first needed.
    location: Option<LocationId>,
}

struct Lowering<'p> {
    program: &'p Program,
    kernel: Kernel,
    /// Whether the code is a constant's, which is run here.
    is_constant: bool,
    /// The block that statements go to.
    block: Block,
    /// How many values the kernel had when each open nested block began, outermost block first.
    open_blocks: Vec<usize>,
    /// The statements that run before the kernel's body.
    prologue: Block,
    /// For each value, the `U32` that a `usize` was made from.
    extended: Vec<Option<Operand>>,
    /// How many statements have been emitted. The count bounds the kernel's size, and serves as a clock.
    emitted: usize,
    calls: usize,
    position: Position,
    loops: Vec<slots::OpenLoop>,
    /// The calls that are being inlined, since the innermost closure began.
    active: Vec<Callee>,
    /// The calls that may stay calls. `None` outside a kernel's body.
    marks: Option<marks::Marks>,
    /// Constant arrays that are indexed at run time, each with its layout.
    tables: Vec<(Value, *const Layout, Place)>,
    /// The token behind each of the kernel's source locations.
    spans: Vec<Span>,
    locations: FxHashMap<(String, usize, usize, Option<LocationId>), LocationId>,
    files: FxHashMap<String, Option<Arc<SourceFile>>>,
    messages: FxHashMap<Message, MessageId>,
}

/// The value of a constant expression.
pub fn evaluate(program: &Program, body: &Rc<Body>, span: Span) -> Result<Value> {
    let mut lowering = Lowering { is_constant: true, ..Lowering::new(program, span) };
    let frame = Frame::new(body.clone(), None);
    let unknown =
        || Error::new(span, "device code cannot work out this constant: it panics, runs too long, or is not constant");
    let value = match lowering.inline(&frame, &body.function, Vec::new()) {
        Ok(value) => value,
        Err(Stop::Diverged) => return Err(unknown()),
        Err(Stop::Failed(errors)) => return Err(errors[0].clone()),
    };
    if value.is_constant() && lowering.block.is_empty() {
        return Ok(value);
    }
    let (layout, mut arguments) = (Layout::of(program, &body.types[body.function.result], span)?, Vec::new());
    let gather = &mut |part: &Value, layout: &Layout| {
        part.flatten(layout, &mut arguments);
        Value::Absent
    };
    value.map_plain(&layout, gather).ok_or_else(unknown)?;
    let message = lowering.add_message(Message::default());
    lowering.emit(Op::Print { message, arguments });
    let constants = kernel_ir::evaluate_constants(&lowering.finish().0).ok_or_else(unknown)?;
    let mut constants = constants.into_iter().map(Operand::from);
    value.map_plain(&layout, &mut |_, layout| Value::assemble(layout, &mut constants)).ok_or_else(unknown)
}

impl Frame {
    fn new(body: Rc<Body>, caller: Option<LocationId>) -> Rc<Self> {
        Rc::new(Self {
            locals: vec![None; body.locals.len()].into(),
            exits: vec![None; body.exits].into(),
            body,
            caller,
        })
    }

    fn variable(&self, local: LocalId) -> Place {
        self.locals.borrow()[local].clone().unwrap_or(Place::Fixed(Value::Absent))
    }

    fn ty(&self, expr: &Expr) -> &Ty {
        &self.body.types[expr.ty]
    }
}

impl<'p> Lowering<'p> {
    fn new(program: &'p Program, span: Span) -> Self {
        Self {
            program,
            kernel: Kernel::default(),
            is_constant: false,
            block: Block::new(),
            open_blocks: Vec::new(),
            prologue: Block::new(),
            extended: Vec::new(),
            emitted: 0,
            calls: 0,
            position: Position { span, caller: None, location: None },
            loops: Vec::new(),
            active: Vec::new(),
            marks: None,
            tables: Vec::new(),
            spans: Vec::new(),
            locations: FxHashMap::default(),
            files: FxHashMap::default(),
            messages: FxHashMap::default(),
        }
    }

    fn finish(mut self) -> (Kernel, Vec<Span>) {
        self.prologue.append(&mut self.block);
        let mut kernel = Kernel { body: self.prologue, ..self.kernel };
        self.marks.into_iter().for_each(|marks| marks.settle(&mut kernel));
        (kernel, self.spans)
    }

    fn depth(&self) -> usize {
        self.open_blocks.len()
    }

    fn layout(&self, ty: &Ty) -> Flow<Rc<Layout>> {
        Ok(Layout::of(self.program, ty, self.position.span)?)
    }

    fn layout_in(&self, frame: &Frame, ty: TypeId) -> Flow<Rc<Layout>> {
        self.layout(&frame.body.types[ty])
    }

    /// Attributes what `work` emits to a token. Library code keeps the position of the user's call.
    fn at<T>(&mut self, frame: &Frame, span: Span, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if frame.body.in_library {
            return work(self);
        }
        let outer = std::mem::replace(&mut self.position, Position { span, caller: frame.caller, location: None });
        let result = self.program.nested(span, || work(self));
        self.position = outer;
        result
    }
}
