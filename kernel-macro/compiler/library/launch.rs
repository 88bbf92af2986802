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

// A sum or a product of 64-bit numbers, as a reduction or a scan. The flags are constants.
fn combine_lanes<T>(value: T, multiplies: bool, is_scan: bool, is_exclusive: bool) -> T {
    let combine = |a: T, b: T| if multiplies { a * b } else { a + b };
    let (size, own, identity) = (builtin_subgroup_size(), builtin_subgroup_lane(), multiplies as u32 as T);
    let mut total = value;
    if lanes_add(1u32) == size as u32 {
        // Each step doubles the lanes that a total covers.
        counted_loop(raw_trailing_zeros(size as u32) as usize, |step: usize| {
            let distance = (1u32 << step) as usize;
            total = if is_scan {
                select(own >= distance, combine(lanes_shuffle_up(total, distance), total), total)
            } else {
                combine(total, lanes_shuffle_xor(total, distance))
            };
        });
        if is_exclusive { select(own == 0, identity, lanes_shuffle_up(total, 1)) } else { total }
    } else {
        // Absent lanes pass nothing on, so each lane fetches the values one by one.
        let [first, second, third, fourth] = lanes_ballot(true);
        total = identity;
        counted_loop((lanes_max(own as u32) + 1) as usize, |lane: usize| {
            let present = select(lane < 64, select(lane < 32, first, second), select(lane < 96, third, fourth));
            if (present >> lane) & 1 == 1 {
                let counts = !is_scan | (lane < own) | ((lane == own) & !is_exclusive);
                total = select(counts, combine(total, lanes_shuffle(value, lane)), total);
            }
        });
        total
    }
}
