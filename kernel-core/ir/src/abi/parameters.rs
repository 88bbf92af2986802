//! The words that each dispatch passes by value.

use crate::{Kernel, Scalar};

/// The 32-bit words that a shader reads from its dispatch. It holds only those that the kernel uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParameterBlock {
    /// One for each word, in order.
    pub fields: Vec<Field>,
    /// Whether the words are immediates. If not, and there are any, a uniform buffer holds them.
    pub immediate: bool,
}

/// One word of a [`ParameterBlock`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name in the module.
    pub name: String,
    /// `U32`, `I32` or `F32`.
    pub ty: Scalar,
    /// What it holds.
    pub source: FieldSource,
}

/// What a [`Field`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum FieldSource {
    /// The low or the high word of one of the kernel's parameters.
    Scalar { parameter: usize, high: bool },
    /// Where a view starts in its binding, counted in `unit` bytes.
    Offset { view: usize, unit: u32 },
    /// The number of elements in a view.
    Length { view: usize },
    /// Where the dispatch starts in its grid, along an axis.
    FirstWorkgroup(usize),
    /// The size of the whole grid along an axis.
    Workgroups(usize),
    /// The launch's slot in the report buffer.
    Slot,
    /// Zero, which no compiler can know. [`UnaryOp::Opaque`](crate::UnaryOp::Opaque) adds it to a value.
    Zero,
}

/// What one dispatch supplies.
#[derive(Clone, Copy, Debug)]
pub struct LaunchValues<'a> {
    /// The bits of each of the kernel's parameters, the specialised ones too.
    pub scalars: &'a [u64],
    /// One for each of the kernel's buffer memories.
    pub views: &'a [ViewRange],
    /// Where this dispatch starts in the grid.
    pub first_workgroup: [u32; 3],
    /// The size of the whole grid.
    pub workgroups: [u32; 3],
    /// The launch's slot in the report buffer. All dispatches of one launch share it.
    pub slot: u32,
}

/// The part of a binding that a view covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewRange {
    /// Where the view starts in the binding.
    pub offset_bytes: u32,
    /// The number of elements in the view.
    pub len: u32,
}

impl FieldSource {
    /// A name for the word, from the kernel's names for its parameters and buffers.
    pub fn name(self, kernel: &Kernel) -> String {
        match self {
            Self::Scalar { parameter, high } => match &kernel.parameters[parameter] {
                wide if wide.ty.bits() == 64 => format!("{}_{}", wide.name, if high { "high" } else { "low" }),
                narrow => narrow.name.clone(),
            },
            Self::Offset { view, .. } => format!("{}_offset", kernel.memories[view].name),
            Self::Length { view } => format!("{}_len", kernel.memories[view].name),
            Self::FirstWorkgroup(axis) => format!("first_workgroup_{}", ["x", "y", "z"][axis]),
            Self::Workgroups(axis) => format!("workgroups_{}", ["x", "y", "z"][axis]),
            Self::Slot => "report_slot".to_owned(),
            Self::Zero => "zero".to_owned(),
        }
    }
}

impl LaunchValues<'_> {
    /// The word that this dispatch supplies for a field.
    #[inline]
    pub fn word(&self, source: FieldSource) -> u32 {
        match source {
            FieldSource::Scalar { parameter, high } => (self.scalars[parameter] >> (32 * u32::from(high))) as u32,
            FieldSource::Offset { view, unit } => self.views[view].offset_bytes / unit,
            FieldSource::Length { view } => self.views[view].len,
            FieldSource::FirstWorkgroup(axis) => self.first_workgroup[axis],
            FieldSource::Workgroups(axis) => self.workgroups[axis],
            FieldSource::Slot => self.slot,
            FieldSource::Zero => 0,
        }
    }
}

impl ParameterBlock {
    /// The size of the immediates, or of the uniform binding. 0 if there is nothing to pass.
    pub fn bytes(&self) -> u32 {
        let bytes = 4 * self.fields.len() as u32;
        if self.immediate { bytes } else { bytes.next_multiple_of(16) }
    }

    /// Appends [`bytes`](Self::bytes) bytes.
    #[inline]
    pub fn encode(&self, launch: &LaunchValues<'_>, out: &mut Vec<u8>) {
        let end = out.len() + self.bytes() as usize;
        for field in &self.fields {
            out.extend_from_slice(&launch.word(field.source).to_le_bytes());
        }
        out.resize(end, 0);
    }
}
