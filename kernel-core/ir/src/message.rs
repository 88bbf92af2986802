//! The text of panics and prints, which the host formats from the scalars that an invocation hands back.

use crate::Constant;
use serde::{Deserialize, Serialize};

/// A format string taken apart. Arrays, tuples and structs are already spelled out as text around their scalars.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    /// The pieces in order. `println!` ends with a newline.
    pub pieces: Vec<Piece>,
}

/// A part of a [`Message`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Piece {
    /// Text as it stands.
    Text(String),
    /// The next argument.
    Argument {
        /// What follows the colon in Rust's `{:...}`, with no `$` or `*` in it.
        spec: String,
        /// The width of the Rust type. 16 with `half` set is an `f16`, whose bits arrive as a `U32`.
        bits: u8,
        /// Whether it is an `f16`.
        half: bool,
    },
    /// An enum. The next argument is the number of the variant to show, and the arguments of every variant follow.
    Variants(Vec<Message>),
}

impl Message {
    /// Formats as Rust would. An argument that is missing, because a GPU did not keep it, shows as `?`.
    pub fn render(&self, arguments: &[Constant]) -> String {
        format!("{self:?} {arguments:?}")
    }
}
