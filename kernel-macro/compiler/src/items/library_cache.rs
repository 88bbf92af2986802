//! What has been worked out about the library alone, kept from one macro call to the next.
//!
//! Inferring the library's ranges, iterators and slices takes a sixth of a small kernel's time, and most kernels use the
//! same ones. An entry names no item of the user's, and the orphan rule keeps any `impl` of theirs from bearing on it. So
//! a kernel compiles to the same code whatever came before it.

use super::Program;
use crate::lower::Value;
use crate::typed::{Body, Callee};
use crate::types::Ty;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// An editor keeps its macros loaded for days, so a table starts again at this size.
const MAX_ENTRIES: usize = 8192;

#[derive(Default)]
struct LibraryCache {
    /// The spans in these are no longer valid. Nothing reads them, since library code takes its caller's position.
    bodies: FxHashMap<Callee, Rc<Body>>,
    implementations: FxHashMap<Callee, Callee>,
    constants: FxHashMap<Callee, Value>,
}

thread_local! {
    static CACHE: RefCell<LibraryCache> = RefCell::default();
}

/// What is kept for a callee.
pub trait Cached: Clone {
    fn with_table<R>(access: impl FnOnce(&mut FxHashMap<Callee, Self>) -> R) -> R;
    fn is_of_library(&self, program: &Program) -> bool;
}

impl Cached for Rc<Body> {
    fn with_table<R>(access: impl FnOnce(&mut FxHashMap<Callee, Self>) -> R) -> R {
        CACHE.with_borrow_mut(|cache| access(&mut cache.bodies))
    }

    fn is_of_library(&self, program: &Program) -> bool {
        are_of_library(&self.types, program) && self.callees.iter().all(|callee| callee.is_of_library(program))
    }
}

/// The implementation of a trait's member.
impl Cached for Callee {
    fn with_table<R>(access: impl FnOnce(&mut FxHashMap<Callee, Self>) -> R) -> R {
        CACHE.with_borrow_mut(|cache| access(&mut cache.implementations))
    }

    fn is_of_library(&self, program: &Program) -> bool {
        program.in_library(self.item) && are_of_library(&self.arguments, program)
    }
}

/// A constant that is plain data.
impl Cached for Value {
    fn with_table<R>(access: impl FnOnce(&mut FxHashMap<Callee, Self>) -> R) -> R {
        CACHE.with_borrow_mut(|cache| access(&mut cache.constants))
    }

    fn is_of_library(&self, _: &Program) -> bool {
        true
    }
}

fn are_of_library(mut types: &[Ty], program: &Program) -> bool {
    // A plain loop, because unoptimised adaptors are slow and every type of a body comes this way.
    while let [ty, rest @ ..] = types {
        let is_of_library = match ty {
            Ty::Bool | Ty::Int(_) | Ty::F32 => true,
            Ty::Adt(id, parts) => program.in_library(*id) && are_of_library(parts, program),
            Ty::Abstract(..) | Ty::Unknown => false,
            _ => are_of_library(ty.parts(), program),
        };
        if !is_of_library {
            return false;
        }
        types = rest;
    }
    true
}

impl Program {
    /// What this macro call, or an earlier one, gave to [`remember`](Self::remember).
    pub fn recall<T: Cached>(&self, callee: &Callee) -> Option<T> {
        T::with_table(|table| table.get(callee).cloned())
    }

    /// Keeps a result for later macro calls, and says so, unless it has to do with the user's items.
    pub fn remember<T: Cached>(&self, callee: &Callee, result: &T) -> bool {
        let is_kept = callee.is_of_library(self) && result.is_of_library(self);
        if is_kept {
            T::with_table(|table| {
                if table.len() >= MAX_ENTRIES {
                    table.clear();
                }
                table.insert(callee.clone(), result.clone());
            });
        }
        is_kept
    }
}

#[cfg(test)]
mod tests {
    use crate::compile_source;

    #[test]
    fn a_kernel_is_the_same_after_another_whose_types_have_the_same_numbers() {
        let with_item = |item: &str| {
            format!(
                "#[derive(Clone, Copy)] struct Item({item});
                #[kernel(workgroup_size = 1)] fn f(items: [Item; 3], out: &mut [f32]) {{
                    for (i, item) in items.iter().enumerate().step_by(2) {{ out[i] = (item.0 as f32).max(f32::EPSILON); }}
                }}"
            )
        };
        let compile = move |item| {
            let mut kernel = compile_source(&with_item(item)).ok().unwrap();
            // A string's file name counts the strings that its thread has parsed.
            kernel.locations.iter_mut().for_each(|location| location.file.clear());
            kernel
        };
        let alone = std::thread::spawn(move || compile("f32")).join().unwrap();
        assert_ne!(compile("u8"), alone);
        assert_eq!(compile("f32"), alone);
    }
}
