//! An exported shader, and how to launch it.

use super::Language;
use crate::{Fault, MatrixShape, Result};
use kernel_ir::abi::{FieldSource, ReportBuffer, Reports, Target};
use kernel_ir::{Kernel, Scalar};
use std::fmt;

/// A kernel as a shader, with all that another engine needs to launch it. `Display` writes that out for a reader.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// What it is written in.
    pub language: Language,
    /// The function to run.
    pub entry_point: String,
    /// The kernel's workgroup size, which a grid's size is counted in.
    pub workgroup_size: [u32; 3],
    /// The size that the shader declares, and Metal and CUDA must be told. With subgroups, and in PTX, it is flattened
    /// to one axis.
    pub declared_workgroup_size: [u32; 3],
    /// The bytes in each of its shared arrays. In MSL they are arguments, in this order, whose lengths the host sets.
    /// For PTX it lists only dynamic shared memory, which the launch must ask for.
    pub shared_bytes: Vec<u32>,
    /// What it needs of a device, in wgpu's terms.
    pub features: wgpu::Features,
    /// The cooperative matrix products that the device must offer.
    pub matrix_shapes: Vec<MatrixShape>,
    /// What to bind. A buffer that the kernel never accesses has no binding.
    pub bindings: Vec<Binding>,
    /// The contents of the [`BindingKind::Parameters`] binding.
    pub parameters: Vec<Parameter>,
    pub(super) code: Vec<u8>,
    pub(super) kernel: &'static Kernel,
    pub(super) report_buffer: ReportBuffer,
    pub(super) reports: Reports,
}

/// One thing to bind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// Its binding in group or set 0, its index in MSL, and its register in space 0 in HLSL. PTX takes it as a
    /// [`ParameterValue::Binding`].
    pub number: u32,
    /// The kernel's name for it.
    pub name: String,
    /// What it takes.
    pub kind: BindingKind,
}

/// What a [`Binding`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BindingKind {
    /// A storage buffer that starts with the argument's first element, laid out as on the host.
    #[non_exhaustive]
    Buffer {
        /// Whether it is read-write.
        writable: bool,
        /// The size of one element.
        element_bytes: u32,
        /// The binding's size must be rounded up to a multiple of this, and not be zero.
        size_multiple: u32,
    },
    /// A texture, with wgpu's description of it. The parameters `width`, `height`, any `depth` and `last_level` under
    /// its name give its size, and the shader trusts them.
    Texture(wgpu::BindingType),
    /// The sampler of the texture whose name it extends. GLSL has none: there a texture unit takes both.
    Sampler(wgpu::BindingType),
    /// A uniform buffer that holds [`Export::parameters`].
    #[non_exhaustive]
    Parameters {
        /// Its size.
        bytes: u32,
    },
    /// A read-write storage buffer, zeroed before each launch, for [`Export::check`] and [`Export::printed`].
    #[non_exhaustive]
    Reports {
        /// Its size.
        bytes: u32,
        /// The offset of a `u32` that is not zero after a panic.
        panic_offset: u32,
    },
}

/// One number in the parameters' buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// The byte at which it starts.
    pub offset: u32,
    /// How the shader reads it. A `bool` or a narrower integer is extended, and an `f16` is its bits.
    pub ty: ParameterType,
    /// What it holds.
    pub value: ParameterValue,
}

/// The type of a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the Rust type of its name")]
pub enum ParameterType {
    U32,
    I32,
    F32,
    U64,
}

/// What a [`Parameter`] holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterValue {
    /// The by-value argument with this path, such as `shape.rows` or `taps[2]`, or the low half of one of 64 bits.
    Argument(String),
    /// The high half of a 64-bit argument.
    HighHalf(String),
    /// The number of elements in the buffer argument of this name. The shader trusts it.
    Length(String),
    /// The number of workgroups dispatched along the axis 0, 1 or 2.
    Workgroups(usize),
    /// This number.
    Constant(u32),
    /// In PTX, the binding of this number: a device address that is a multiple of 16, or a texture or surface object.
    Binding(u32),
}

impl Export {
    /// Puts the description at the top of a text, as a comment.
    pub(super) fn with_comment(mut self) -> Self {
        if self.language != Language::SpirV {
            let mut comment: String = self.to_string().lines().map(|line| format!("// {line}\n")).collect();
            if self.language == Language::Ptx {
                // NVIDIA's assembler refuses other characters, even in a comment.
                comment = comment.replace(|character: char| !character.is_ascii(), "?");
            }
            self.code.splice(..0, comment.bytes().chain([b'\n']));
        }
        self
    }

    /// The shader as a file holds it.
    pub fn bytes(&self) -> &[u8] {
        &self.code
    }

    /// The shader's text, which starts with this description as a comment. `None` for SPIR-V.
    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.code).ok().filter(|_| self.language != Language::SpirV)
    }

    /// The panic, if any, in a copy of the [`BindingKind::Reports`] buffer that was made after a launch.
    pub fn check(&self, reports: &[u8]) -> Result<()> {
        self.check_size(reports)?;
        match self.report_buffer.panic(reports, 0, &self.reports) {
            Some(panic) => Err(crate::Error::Fault(Fault::of_panic(self.kernel, panic))),
            None => Ok(()),
        }
    }

    /// What the launch printed, from a copy of the same buffer, with a last line that counts any that was dropped.
    pub fn printed(&self, reports: &[u8]) -> Result<String> {
        self.check_size(reports)?;
        let printed = self.report_buffer.printed(reports, 0, &self.reports);
        let dropped = (printed.dropped > 0).then(|| format!("({} more prints were dropped)\n", printed.dropped));
        Ok(printed.messages.into_iter().chain(dropped).collect())
    }

    fn check_size(&self, reports: &[u8]) -> Result<()> {
        let (given, wanted) = (reports.len() as u64, self.report_buffer.bytes());
        if given >= wanted || self.reports.is_empty() {
            return Ok(());
        }
        Err(crate::Error::invalid_argument(format!("the reports buffer has {wanted} bytes, but its copy has {given}")))
    }
}

impl BindingKind {
    pub(super) fn reports(target: &Target) -> Self {
        Self::Reports { bytes: target.reports.bytes() as u32, panic_offset: target.reports.panic_offset(0) }
    }
}

impl Parameter {
    pub(super) fn new(offset: u32, source: FieldSource, ty: Scalar, kernel: &Kernel, target: &Target) -> Self {
        let value = match source {
            FieldSource::Scalar { parameter, .. }
                if let Some(number) =
                    target.layout.textures.iter().position(|texture| texture.parameter == parameter) =>
            {
                ParameterValue::Constant(number as u32)
            }
            FieldSource::Scalar { parameter, high } => {
                let path = kernel.parameters[parameter].name.clone();
                if high { ParameterValue::HighHalf(path) } else { ParameterValue::Argument(path) }
            }
            FieldSource::Length { view } => ParameterValue::Length(kernel.memories[view].name.clone()),
            FieldSource::Workgroups(axis) => ParameterValue::Workgroups(axis),
            FieldSource::Offset { .. } | FieldSource::FirstWorkgroup(_) | FieldSource::Slot | FieldSource::Zero => {
                ParameterValue::Constant(0)
            }
        };
        let ty = match ty {
            Scalar::I32 => ParameterType::I32,
            Scalar::F32 => ParameterType::F32,
            _ => ParameterType::U32,
        };
        Self { offset, ty, value }
    }
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Kernel `{}` in {}, with the entry point `{}`.",
            self.kernel.name, self.language, self.entry_point
        )?;
        write!(f, "A workgroup is {:?} invocations", self.workgroup_size)?;
        if self.declared_workgroup_size != self.workgroup_size {
            write!(f, ", declared as {:?},", self.declared_workgroup_size)?;
        }
        writeln!(f, " and has shared arrays of {:?} bytes.", self.shared_bytes)?;
        for (feature, _) in self.features.iter_names() {
            writeln!(f, "It needs what wgpu calls {feature}.")?;
        }
        for shape in &self.matrix_shapes {
            writeln!(f, "It needs the cooperative matrix product {shape:?}.")?;
        }
        for Binding { number, name, kind } in &self.bindings {
            writeln!(f, "Binding {number}, `{name}`: {kind}")?;
            if matches!(kind, BindingKind::Parameters { .. }) {
                self.parameters.iter().try_for_each(|parameter| writeln!(f, "    {parameter}"))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for BindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Buffer { writable, element_bytes, size_multiple } => {
                let access = if writable { "read-write" } else { "read-only" };
                write!(
                    f,
                    "{access} storage of {element_bytes}-byte elements, padded to a multiple of {size_multiple} bytes"
                )
            }
            Self::Texture(ty) | Self::Sampler(ty) => write!(f, "{ty:?}"),
            Self::Parameters { bytes } => write!(f, "a uniform buffer of {bytes} bytes"),
            Self::Reports { bytes, panic_offset } => {
                write!(
                    f,
                    "read-write storage of {bytes} zero bytes; after a panic the u32 at {panic_offset} is not zero"
                )
            }
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {}, {}: ", self.offset, format!("{:?}", self.ty).to_lowercase())?;
        match &self.value {
            ParameterValue::Argument(path) => write!(f, "`{path}`"),
            ParameterValue::HighHalf(path) => write!(f, "the high half of `{path}`"),
            ParameterValue::Length(name) => write!(f, "the number of elements in `{name}`"),
            ParameterValue::Workgroups(axis) => write!(f, "the workgroups dispatched along axis {axis}"),
            ParameterValue::Constant(number) => write!(f, "{number}"),
            ParameterValue::Binding(number) => write!(f, "the address or the object of binding {number}"),
        }
    }
}
