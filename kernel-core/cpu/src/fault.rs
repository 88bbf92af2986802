//! What can go wrong in a launch, and how it reads.

use kernel_ir::{Kernel, LocationId};
use std::fmt;

/// A bug that a launch ran into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The kernel's name.
    pub kernel: String,
    /// What went wrong.
    pub kind: FaultKind,
    /// Where it happened. For a race, that is the later access.
    pub location: Location,
    /// Who ran into it.
    pub invocation: Invocation,
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum FaultKind {
    /// A failed assertion, a `panic!` or a bad divisor, with its message.
    Panic { message: String },
    /// An index or a range out of bounds. `unchecked` if a GPU would not have noticed.
    BadIndex { message: String, unchecked: bool },
    /// Arithmetic at which a debug build would panic, with its message.
    Overflow { message: String },
    /// This invocation's `access` to an `element` such as `tile[3]`, and an `earlier` one that nothing orders with it.
    Race { element: String, access: AccessKind, earlier: Access },
    /// A barrier, or a cooperative matrix operation, that `absent` does not reach, having turned away at `cause`.
    Divergence { barrier: bool, absent: Invocation, cause: Location },
    /// An access that does not wait for an asynchronous copy or product, which was started at `since`.
    MissingWait { problem: &'static str, since: Option<Location> },
    /// A shuffle from the lane `source` of the subgroup, which takes no part, on which the launch's results depend.
    AbsentLane { source: i64 },
    /// A loop that cannot end by itself, or was cut off at its `iteration_limit`. It may read the atomics `waits_on`.
    NoProgress { waits_on: Option<String>, iteration_limit: Option<u64> },
}

/// One side of a race.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// Where it is in the source.
    pub location: Location,
    /// The invocation that makes it.
    pub invocation: Invocation,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A plain read.
    Read,
    /// A plain write.
    Write,
    /// An atomic load.
    AtomicRead,
    /// Any other atomic operation.
    AtomicWrite,
    /// A store to a texture, which no barrier orders.
    TexelWrite,
}

impl AccessKind {
    fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }
}

/// One invocation of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    /// Its workgroup's position in the grid.
    pub workgroup: [u32; 3],
    /// Its flat position in the workgroup.
    pub local_index: u32,
}

/// A position in the user's source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The file, as `file!()` gives it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
    /// The line's text, or empty if it is not known.
    pub text: String,
    /// The call through which the kernel got here.
    pub caller: Option<Box<Location>>,
}

impl Location {
    /// The position of one of a kernel's source locations.
    pub fn new(kernel: &Kernel, location: LocationId) -> Self {
        kernel.locations.get(location.index()).map_or_else(Self::default, |location| Self {
            file: location.file.clone(),
            line: location.line,
            column: location.column,
            text: location.text.clone(),
            caller: location.caller.map(|caller| Box::new(Self::new(kernel, caller))),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)?;
        if !self.text.is_empty() {
            write!(f, "\n      {}", self.text)?;
        }
        self.caller.as_ref().map_or(Ok(()), |caller| write!(f, "\n    called from {caller}"))
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invocation {} of workgroup ", self.local_index)?;
        match self.workgroup {
            [x, 0, 0] => write!(f, "{x}"),
            [x, y, 0] => write!(f, "({x}, {y})"),
            [x, y, z] => write!(f, "({x}, {y}, {z})"),
        }
    }
}

impl fmt::Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "reads",
            Self::Write | Self::TexelWrite => "writes",
            Self::AtomicRead => "atomically reads",
            Self::AtomicWrite => "atomically writes",
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, kind, location, invocation } = self;
        match kind {
            FaultKind::Panic { message }
            | FaultKind::Overflow { message }
            | FaultKind::BadIndex { message, unchecked: false } => {
                write!(f, "kernel `{kernel}` panicked: {message}\n  in {invocation}, at {location}")
            }
            FaultKind::BadIndex { message, unchecked: true } => write!(
                f,
                "kernel `{kernel}` made a bad unchecked access: {message}\n  in {invocation}, at {location}\n  \
                 help: a GPU would not notice, and would touch other memory"
            ),
            FaultKind::Race { element, access, earlier } => {
                let are_atomic = access.is_atomic() && earlier.kind.is_atomic();
                let problem = if are_atomic { "lacks a barrier between atomics" } else { "has a data race" };
                writeln!(f, "kernel `{kernel}` {problem} on `{element}`")?;
                writeln!(f, "  {} {} it at {}", earlier.invocation, earlier.kind, earlier.location)?;
                writeln!(f, "  {invocation} {access} it at {location}")?;
                f.write_str(if are_atomic {
                    "  help: a GPU may run them in either order; put a `barrier()` between the two, or if both orders \
                     are right, write `#[racy]` on the memory's `let`"
                } else if *access == AccessKind::TexelWrite {
                    "  help: not even a barrier orders two stores to a texture; let only one invocation write each texel"
                } else if earlier.invocation.workgroup != invocation.workgroup {
                    "  help: nothing orders two workgroups of one launch; give each its own elements, use atomics, \
                     or split the work into two launches"
                } else if earlier.location == *location {
                    "  help: give each invocation its own element, let only one of them write, or use atomics"
                } else {
                    "  help: put a `barrier()` between the two, or give each invocation its own element"
                })
            }
            FaultKind::Divergence { barrier, absent, cause } => {
                let (what, group) =
                    if *barrier { ("barrier", "workgroup") } else { ("cooperative matrix operation", "subgroup") };
                writeln!(f, "kernel `{kernel}` has a divergent {what}")?;
                writeln!(f, "  {invocation} reaches it at {location}")?;
                writeln!(f, "  {absent} does not, because of {cause}")?;
                write!(f, "  help: every invocation of a {group} must reach it, or none")
            }
            FaultKind::MissingWait { problem, since } => {
                write!(f, "kernel `{kernel}` lacks a wait: {problem}\n  in {invocation}, at {location}")?;
                since.as_ref().map_or(Ok(()), |since| write!(f, "\n  that was started at {since}"))
            }
            FaultKind::AbsentLane { source } => {
                writeln!(f, "kernel `{kernel}` has a result that depends on a shuffle from a lane that takes no part")?;
                writeln!(f, "  {invocation} reads lane {source} of its subgroup at {location}")?;
                f.write_str(
                    "  help: a GPU may give it any value; let every lane reach the shuffle, or use the value only if \
                     its source is there",
                )
            }
            FaultKind::NoProgress { waits_on, iteration_limit } => {
                write!(f, "kernel `{kernel}` makes no progress: ")?;
                match iteration_limit {
                    Some(limit) => writeln!(f, "a loop is still running after {limit} iterations")?,
                    None => writeln!(f, "a loop changes nothing that could end it")?,
                }
                write!(f, "  in {invocation}, at {location}")?;
                if iteration_limit.is_some() {
                    write!(
                        f,
                        "\n  help: that limit is a setting. If the loop is meant to run longer, raise it with \
                         `Launch::iteration_limit`, or write a `for` over a range, which has none"
                    )?;
                }
                waits_on.as_ref().map_or(Ok(()), |memory| {
                    write!(
                        f,
                        "\n  help: it waits on `{memory}`, but a GPU need not run one invocation while another waits; \
                         give up after some iterations and do the missing work here, or use two launches"
                    )
                })
            }
        }
    }
}

impl std::error::Error for Fault {}
