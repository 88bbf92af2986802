//! Chooses the naga variable, and its type, that holds each memory.
//!
//! A variable has one type, while a memory is bytes. So each gets the type that suits all of its accesses, and
//! [`access`](super::access) builds every cell from that.

use crate::builder::{Expr, Nest, Value};
use crate::emitter::Emitter;
use crate::survey::{Uses, VECTOR_BYTES};
use crate::{Dialect, Resource};
use kernel_ir::abi::{Feature, TargetError};
use kernel_ir::{Scalar, Space};
use naga::{AddressSpace, StorageAccess, TypeInner};

/// An array that holds one memory, or several views of one buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Storage {
    pub pointer: Expr,
    pub element: Element,
    /// The number of elements, unless a binding gives it.
    pub len: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Element {
    pub scalar: naga::Scalar,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Plain,
    /// Of four lanes.
    Vector,
    Atomic,
}

impl Element {
    pub fn scalar_bytes(self) -> u32 {
        self.scalar.width.into()
    }

    pub fn bytes(self) -> u32 {
        self.scalar_bytes() * if self.form == Form::Vector { 4 } else { 1 }
    }

    /// The IR's name for the scalar. It has none for those of 16 bits.
    pub fn ty(self) -> Scalar {
        match self.scalar {
            naga::Scalar::I32 => Scalar::I32,
            naga::Scalar::F32 => Scalar::F32,
            naga::Scalar::U64 => Scalar::U64,
            naga::Scalar::I64 => Scalar::I64,
            _ => Scalar::U32,
        }
    }
}

/// The arrays that hold a memory. No byte is reached through both.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Backing {
    main: Option<Storage>,
    /// Takes the 8-byte cells of a memory that has 64-bit atomics.
    long: Option<Storage>,
}

impl Backing {
    pub fn for_cell(self, bytes: u32) -> Storage {
        self.long.filter(|_| bytes == 8).or(self.main).expect("the survey met every access")
    }
}

/// Which memories can share an array: those of one buffer that agree on this.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// With the kinds of cooperative matrix that it holds.
    Main(Uses),
    Long,
}

fn classes(uses: Uses) -> impl Iterator<Item = Class> {
    let long = uses.any(Uses::LONG_ATOMICS);
    let main = uses.any(Uses::SHORT_CELLS) || uses.any(Uses::MATRICES) || (uses.any(Uses::CELLS) && !long);
    [main.then_some(Class::Main(uses.among(Uses::MATRICES))), long.then_some(Class::Long)].into_iter().flatten()
}

impl Emitter<'_> {
    pub fn declare_memories(&mut self) -> Result<(), TargetError> {
        for (index, memory) in self.kernel.memories.iter().enumerate() {
            for class in classes(self.survey.uses[index]) {
                if self.backing_slot(index, class).is_some() {
                    continue;
                }
                let uses = self.survey.uses[index];
                let storage = match memory.space {
                    Space::Buffer { .. } => {
                        self.declare_buffer(self.target.layout.views[index].buffer, class)?;
                        continue;
                    }
                    Space::Shared { bytes, .. } => {
                        let element = self.element(&memory.name, class, uses, memory.space, true)?;
                        self.declare_shared(&memory.name, element, bytes)
                    }
                    Space::Private { .. } if uses.any(Uses::MATRICES) => {
                        return Err(unsupported(&memory.name, "is private, and so cannot hold a cooperative matrix"));
                    }
                    Space::Private { bytes } => {
                        let scalar = if class == Class::Long { naga::Scalar::U64 } else { word_scalar(uses) };
                        self.declare_private(&memory.name, Element { scalar, form: Form::Plain }, bytes)
                    }
                };
                *self.backing_slot(index, class) = Some(storage);
            }
        }
        Ok(())
    }

    fn backing_slot(&mut self, memory: usize, class: Class) -> &mut Option<Storage> {
        let backing = &mut self.backings[memory];
        if class == Class::Long { &mut backing.long } else { &mut backing.main }
    }

    fn declare_buffer(&mut self, buffer: usize, class: Class) -> Result<(), TargetError> {
        let (mut uses, mut writable, mut members) = (Uses::default(), false, Vec::new());
        for (index, _) in self.target.layout.views.iter().enumerate().filter(|(_, view)| view.buffer == buffer) {
            writable |= self.survey.uses[index].any(Uses::WRITE);
            if classes(self.survey.uses[index]).any(|other| other == class) {
                uses.add(self.survey.uses[index]);
                members.push(index);
            }
        }
        let names: Vec<_> = members.iter().map(|&index| self.kernel.memories[index].name.as_str()).collect();
        let name = names.join("_and_");
        let bound = self.target.layout.buffers[buffer];
        let (global, storage, min_bytes) = if let Some(bytes) = bound.uniform_bytes {
            if writable || class != Class::Main(Uses::default()) {
                return Err(unsupported(names[0], "is in a uniform buffer, which allows only plain reads"));
            }
            let (global, storage) = self.declare_uniform(&name, word_scalar(uses), bytes);
            (global, storage, bytes)
        } else {
            let space = self.kernel.memories[members[0]].space;
            let element = self.element(names[0], class, uses, space, bound.whole_vectors)?;
            let access = if writable { StorageAccess::LOAD | StorageAccess::STORE } else { StorageAccess::LOAD };
            let ty = self.array_of(element, None);
            let (global, pointer) = self.b.global(&name, AddressSpace::Storage { access }, ty);
            (global, Storage { pointer, element, len: None }, element.bytes().max(4))
        };
        self.bind(global, Resource::Buffer { buffer, writable, min_bytes });
        members.into_iter().for_each(|index| *self.backing_slot(index, class) = Some(storage));
        Ok(())
    }

    fn declare_uniform(
        &mut self,
        name: &str,
        scalar: naga::Scalar,
        bytes: u32,
    ) -> (naga::Handle<naga::GlobalVariable>, Storage) {
        if bytes.is_multiple_of(VECTOR_BYTES) {
            let (element, len) = (Element { scalar, form: Form::Vector }, Some(bytes / VECTOR_BYTES));
            let ty = self.array_of(element, len);
            let (global, pointer) = self.b.global(name, AddressSpace::Uniform, ty);
            return (global, Storage { pointer, element, len });
        }
        // A uniform array has a stride of 16 bytes. Any other size is a struct, copied to where it can be indexed.
        let copy = self.declare_private(name, Element { scalar, form: Form::Plain }, bytes);
        let members = (0..bytes / 4).map(|word| (format!("word{word}"), copy.element.ty())).collect();
        let ty = self.b.words_type("Uniform", members);
        let (global, pointer) = self.b.global(name, AddressSpace::Uniform, ty);
        for word in 0..bytes / 4 {
            let (from, to) = (self.b.index(pointer, word), self.b.index(copy.pointer, word));
            let value = self.b.load(from);
            self.b.push(naga::Statement::Store { pointer: to, value });
        }
        (global, copy)
    }

    fn declare_private(&mut self, name: &str, element: Element, bytes: u32) -> Storage {
        let len = Some(bytes.div_ceil(element.bytes()).max(1));
        let ty = self.array_of(element, len);
        Storage { pointer: self.b.variable(name, ty, None), element, len }
    }

    pub fn declare_shared(&mut self, name: &str, element: Element, bytes: u32) -> Storage {
        let len = bytes.div_ceil(element.bytes()).max(1);
        let ty = self.array_of(element, Some(len));
        self.interface.shared_bytes = self.interface.shared_bytes.saturating_add(bytes.max(1).next_multiple_of(16));
        Storage { pointer: self.b.global(name, AddressSpace::WorkGroup, ty).1, element, len: Some(len) }
    }

    /// The element for a buffer or a shared memory.
    fn element(
        &self,
        name: &str,
        class: Class,
        uses: Uses,
        space: Space,
        whole_vectors: bool,
    ) -> Result<Element, TargetError> {
        let atomic = |scalar| Ok(Element { scalar, form: Form::Atomic });
        if class == Class::Long {
            return atomic(if uses.any(Uses::U64_ATOMICS) { naga::Scalar::U64 } else { naga::Scalar::I64 });
        }
        // Elsewhere a store to one lane may write the whole vector, and a matrix needs a pointer to a scalar.
        let lanes_apart = self.b.dialect == Dialect::SpirV;
        let plain = |scalar, vectors: bool| {
            Ok(Element { scalar, form: if vectors && whole_vectors { Form::Vector } else { Form::Plain } })
        };
        let (atomics, matrices) = (uses.among(Uses::ATOMICS), uses.among(Uses::MATRICES));
        let only_halves = atomics == Uses::default() && !uses.any(Uses::BYTES);
        let needs_atomics = atomics != Uses::default() || uses.any(Uses::PARTIAL_STORE);
        if matrices == Uses::F16_MATRICES && only_halves {
            plain(naga::Scalar::F16, lanes_apart && uses.any(Uses::HALF_WIDE))
        } else if matrices == Uses::F32_MATRICES && !needs_atomics {
            plain(naga::Scalar::F32, lanes_apart && uses.any(Uses::WIDE))
        } else if matrices != Uses::default() {
            let reason = "holds cooperative matrices beside data of another type: give each type a memory of its own";
            Err(unsupported(name, reason))
        } else if !needs_atomics {
            plain(word_scalar(uses), uses.any(Uses::WIDE) && (lanes_apart || !uses.any(Uses::NARROW_STORE)))
        } else if only_halves && lanes_apart && self.target.has(Feature::Int16) {
            plain(naga::Scalar::U16, uses.any(Uses::HALF_WIDE))
        } else if atomics == Uses::I32_ATOMICS {
            atomic(naga::Scalar::I32)
        } else if atomics == Uses::F32_ATOMICS
            && !uses.any(Uses::OTHER_CELLS)
            && !uses.any(Uses::I32_CELLS)
            && matches!(space, Space::Buffer { .. })
            && self.target.has(Feature::Float32Atomics)
        {
            atomic(naga::Scalar::F32)
        } else {
            atomic(naga::Scalar::U32)
        }
    }

    pub fn array_of(&mut self, element: Element, len: Option<u32>) -> naga::Handle<naga::Type> {
        let base = match element.form {
            Form::Plain => self.b.ty(TypeInner::Scalar(element.scalar)),
            Form::Vector => self.b.vector_type(element.scalar, 4),
            Form::Atomic => self.b.ty(TypeInner::Atomic(element.scalar)),
        };
        self.b.array_type(base, element.bytes(), len)
    }

    /// Has the whole workgroup zero its memory, where wgpu might leave that to one invocation.
    pub fn zero_shared(&mut self) {
        let shared = self.kernel.memories.iter().zip(&self.backings);
        let shared = shared.filter(|(memory, _)| matches!(memory.space, Space::Shared { .. }));
        let arrays: Vec<_> = shared.flat_map(|(_, backing)| [backing.main, backing.long]).flatten().collect();
        for storage in &arrays {
            self.zero(storage);
        }
        if !arrays.is_empty() {
            self.b.push(naga::Statement::ControlBarrier(naga::Barrier::WORK_GROUP));
        }
    }

    fn zero(&mut self, storage: &Storage) {
        let (len, invocations) = (storage.len.unwrap_or(0), self.workgroup_size.iter().product::<u32>());
        let ty = match storage.element.form {
            Form::Vector => self.b.vector_type(storage.element.scalar, 4),
            Form::Plain | Form::Atomic => self.b.ty(TypeInner::Scalar(storage.element.scalar)),
        };
        let (value, local_index) = (self.b.declare(naga::Expression::ZeroValue(ty)), self.local_index());
        let zero_from = |b: &mut super::builder::Builder, start: Value| {
            let index = b.add(start, local_index);
            let pointer = b.index(storage.pointer, index);
            b.push(naga::Statement::Store { pointer, value });
        };
        let whole = len - len % invocations;
        if whole > 0 {
            let zeroed = self.b.local("zeroed", Scalar::U32);
            self.b.repeat(|b| {
                let start = b.get(zeroed);
                let done = b.binary(kernel_ir::BinaryOp::LessEqual, whole, start);
                b.break_if(done);
                zero_from(b, start);
                let next = b.add(start, invocations);
                b.set(zeroed, next);
            });
        }
        if whole < len {
            let takes_part = self.b.less(local_index, len - whole);
            self.b.when(takes_part, |b| zero_from(b, whole.into()));
        }
    }
}

/// Any 32-bit scalar would do. The cells' own reads best.
fn word_scalar(uses: Uses) -> naga::Scalar {
    match uses.among(Uses::CELLS) {
        _ if uses.any(Uses::ATOMICS) => naga::Scalar::U32,
        Uses::F32_CELLS => naga::Scalar::F32,
        Uses::I32_CELLS => naga::Scalar::I32,
        _ => naga::Scalar::U32,
    }
}

fn unsupported(name: &str, reason: &str) -> TargetError {
    TargetError::Unsupported(format!("`{name}` {reason}"))
}
