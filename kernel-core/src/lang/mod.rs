//! What kernels call, declared for rustc.
//!
//! The compiler has its own definition of each item here, in `kernel-macro/compiler/library/`. What only computes has a
//! real body, which the tests compare with that definition. What needs a launch panics on the host.

mod atomic;
pub mod cooperative;
pub mod fast;
mod ids;
pub mod packed;
pub mod subgroup;
mod texture;
mod workgroup;

pub use atomic::{AtomicF32, AtomicF64};
pub use half::{bf16, f16};
pub use ids::{Xyz, global_id, local_id, local_index, workgroup_count, workgroup_id, workgroup_size};
pub use texture::{Channel, StorageTexture2d, StorageTexture3d, Texture2d, Texture3d};
pub use workgroup::{barrier, shared, workgroup_broadcast};

/// The part of the prelude that kernels use.
pub(crate) mod prelude {
    pub use super::{
        AtomicF32, AtomicF64, StorageTexture2d, StorageTexture3d, Texture2d, Texture3d, barrier, bf16, cooperative,
        f16, fast, global_id, local_id, local_index, packed, shared, subgroup, workgroup_broadcast, workgroup_count,
        workgroup_id, workgroup_size,
    };
    pub use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering::Relaxed};
}

/// The host's body of a function that has a meaning only in a launch.
#[track_caller]
pub(crate) fn kernel_only(name: &str) -> ! {
    panic!("`{name}` was called on the host, but it works only inside a kernel: launch one with `Device::dispatch`")
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "`barrier` was called on the host")]
    fn the_host_is_told_what_it_cannot_call() {
        super::barrier();
    }
}
