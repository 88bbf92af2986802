// `kernel_core`'s ids and `kernel_core::subgroup`.

#[rust(crate::Xyz)]
#[derive(Clone, Copy, PartialEq, Default, Debug)]
struct Xyz { x: usize, y: usize, z: usize }

#[rust(crate::global_id, bare)]
fn global_id() -> Xyz {
    Xyz { x: builtin_global_id(0), y: builtin_global_id(1), z: builtin_global_id(2) }
}
#[rust(crate::local_index, bare)]
fn local_index() -> usize { builtin_local_index() }
#[rust(crate::local_id, bare)]
fn local_id() -> Xyz {
    Xyz { x: builtin_local_id(0), y: builtin_local_id(1), z: builtin_local_id(2) }
}
#[rust(crate::workgroup_id, bare)]
fn workgroup_id() -> Xyz {
    Xyz { x: builtin_workgroup_id(0), y: builtin_workgroup_id(1), z: builtin_workgroup_id(2) }
}
#[rust(crate::workgroup_count, bare)]
fn workgroup_count() -> Xyz {
    Xyz { x: builtin_workgroup_count(0), y: builtin_workgroup_count(1), z: builtin_workgroup_count(2) }
}
#[rust(crate::workgroup_size, bare)]
fn workgroup_size() -> Xyz {
    Xyz { x: builtin_workgroup_size(0), y: builtin_workgroup_size(1), z: builtin_workgroup_size(2) }
}

#[rust(crate::subgroup::Number)]
trait SubgroupNumber {}
impl<T: Number> SubgroupNumber for T {}
#[rust(crate::subgroup::Integer)]
trait SubgroupInteger {}
impl<T: Int> SubgroupInteger for T {}

#[rust(crate::subgroup::available)]
fn subgroup_available() -> bool { builtin_has_subgroups() }
#[rust(crate::subgroup::size)]
fn subgroup_size() -> usize { builtin_subgroup_size() }
#[rust(crate::subgroup::lane)]
fn subgroup_lane() -> usize { builtin_subgroup_lane() }
#[rust(crate::subgroup::id)]
fn subgroup_id() -> usize { builtin_subgroup_id() }
#[rust(crate::subgroup::count)]
fn subgroup_count() -> usize { builtin_subgroup_count() }

#[rust(crate::subgroup::add)]
fn subgroup_add<T>(value: T) -> T { lanes_add(value) }
#[rust(crate::subgroup::mul)]
fn subgroup_mul<T>(value: T) -> T { lanes_multiply(value) }
#[rust(crate::subgroup::min)]
fn subgroup_min<T>(value: T) -> T { lanes_min(value) }
#[rust(crate::subgroup::max)]
fn subgroup_max<T>(value: T) -> T { lanes_max(value) }
#[rust(crate::subgroup::and)]
fn subgroup_and<T>(value: T) -> T { lanes_and(value) }
#[rust(crate::subgroup::or)]
fn subgroup_or<T>(value: T) -> T { lanes_or(value) }
#[rust(crate::subgroup::xor)]
fn subgroup_xor<T>(value: T) -> T { lanes_xor(value) }
#[rust(crate::subgroup::inclusive_add)]
fn subgroup_inclusive_add<T>(value: T) -> T { lanes_inclusive_add(value) }
#[rust(crate::subgroup::exclusive_add)]
fn subgroup_exclusive_add<T>(value: T) -> T { lanes_exclusive_add(value) }
#[rust(crate::subgroup::inclusive_mul)]
fn subgroup_inclusive_mul<T>(value: T) -> T { lanes_inclusive_multiply(value) }
#[rust(crate::subgroup::exclusive_mul)]
fn subgroup_exclusive_mul<T>(value: T) -> T { lanes_exclusive_multiply(value) }
#[rust(crate::subgroup::first)]
fn subgroup_first<T>(value: T) -> T { lanes_first(value) }

#[rust(crate::subgroup::all)]
fn subgroup_all(vote: bool) -> bool { lanes_and(vote) }
#[rust(crate::subgroup::any)]
fn subgroup_any(vote: bool) -> bool { lanes_or(vote) }
#[rust(crate::subgroup::ballot)]
fn subgroup_ballot(vote: bool) -> [u32; 4] { lanes_ballot(vote) }

#[rust(crate::subgroup::shuffle)]
fn subgroup_shuffle<T>(value: T, lane: usize) -> T { lanes_shuffle(value, lane) }
#[rust(crate::subgroup::shuffle_up)]
fn subgroup_shuffle_up<T>(value: T, distance: usize) -> T { lanes_shuffle_up(value, distance) }
#[rust(crate::subgroup::shuffle_down)]
fn subgroup_shuffle_down<T>(value: T, distance: usize) -> T { lanes_shuffle_down(value, distance) }
#[rust(crate::subgroup::shuffle_xor)]
fn subgroup_shuffle_xor<T>(value: T, mask: usize) -> T { lanes_shuffle_xor(value, mask) }
