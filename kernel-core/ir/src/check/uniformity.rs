//! Uniformity analysis: finds barriers that only some invocations may reach, and likewise cooperative matrix operations in a subgroup.

use super::Finding;
use super::wording::{beside, quote, quote_with_call};
use crate::tile::TileOp;
use crate::{
    Address, Block, Builtin, Convergence, Expression, Extent, Kernel, Label, LocationId, MemoryId, Op, Operand, Space,
    Statement, StatementId, SubgroupOp, Type, ValueId, walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn divergences(kernel: &Kernel) -> Vec<Finding> {
    let mut any = false;
    walk(&kernel.body, &mut |statement| any |= tolerance(kernel, &statement.op).is_some());
    if !any || kernel.fixed_workgroup_size() == Some([1; 3]) {
        return Vec::new();
    }
    analyze(kernel).faults.iter().map(|fault| fault.describe(kernel)).collect()
}

/// Each `If` and `For` that a workgroup reaches together, and with one condition or count.
pub(crate) fn unanimous_branches(kernel: &Kernel) -> FxHashSet<StatementId> {
    analyze(kernel).branches.into_iter().filter_map(|(branch, unanimous)| unanimous.then_some(branch)).collect()
}

fn analyze(kernel: &Kernel) -> Analysis<'_> {
    let mut analysis = Analysis {
        kernel,
        values: vec![Spread::UNIFORM; kernel.values.len()],
        causes: vec![Cause::Id; kernel.variables.len()],
        private: FxHashMap::default(),
        private_changes: 0,
        heads: vec![None; kernel.labels as usize],
        frames: Vec::new(),
        faults: Vec::new(),
        branches: FxHashMap::default(),
    };
    analysis.block(&kernel.body, Variables(vec![0; kernel.variables.len().div_ceil(32)]));
    analysis
}

/// Among whom a value may differ. Each level includes the bits of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Nobody = 0,
    Subgroups = 1,
    Invocations = 3,
}

/// Why a value differs.
#[derive(Clone, Copy, Debug)]
enum Cause {
    Id,
    Subgroup,
    Mutable(MemoryId),
    Atomic(MemoryId),
}

#[derive(Clone, Copy, Debug)]
struct Spread {
    level: Level,
    cause: Cause,
}

impl Spread {
    const UNIFORM: Self = Self { level: Level::Nobody, cause: Cause::Id };

    fn varying(cause: Cause) -> Self {
        Self { level: Level::Invocations, cause }
    }

    fn join(self, other: Self) -> Self {
        if other.level as u8 > self.level as u8 { other } else { self }
    }
}

/// The [`Level`] of each variable, in two bits.
#[derive(Clone, Debug)]
struct Variables(Vec<u64>);

impl Variables {
    fn get(&self, variable: usize) -> Level {
        match self.0[variable / 32] >> (variable % 32 * 2) & 3 {
            0 => Level::Nobody,
            1 => Level::Subgroups,
            _ => Level::Invocations,
        }
    }

    fn set(&mut self, variable: usize, level: Level) {
        let (word, shift) = (&mut self.0[variable / 32], variable % 32 * 2);
        *word = *word & !(3 << shift) | (level as u64) << shift;
    }

    /// Gives whether anything changed.
    fn absorb(&mut self, other: &Self) -> bool {
        let mut changed = false;
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            changed |= other & !*word != 0;
            *word |= other;
        }
        changed
    }

    /// Where two paths meet. `None` is a path that nobody takes.
    fn merge(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(mut a), Some(b)) => {
                a.absorb(&b);
                Some(a)
            }
            (a, b) => a.or(b),
        }
    }
}

/// A place where invocations part.
#[derive(Clone, Copy, Debug)]
struct Split {
    spread: Spread,
    /// The test.
    branch: LocationId,
    /// Whether the test is a loop's count.
    counted: bool,
    /// The `return`, `break` or `continue` that it leads to.
    exit: Option<LocationId>,
}

impl Split {
    fn join(self, other: Self) -> Self {
        if other.spread.level as u8 > self.spread.level as u8 { other } else { self }
    }
}

/// An open block.
struct Frame {
    label: Option<Label>,
    /// What keeps some of the invocations that reached the block from the statement under way.
    split: Split,
    /// The variables at its breaks.
    exits: Option<Variables>,
}

struct Analysis<'a> {
    kernel: &'a Kernel,
    values: Vec<Spread>,
    /// Why each variable last differed.
    causes: Vec<Cause>,
    /// All that has been stored so far in each part of each private memory.
    private: FxHashMap<(MemoryId, Part), Spread>,
    private_changes: usize,
    /// What each loop settled on last time. Starting from there keeps nested loops from taking exponential time.
    heads: Vec<Option<(Variables, Split)>>,
    frames: Vec<Frame>,
    faults: Vec<Fault>,
    /// Whether each `If` and `For` has been unanimous so far.
    branches: FxHashMap<StatementId, bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    /// Stores to this constant position.
    At(u32),
    /// Stores to a computed position.
    Computed,
    All,
}

/// How far control flow may have diverged at an operation that invocations must reach together.
fn tolerance(kernel: &Kernel, op: &Op) -> Option<Level> {
    // Each lane holds a part of a matrix, so lanes that chose apart would hold a mixture of two.
    if let Op::Set(variable, _) = op {
        return matches!(kernel.variables[variable.index()].ty, Type::Matrix(_)).then_some(Level::Subgroups);
    }
    match op.effects().convergence? {
        Convergence::Workgroup => Some(Level::Nobody),
        Convergence::Subgroup => Some(Level::Subgroups),
        Convergence::ActiveLanes => None,
    }
}

impl Analysis<'_> {
    /// Gives the variables at its end, if that can be reached.
    fn block(&mut self, block: &Block, mut variables: Variables) -> Option<Variables> {
        for statement in block {
            variables = self.statement(statement, variables)?;
        }
        Some(variables)
    }

    fn statement(&mut self, statement: &Statement, mut variables: Variables) -> Option<Variables> {
        let Statement { id, location, ref op } = *statement;
        if let Op::If { condition: test, .. } | Op::For { count: test, .. } = *op {
            let unanimous = self.operand(test).join(self.flow()).level == Level::Nobody;
            *self.branches.entry(id).or_insert(true) &= unanimous;
        }
        if let Some(tolerance) = tolerance(self.kernel, op) {
            self.require(
                location,
                match op {
                    Op::Tile { .. } => Collective::Tile,
                    _ if tolerance == Level::Nobody => Collective::Barrier,
                    _ => Collective::Matrix,
                },
                tolerance,
            );
        }
        let split = |spread, counted| Split { spread, branch: location, counted, exit: None };
        match *op {
            Op::Let(value, expression) => self.values[value.index()] = self.expression(expression),
            Op::Get(value, variable) => {
                let (level, cause) = (variables.get(variable.index()), self.causes[variable.index()]);
                self.values[value.index()] = Spread { level, cause };
            }
            Op::Set(variable, value) => {
                let spread = self.operand(value).join(self.flow());
                variables.set(variable.index(), spread.level);
                if spread.level != Level::Nobody {
                    self.causes[variable.index()] = spread.cause;
                }
            }
            Op::Load { ref results, address, cell } => self.load(results, address, cell.bytes),
            Op::Store { address, cell, ref values } => self.store(values, address, cell.bytes),
            Op::Atomic { result, address, value, .. } => {
                let spread = Spread::varying(Cause::Atomic(address.memory));
                self.values[result.index()] = spread;
                self.store_anywhere(address.memory, self.operand(value).join(spread));
            }
            Op::MatrixStore { address, .. } => self.store_anywhere(address.memory, Spread::varying(Cause::Subgroup)),
            Op::Tile { op, ref addresses, ref operands, .. } => self.tile(location, op, addresses, operands),
            Op::Texture { ref results, ref operands, .. } => {
                let spread = operands.iter().fold(Spread::UNIFORM, |all, &operand| all.join(self.operand(operand)));
                results.iter().for_each(|result| self.values[result.index()] = spread);
            }
            Op::Subgroup { ref results, op, .. } => {
                let level = match op {
                    SubgroupOp::Reduce(_) | SubgroupOp::Ballot | SubgroupOp::First => Level::Subgroups,
                    SubgroupOp::Shuffle(lane) => self.operand(lane).level.max(Level::Subgroups),
                    SubgroupOp::InclusiveScan(_)
                    | SubgroupOp::ExclusiveScan(_)
                    | SubgroupOp::ShuffleUp(_)
                    | SubgroupOp::ShuffleDown(_)
                    | SubgroupOp::ShuffleXor(_) => Level::Invocations,
                };
                results
                    .iter()
                    .for_each(|result| self.values[result.index()] = Spread { level, cause: Cause::Subgroup });
            }
            Op::If { condition, ref accept, ref reject } => {
                self.frames.push(Frame { label: None, split: split(self.operand(condition), false), exits: None });
                let ends = (self.block(accept, variables.clone()), self.block(reject, variables));
                self.frames.pop();
                return Variables::merge(ends.0, ends.1);
            }
            Op::Scope { label, ref body, .. } => {
                self.frames.push(Frame { label: Some(label), split: split(Spread::UNIFORM, false), exits: None });
                let end = self.block(body, variables);
                return Variables::merge(end, self.frames.pop()?.exits);
            }
            Op::Loop { label, ref body } => {
                return Some(self.repeat(label, body, split(Spread::UNIFORM, false), variables));
            }
            Op::For { label, count, ref body, .. } => {
                return Some(self.repeat(label, body, split(self.operand(count), true), variables));
            }
            Op::Break(label) => {
                let target = self.frames.iter().rposition(|frame| frame.label == Some(label))?;
                let inside = self.frames[target + 1..].iter().map(|frame| frame.split).reduce(Split::join);
                let frame = &mut self.frames[target];
                if let Some(inside) = inside {
                    frame.split = frame.split.join(Split { exit: inside.exit.or(Some(location)), ..inside });
                }
                frame.exits = Variables::merge(frame.exits.take(), Some(variables));
                return None;
            }
            Op::Call { .. } => unreachable!("only legal IR has calls"),
            // Every value starts as uniform. The results of a broadcast are, and a matrix steers nothing.
            Op::Broadcast { .. }
            | Op::MatrixLoad { .. }
            | Op::Barrier
            | Op::Check { .. }
            | Op::Assume(_)
            | Op::Overflow { .. }
            | Op::Print { .. } => {}
        }
        Some(variables)
    }

    fn tile(&mut self, location: LocationId, op: TileOp, addresses: &[Address], operands: &[Operand]) {
        addresses.iter().take(1).for_each(|to| self.store_anywhere(to.memory, Spread::varying(Cause::Id)));
        if !matches!(op, TileOp::Load | TileOp::Store | TileOp::CopyWindow) {
            return;
        }
        let places = addresses.iter().flat_map(|address| [address.index, address.guard]);
        let spread = places.chain(operands.iter().copied()).fold(Spread::UNIFORM, |all, it| all.join(self.operand(it)));
        let is_new = !self.faults.iter().any(|fault| fault.what == Collective::Window || fault.location == location);
        if spread.level != Level::Nobody && is_new {
            let split = Split { spread, branch: location, counted: false, exit: None };
            self.faults.push(Fault { location, what: Collective::Window, split });
        }
    }

    fn repeat(&mut self, label: Label, body: &Block, mut split: Split, mut head: Variables) -> Variables {
        if let Some((earlier_head, earlier_split)) = self.heads[label.index()].take() {
            head.absorb(&earlier_head);
            split = split.join(earlier_split);
        }
        loop {
            let before = self.outside_loop();
            self.frames.push(Frame { label: Some(label), split, exits: None });
            let end = self.block(body, head.clone());
            let frame = self.frames.pop().expect("pushed above");
            // If nobody comes round again, those who left early are missed by nothing before their exit.
            let changed = end.is_some_and(|end| {
                head.absorb(&end) || frame.split.spread.level != split.spread.level || before != self.outside_loop()
            });
            if !changed {
                self.heads[label.index()] = Some((head.clone(), split));
                // A count can run out at the head, and so can any loop after a panic.
                if let Some(exits) = &frame.exits {
                    head.absorb(exits);
                }
                return head;
            }
            split = frame.split;
        }
    }

    /// Grows whenever an iteration taints a private memory or lets some invocations out of an enclosing block.
    fn outside_loop(&self) -> usize {
        self.private_changes + self.frames.iter().map(|frame| frame.split.spread.level as usize).sum::<usize>()
    }

    fn require(&mut self, location: LocationId, what: Collective, tolerance: Level) {
        let Some(frame) = self.frames.iter().find(|frame| frame.split.spread.level > tolerance) else { return };
        let position = |location: LocationId| {
            let location = &self.kernel.locations[location.index()];
            (&location.file, location.line, location.column)
        };
        // One test is one mistake, however many barriers it guards and however often it is inlined.
        if !self.faults.iter().any(|fault| position(fault.split.branch) == position(frame.split.branch)) {
            self.faults.push(Fault { location, what, split: frame.split });
        }
    }

    fn flow(&self) -> Spread {
        let mut spread = Spread::UNIFORM;
        for frame in &self.frames {
            spread = spread.join(frame.split.spread);
        }
        spread
    }

    fn operand(&self, operand: Operand) -> Spread {
        match operand {
            Operand::Value(value) => self.values[value.index()],
            Operand::Constant(_) => Spread::UNIFORM,
        }
    }

    fn expression(&self, expression: Expression) -> Spread {
        match expression {
            Expression::Unary(_, a) => self.operand(a),
            Expression::Binary(_, a, b) => self.operand(a).join(self.operand(b)),
            Expression::Select(a, b, c) | Expression::MulAdd(a, b, c) => {
                self.operand(a).join(self.operand(b)).join(self.operand(c))
            }
            Expression::Builtin(Builtin::LocalId(axis))
                if self.kernel.workgroup_size[usize::from(axis)] == Extent::Fixed(1) =>
            {
                Spread::UNIFORM
            }
            Expression::Builtin(Builtin::LocalIndex | Builtin::LocalId(_) | Builtin::SubgroupLane) => {
                Spread::varying(Cause::Id)
            }
            Expression::Builtin(Builtin::SubgroupId) => Spread { level: Level::Subgroups, cause: Cause::Subgroup },
            Expression::Builtin(
                Builtin::WorkgroupId(_)
                | Builtin::WorkgroupCount(_)
                | Builtin::WorkgroupSize(_)
                | Builtin::SubgroupSize
                | Builtin::SubgroupCount
                | Builtin::HasSubgroups
                | Builtin::DebugAssertions
                | Builtin::IsGlamBackend(_),
            )
            | Expression::Parameter(_)
            | Expression::Length(_)
            | Expression::MatrixZero
            | Expression::MatrixMulAdd(..) => Spread::UNIFORM,
        }
    }

    /// The units that one of the cells at an address covers, if the address is constant.
    fn units(&self, address: Address, cell: usize, bytes: u8) -> Option<std::ops::Range<u32>> {
        let count = u32::from(bytes) / self.kernel.memories[address.memory.index()].unit;
        let start =
            (address.index.constant()?.bits as u32).wrapping_add(address.offset).wrapping_add(cell as u32 * count);
        Some(start..start.saturating_add(count))
    }

    fn load(&mut self, results: &[ValueId], address: Address, bytes: u8) {
        let position = self.operand(address.index).join(self.operand(address.guard));
        for (cell, result) in results.iter().enumerate() {
            let stored = |part| self.private.get(&(address.memory, part)).copied().unwrap_or(Spread::UNIFORM);
            let contents = match (self.kernel.memories[address.memory.index()].space, self.units(address, cell, bytes))
            {
                (Space::Buffer { writable: false, .. }, _) => Spread::UNIFORM,
                (Space::Buffer { .. } | Space::Shared { .. }, _) => Spread::varying(Cause::Mutable(address.memory)),
                (Space::Private { .. }, Some(units)) => {
                    units.map(Part::At).map(stored).fold(stored(Part::Computed), Spread::join)
                }
                (Space::Private { .. }, None) => stored(Part::All),
            };
            self.values[result.index()] = position.join(contents);
        }
    }

    fn store(&mut self, values: &[Operand], address: Address, bytes: u8) {
        if !matches!(self.kernel.memories[address.memory.index()].space, Space::Private { .. }) {
            return;
        }
        let position = self.operand(address.index).join(self.operand(address.guard)).join(self.flow());
        for (cell, &value) in values.iter().enumerate() {
            let spread = self.operand(value).join(position);
            match self.units(address, cell, bytes) {
                Some(units) => {
                    units.map(Part::At).chain([Part::All]).for_each(|part| self.taint(address.memory, part, spread))
                }
                None => self.store_anywhere(address.memory, spread),
            }
        }
    }

    fn store_anywhere(&mut self, memory: MemoryId, spread: Spread) {
        self.taint(memory, Part::Computed, spread);
        self.taint(memory, Part::All, spread);
    }

    fn taint(&mut self, memory: MemoryId, part: Part, spread: Spread) {
        if spread.level != Level::Nobody {
            let stored = self.private.entry((memory, part)).or_insert(Spread::UNIFORM);
            self.private_changes += usize::from(spread.level > stored.level);
            *stored = stored.join(spread);
        }
    }
}

/// What invocations must agree on.
#[derive(Clone, Copy, PartialEq)]
enum Collective {
    Barrier,
    Matrix,
    Tile,
    /// The matrix that a tile is part of, and its place there.
    Window,
}

struct Fault {
    location: LocationId,
    what: Collective,
    split: Split,
}

impl Fault {
    /// Points at the barrier, or at the call that leads to it if the test is outside its function.
    fn describe(&self, kernel: &Kernel) -> Finding {
        let Split { spread, branch, counted, exit } = self.split;
        let location = beside(kernel, self.location, branch);
        let (what, group) = match self.what {
            Collective::Barrier => ("barrier", "workgroup"),
            Collective::Matrix => ("cooperative matrix operation", "subgroup"),
            Collective::Tile => ("tile operation", "workgroup"),
            Collective::Window => {
                let message = "the invocations of a workgroup may disagree on this matrix, or on the place in it\n\
                               help: compute both from `workgroup_id()` and parameters, or pass them through `workgroup_broadcast`";
                return Finding { location: self.location, message: message.to_owned() };
            }
        };
        let mut message = if location == self.location {
            format!("only some invocations of a {group} may reach this {what}")
        } else {
            let inside = quote(kernel, self.location, location);
            format!(
                "only some invocations of a {group} may reach the {what} inside this call\nthe {what} is at {inside}"
            )
        };
        message += if counted { "\nthey take different numbers of iterations at " } else { "\nthey part ways at " };
        message += &quote_with_call(kernel, branch, location);
        let name = |memory: MemoryId| &kernel.memories[memory.index()].name;
        message += &match spread.cause {
            Cause::Id => "\nthat depends on the invocation's id".to_owned(),
            Cause::Subgroup => "\nthat depends on the subgroup".to_owned(),
            Cause::Mutable(memory) => format!("\nthat depends on `{}`, which invocations can change", name(memory)),
            Cause::Atomic(memory) => format!("\nthat depends on an atomic operation on `{}`", name(memory)),
        };
        let line = |location: LocationId| kernel.locations[location.index()].line;
        if let Some(exit) = exit.filter(|&exit| line(exit) != line(branch)) {
            message += &format!("\nsome then leave at {}", quote(kernel, exit, location));
        }
        message += match spread.cause {
            Cause::Id | Cause::Subgroup if self.what == Collective::Tile => {
                "\nhelp: let every invocation reach it, and test inside a closure such as that of `map_at`"
            }
            _ if self.what == Collective::Matrix => {
                "\nhelp: test only what a whole subgroup shares, such as `subgroup::id()`"
            }
            Cause::Id | Cause::Subgroup => {
                "\nhelp: let every invocation reach the barrier, and put only the work under the test"
            }
            _ => "\nhelp: pass the value through `workgroup_broadcast`, so that every invocation tests the same one",
        };
        Finding { location, message }
    }
}
