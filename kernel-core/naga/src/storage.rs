//! Chooses the naga variable, and its type, that holds each memory.
//!
//! A variable has one type, while a memory is bytes. So each gets the type that suits all of its accesses, and
//! [`access`](super::access) builds every cell from that.

use crate::builder::{Expr, naga_scalar};
use crate::emitter::Emitter;
use crate::{Dialect, Resource};
use kernel_ir::abi::{Feature, TargetError};
use kernel_ir::legalize::{Uses, VECTOR_BYTES};
use kernel_ir::{MemoryId, Scalar, Space};
use naga::{AddressSpace, GlobalVariable, Handle, StorageAccess, TypeInner};

/// An array that holds one memory, or several views of one buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Storage {
    pub pointer: Expr,
    /// The variable, unless it is a local one of the entry point.
    pub global: Option<Handle<GlobalVariable>>,
    /// Whether the array is the second member of that variable.
    pub is_wrapped: bool,
    pub element: Element,
    /// The number of elements, or `None` for a storage buffer, whose binding decides it.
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
    /// A vector of four scalars.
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

    /// The IR's type for the element's scalar. A scalar of 16 bits is held in a `U32`.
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
    /// The array for the 8-byte scalars of a memory that has 64-bit atomics.
    int64: Option<Storage>,
}

impl Backing {
    pub fn for_cell(self, bytes: u32) -> Storage {
        self.int64.filter(|_| bytes == 8).or(self.main).expect("the usage analysis met every access")
    }
}

/// Which of a memory's arrays is meant. Views of one buffer share an array if they are of one class.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// The array of words, with the kinds of cooperative matrix that it holds.
    Main(Uses),
    Int64,
}

fn classes(uses: Uses) -> Vec<Class> {
    let main = Class::Main(uses.among(Uses::MATRICES));
    match (uses.has_words(), uses.any(Uses::INT64_ATOMICS)) {
        (true, true) => vec![main, Class::Int64],
        (true, false) => vec![main],
        (false, true) => vec![Class::Int64],
        (false, false) => Vec::new(),
    }
}

/// A shared array that is yet to be declared.
struct SharedArray {
    memory: usize,
    class: Class,
    element: Element,
    bytes: u32,
}

impl Emitter<'_> {
    /// Gives the report buffer, if the kernel uses it. The caller binds it, after all else.
    pub fn declare_memories(&mut self) -> Result<Option<Handle<GlobalVariable>>, TargetError> {
        let (all_uses, mut shared, mut report_buffer) = (&self.legal.uses, Vec::new(), None);
        for (index, memory) in self.kernel.memories.iter().enumerate() {
            let (id, uses) = (Some(MemoryId(index as u32)), all_uses[index]);
            for class in classes(uses) {
                match memory.space {
                    Space::Buffer { .. } if id == self.legal.report_memory => {
                        let element = Element { scalar: naga::Scalar::U32, form: Form::Atomic };
                        let (global, storage) = self.declare_storage(&memory.name, element, true);
                        (report_buffer, self.backings[index].main) = (Some(global), Some(storage));
                    }
                    Space::Buffer { .. } if self.backing_slot(index, class).is_some() => {}
                    Space::Buffer { .. } => {
                        self.declare_buffer(self.target.layout.views[index].buffer, class, all_uses)?
                    }
                    Space::Shared { bytes, .. } => {
                        let element = if id == self.legal.mailbox {
                            Element { scalar: naga::Scalar::U32, form: Form::Plain }
                        } else {
                            self.element(&memory.name, class, uses, memory.space, true)?
                        };
                        shared.push(SharedArray { memory: index, class, element, bytes });
                    }
                    Space::Private { .. } if uses.any(Uses::MATRICES) => {
                        return Err(unsupported(&memory.name, "is private, and so cannot hold a cooperative matrix"));
                    }
                    Space::Private { bytes } => {
                        let scalar = if class == Class::Int64 { naga::Scalar::U64 } else { word_scalar(uses) };
                        let storage = self.declare_private(&memory.name, Element { scalar, form: Form::Plain }, bytes);
                        *self.backing_slot(index, class) = Some(storage);
                    }
                }
            }
        }
        self.declare_shared(&shared);
        Ok(report_buffer)
    }

    fn backing_slot(&mut self, memory: usize, class: Class) -> &mut Option<Storage> {
        let backing = &mut self.backings[memory];
        if class == Class::Int64 { &mut backing.int64 } else { &mut backing.main }
    }

    fn declare_buffer(&mut self, buffer: usize, class: Class, all_uses: &[Uses]) -> Result<(), TargetError> {
        let (mut uses, mut writable, mut members) = (Uses::default(), false, Vec::new());
        for (index, _) in self.target.layout.views.iter().enumerate().filter(|(_, view)| view.buffer == buffer) {
            writable |= all_uses[index].any(Uses::WRITE);
            if classes(all_uses[index]).contains(&class) {
                uses.add(all_uses[index]);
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
            let (global, storage) = self.declare_storage(&name, element, writable);
            (global, storage, element.bytes().max(4))
        };
        self.bind(global, Resource::Buffer { buffer, writable, min_bytes });
        members.into_iter().for_each(|index| *self.backing_slot(index, class) = Some(storage));
        Ok(())
    }

    fn declare_uniform(&mut self, name: &str, scalar: naga::Scalar, bytes: u32) -> (Handle<GlobalVariable>, Storage) {
        if bytes.is_multiple_of(VECTOR_BYTES) {
            let (element, len) = (Element { scalar, form: Form::Vector }, Some(bytes / VECTOR_BYTES));
            let ty = self.array_of(element, len);
            let (global, pointer) = self.b.global(name, AddressSpace::Uniform, ty);
            return (global, Storage { pointer, global: Some(global), is_wrapped: false, element, len });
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
        self.interface.private_bytes += u64::from(bytes);
        let len = Some(bytes.div_ceil(element.bytes()).max(1));
        let ty = self.array_of(element, len);
        Storage { pointer: self.b.variable(name, ty, None), global: None, is_wrapped: false, element, len }
    }

    fn declare_storage(&mut self, name: &str, element: Element, writable: bool) -> (Handle<GlobalVariable>, Storage) {
        let access = if writable { StorageAccess::LOAD | StorageAccess::STORE } else { StorageAccess::LOAD };
        let ty = self.array_of(element, None);
        let (global, pointer) = self.b.global(name, AddressSpace::Storage { access }, ty);
        (global, Storage { pointer, global: Some(global), is_wrapped: false, element, len: None })
    }

    /// NVIDIA's Vulkan driver aligns a shared array only to its element, and packs the arrays in an order of its own.
    /// It then drops the low bits of a cooperative matrix's address, which must be a multiple of 16. So in a kernel
    /// with matrices, every array fills whole vectors. In case the driver trims one that is only partly used, an array
    /// with matrices also goes in a struct after a vector, if there is room. A struct is aligned as its first member is.
    fn declare_shared(&mut self, arrays: &[SharedArray]) {
        let in_vulkan = self.b.dialect == Dialect::SpirV;
        let needs_alignment = |array: &SharedArray| {
            let has_matrices = matches!(array.class, Class::Main(matrices) if matrices.any(Uses::MATRICES));
            in_vulkan && has_matrices && array.element.bytes() < VECTOR_BYTES
        };
        let whole_vectors = |array: &SharedArray| array.bytes.max(1).next_multiple_of(VECTOR_BYTES);
        let bytes = arrays.iter().map(whole_vectors).fold(0, u32::saturating_add);
        let vector_bytes = VECTOR_BYTES * arrays.iter().filter(|array| needs_alignment(array)).count() as u32;
        let has_room = bytes.saturating_add(vector_bytes) <= self.target.shared_bytes;
        self.interface.shared_bytes = if has_room { bytes + vector_bytes } else { bytes };
        for array in arrays {
            let (name, element) = (&self.kernel.memories[array.memory].name, array.element);
            let is_wrapped = has_room && needs_alignment(array);
            let is_padded = vector_bytes > 0;
            let bytes = if is_padded { whole_vectors(array) } else { array.bytes.max(1) };
            let len = Some(bytes.div_ceil(element.bytes()));
            let mut ty = self.array_of(element, len);
            if is_wrapped {
                ty = self.with_vector_alignment(ty, bytes);
            }
            let (global, mut pointer) = self.b.global(name, AddressSpace::WorkGroup, ty);
            if is_wrapped {
                pointer = self.b.index(pointer, 1u32);
            }
            *self.backing_slot(array.memory, array.class) =
                Some(Storage { pointer, global: Some(global), is_wrapped, element, len });
        }
    }

    /// A struct of a vector that nothing uses and an array of `bytes`.
    fn with_vector_alignment(&mut self, array: Handle<naga::Type>, bytes: u32) -> Handle<naga::Type> {
        let member =
            |name: &str, ty, offset| naga::StructMember { name: Some(name.to_owned()), ty, binding: None, offset };
        let vector = self.b.vector_type(naga::Scalar::U32, 4);
        let members = vec![member("alignment", vector, 0), member("cells", array, VECTOR_BYTES)];
        self.b.ty(TypeInner::Struct { members, span: bytes + VECTOR_BYTES })
    }

    /// Chooses the element type of the array for a buffer or a shared memory.
    fn element(
        &self,
        name: &str,
        class: Class,
        uses: Uses,
        space: Space,
        whole_vectors: bool,
    ) -> Result<Element, TargetError> {
        let atomic = |scalar| Ok(Element { scalar, form: Form::Atomic });
        if class == Class::Int64 {
            return atomic(if uses.any(Uses::U64_ATOMICS) { naga::Scalar::U64 } else { naga::Scalar::I64 });
        }
        // Outside SPIR-V, a store to one lane may write the whole vector, and a matrix needs a pointer to a scalar.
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

    pub fn array_of(&mut self, element: Element, len: Option<u32>) -> Handle<naga::Type> {
        let base = match element.form {
            Form::Plain => self.b.ty(TypeInner::Scalar(element.scalar)),
            Form::Vector => self.b.vector_type(element.scalar, 4),
            Form::Atomic => self.b.ty(TypeInner::Atomic(element.scalar)),
        };
        self.b.array_type(base, element.bytes(), len)
    }
}

/// Any 32-bit scalar would do, but the one that the kernel accesses reads best.
fn word_scalar(uses: Uses) -> naga::Scalar {
    naga_scalar(uses.word_type())
}

fn unsupported(name: &str, reason: &str) -> TargetError {
    TargetError::Unsupported(format!("`{name}` {reason}"))
}
