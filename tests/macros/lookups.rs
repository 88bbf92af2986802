//! A kernel finds the `impl`, the method and the field that rustc finds.
#![allow(clippy::unused_self, clippy::needless_pass_by_value, clippy::needless_borrow, clippy::op_ref)]

use kernel_core::prelude::*;

#[device]
mod queue {
    use core::ops::Deref;

    pub struct Extent {
        pub start: u32,
    }

    impl Extent {
        pub const UNIT: u32 = 1;

        pub fn span(&self) -> u32 {
            20
        }

        pub fn near(&self) -> u32 {
            0
        }
    }

    pub struct Queue {
        start: u32,
        extent: Extent,
    }

    pub trait Unit {
        const UNIT: u32 = 300;
    }

    impl Unit for Queue {}

    impl Queue {
        const UNIT: u32 = 700;

        pub fn new(start: u32) -> Self {
            Self { start: 5, extent: Extent { start } }
        }

        fn span(&self) -> u32 {
            80
        }

        pub(super) fn near(&self) -> u32 {
            4000
        }

        pub fn seen_inside(&self) -> u32 {
            self.start + self.span() + Self::UNIT * Extent::UNIT
        }
    }

    impl Deref for Queue {
        type Target = Extent;

        fn deref(&self) -> &Extent {
            &self.extent
        }
    }

    #[kernel_core::kernel(workgroup_size = 1)]
    pub fn inside(x: u32, output: &mut [u32]) {
        let queue = Queue::new(x);
        output[0] = queue.start + queue.span() + Queue::UNIT;
    }
}

#[test]
fn a_kernel_inside_a_module_sees_its_private_members() {
    crate::assert_writes(&[785], |output| queue::inside(3, output));
}

#[device]
mod cases {
    use super::queue::{Queue, Unit};
    use core::marker::PhantomData;
    use core::ops::{AddAssign, Deref, Index, Neg};

    pub fn private_members_are_passed_over(x: u32) -> u32 {
        let queue = Queue::new(x);
        queue.start + queue.span() + <Queue as Unit>::UNIT + queue.near() + queue.seen_inside() * 10_000
    }

    pub fn a_private_constant_gives_way_to_a_traits(x: u32) -> u32 {
        Queue::UNIT + x
    }

    trait Pick {
        fn pick(self, other: Self) -> Self;
    }

    impl<T: Ord> Pick for T {
        fn pick(self, other: T) -> T {
            self.max(other)
        }
    }

    #[derive(PartialEq, PartialOrd)]
    struct Cost(u32);

    impl Pick for Cost {
        fn pick(self, other: Self) -> Self {
            if other < self { other } else { self }
        }
    }

    pub fn a_blanket_impl_needs_its_standard_bound(x: u32) -> u32 {
        Cost(x).pick(Cost(8)).0 * 10 + (x, [x]).pick((8, [0])).0
    }

    trait Rank {
        fn rank(&self) -> u32;
    }

    impl<T: Default> Rank for T {
        fn rank(&self) -> u32 {
            1
        }
    }

    impl Cost {
        fn rank(&self) -> u32 {
            self.0
        }
    }

    pub fn a_blanket_method_does_not_apply_to_a_reference(x: u32) -> u32 {
        let twice_borrowed = &&Cost(x);
        twice_borrowed.rank() * 10 + x.rank()
    }

    struct Probe<T>(PhantomData<T>);

    trait Fallback {
        fn copies(&self) -> u32 {
            0
        }
        fn negates(&self) -> u32 {
            0
        }
        fn counts(&self) -> u32 {
            0
        }
    }

    impl<T> Fallback for Probe<T> {}

    impl<T: Copy> Probe<T> {
        fn copies(&self) -> u32 {
            1
        }
    }

    impl<T: Neg> Probe<T> {
        fn negates(&self) -> u32 {
            1
        }
    }

    impl<T: Iterator<Item = u32>> Probe<T> {
        fn counts(&self) -> u32 {
            1
        }
    }

    fn probe<T>(_: T) -> Probe<T> {
        Probe(PhantomData)
    }

    pub fn an_inherent_impl_needs_its_bounds(x: u32) -> u32 {
        let copies = probe(Some(x)).copies() * 2 + probe(Some(Cost(x))).copies();
        let negates = probe(1i32).negates() * 2 + probe(x).negates();
        copies * 100 + negates * 10 + probe(0..x).counts() * 2 + probe(0..1u8).counts()
    }

    fn copies_in_generic_code<T>(value: T) -> u32 {
        probe(value).copies()
    }

    fn hidden(x: u32) -> impl Sized {
        x
    }

    pub fn generic_code_knows_only_its_bounds(x: u32) -> u32 {
        x + copies_in_generic_code(x) + probe(hidden(x)).copies()
    }

    trait Left {
        fn side(self) -> u32;
    }

    trait Right {
        fn side(&self) -> u32;
    }

    impl Left for u8 {
        fn side(self) -> u32 {
            1
        }
    }

    impl Right for u8 {
        fn side(&self) -> u32 {
            2
        }
    }

    fn sides<L: Left, R: Right>(left: L, right: R) -> u32 {
        left.side() * 10 + right.side()
    }

    pub fn two_parameters_of_one_type_keep_their_own_bounds(x: u32) -> u32 {
        sides(0u8, 0u8) * 10 + x
    }

    struct Row<const N: usize>;

    impl Row<2> {
        fn side(&self) -> u32 {
            7
        }
    }

    impl<const N: usize> Right for Row<N> {
        fn side(&self) -> u32 {
            2
        }
    }

    fn side_of_any<const N: usize>(row: Row<N>) -> u32 {
        row.side()
    }

    fn sum_of_sides(rows: impl Iterator<Item: Right>) -> u32 {
        let mut sum = 0;
        for row in rows {
            sum += row.side();
        }
        sum
    }

    pub fn parameters_hide_inherent_methods(x: u32) -> u32 {
        Row::<2>.side() * 1000 + side_of_any(Row::<2>) * 100 + sum_of_sides([Row::<2>, Row].into_iter()) * 10 + x
    }

    enum Mode {
        Fast = 1,
    }

    trait HasFast {
        #[allow(non_upper_case_globals)]
        const Fast: u32 = 9;
    }

    impl HasFast for Mode {}

    fn fast<T: HasFast>() -> u32 {
        T::Fast
    }

    pub fn a_parameter_has_no_variants(x: u32) -> u32 {
        fast::<Mode>() * 100 + Mode::Fast as u32 * 10 + x
    }

    struct Pair([u32; 2]);

    struct Outer(Pair, u32);

    impl Deref for Pair {
        type Target = [u32; 2];

        fn deref(&self) -> &[u32; 2] {
            &self.0
        }
    }

    impl Deref for Outer {
        type Target = Pair;

        fn deref(&self) -> &Pair {
            &self.0
        }
    }

    impl Index<usize> for Outer {
        type Output = u32;

        fn index(&self, _: usize) -> &u32 {
            &self.1
        }
    }

    fn through_deref<T: Deref<Target = Pair>>(pointer: &T) -> u32 {
        pointer[1] * 10 + pointer.0[0]
    }

    pub fn a_parameter_has_only_its_targets_fields_and_indexing(x: u32) -> u32 {
        let outer = Outer(Pair([x, 5]), 9);
        outer[1] * 100 + through_deref(&outer)
    }

    fn advance(clock: &mut u32) -> u32 {
        *clock += 1;
        *clock
    }

    fn add_to_a_bin<T: AddAssign + From<u32>>(bins: &mut [T; 2], clock: &mut u32) {
        bins[advance(clock) as usize % 2] += T::from(advance(clock));
    }

    pub fn a_generic_compound_assignment_runs_its_place_first(mut x: u32) -> u32 {
        let mut bins = [0u32; 2];
        add_to_a_bin(&mut bins, &mut x);
        bins[advance(&mut x) as usize % 2] += advance(&mut x);
        bins[0] * 10 + bins[1]
    }

    impl PartialEq<Cost> for &Cost {
        fn eq(&self, other: &Cost) -> bool {
            self.0 / 10 == other.0 / 10
        }
    }

    pub fn a_reference_has_its_own_comparison(x: u32) -> u32 {
        u32::from(&Cost(x) == Cost(4)) * 10 + u32::from(&Cost(x) == &Cost(4))
    }

    pub struct Token(pub u32);

    trait Spend {
        fn spend(&self) -> u32;
    }

    impl<T: Copy> Spend for T {
        fn spend(&self) -> u32 {
            6
        }
    }

    pub fn a_bound_may_hold_by_an_unmarked_impl(x: u32) -> u32 {
        let token = Token(x);
        token.spend() * 10 + token.0
    }
}

#[allow(clippy::expl_impl_clone_on_copy)]
impl Clone for cases::Token {
    fn clone(&self) -> Self {
        *self
    }
}

impl Copy for cases::Token {}

agree_on! {
    private_members_are_passed_over => 7_854_323,
    a_private_constant_gives_way_to_a_traits => 303,
    a_blanket_impl_needs_its_standard_bound => 38,
    a_blanket_method_does_not_apply_to_a_reference => 31,
    an_inherent_impl_needs_its_bounds => 222,
    generic_code_knows_only_its_bounds => 3,
    two_parameters_of_one_type_keep_their_own_bounds => 123,
    parameters_hide_inherent_methods => 7243,
    a_parameter_has_no_variants => 913,
    a_parameter_has_only_its_targets_fields_and_indexing => 953,
    a_generic_compound_assignment_runs_its_place_first => 56,
    a_reference_has_its_own_comparison => 10,
    a_bound_may_hold_by_an_unmarked_impl => 63,
}

#[device]
mod lengths {
    pub fn count_of(values: &[u32; 3]) -> u32 {
        u32::try_from(values.len()).unwrap_or(0)
    }
}

#[device]
mod norms {
    pub trait Norm {
        fn len(&self) -> u32;
    }

    impl Norm for [u32; 3] {
        fn len(&self) -> u32 {
            self.iter().sum()
        }
    }
}

#[test]
fn a_trait_that_a_kernel_imports_is_not_in_scope_in_what_it_calls() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        use norms::Norm;
        output[0] = lengths::count_of(&[x; 3]) * 100 + [x; 3].len();
    }
    crate::assert_writes(&[309], |output| run(3, output));
}

#[test]
fn an_arrays_method_through_a_reference_whose_type_is_settled_late() {
    #[kernel_core::kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        let mut rows = [[x, 1]; 2];
        if let Some(row) = rows.get_mut(0) {
            *row = row.map(|cell| cell * 2);
        }
        output.copy_from_slice(rows.as_flattened());
    }
    crate::assert_writes(&[6, 2, 3, 1], |output| run(3, output));
}

#[test]
fn an_array_is_mapped_through_a_reference() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        if let Some(pair) = output.first_chunk_mut::<2>() {
            *pair = pair.map(|zero| zero + x);
        }
    }
    crate::assert_writes(&[3, 3], |output| run(3, output));
}
