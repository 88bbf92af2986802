//! Generic kernels and helpers, instantiated here and in another crate.

use crate::assert_writes;
use kernel_core::prelude::*;
use kernel_core::{Instance, Parameter};
use kernel_workspace::upstream::combine::{Add, Combine};
use kernel_workspace::upstream::{self, fold};

#[device]
mod spans {
    use kernel_core::prelude::*;
    use kernel_workspace::upstream::combine::Combine;

    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    pub struct Span {
        pub low: i32,
        pub high: i32,
    }

    pub struct Hull;

    impl Combine<Span> for Hull {
        const IDENTITY: Span = Span { low: i32::MAX, high: i32::MIN };
        fn combine(a: Span, b: Span) -> Span {
            Span { low: a.low.min(b.low), high: a.high.max(b.high) }
        }
    }
}

instantiate!(fold::<spans::Span, spans::Hull, 2>, fn add_threes = fold::<u32, Add, { 1 + 2 }>);

fn fold_pairs<T, Op>(device: &Device, first: T, input: &[T]) -> Vec<T>
where
    T: Pod + for<'a> Parameter<'a, Host = T>,
    Op: Combine<T>,
    fold<T, Op, 2>: Instance<T, Op>,
{
    let (input, mut output) = (device.upload(input).unwrap(), device.zeros(upstream::WIDTH).unwrap());
    device.dispatch(Grid::workgroups(1), fold::<T, Op, 2>(first, &input, &mut output)).unwrap();
    output.to_vec().unwrap()
}

#[test]
fn generic_host_code_launches_listed_and_downstream_instances() {
    let span = |low, high| spans::Span { low, high };
    for device in kernel_workspace::devices() {
        assert_eq!(fold_pairs::<u32, Add>(&device, 100, &[1, 2, 3, 4, 5, 6, 7, 8]), [103, 107, 111, 115]);
        let input: Vec<_> = (0..8).map(|i| span(-i, i + 1)).collect();
        let hulls = fold_pairs::<_, spans::Hull>(&device, span(-2, 0), &input);
        assert_eq!(hulls, [span(-2, 2), span(-3, 4), span(-5, 6), span(-7, 8)]);
    }
}

#[test]
fn a_named_instance_needs_no_type_of_this_crate() {
    for device in kernel_workspace::devices() {
        let (input, mut output) = (device.upload(&[2; 12]).unwrap(), device.zeros(4).unwrap());
        device.dispatch(Grid::workgroups(1), add_threes(1, &input, &mut output)).unwrap();
        assert_eq!(output.to_vec().unwrap(), [7; 4]);
    }
}

#[device]
mod contrary {
    /// Its methods have the names of `u32`'s own, and other meanings.
    pub trait Contrary: Copy {
        const MAX: Self;
        fn pow(self, other: u32) -> Self;
    }

    impl Contrary for u32 {
        const MAX: Self = 9;
        fn pow(self, other: u32) -> Self {
            self + other
        }
    }

    pub fn through_the_bound<T: Contrary>(x: T) -> [T; 2] {
        [x.pow(3).pow(1), T::MAX]
    }
}

#[test]
fn a_type_parameter_has_the_methods_of_its_bounds_and_not_those_of_its_argument() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        [output[0], output[1]] = contrary::through_the_bound(x);
        output[2] = x.pow(3);
    }
    assert_eq!(contrary::through_the_bound(2u32), [6, 9]);
    assert_writes(&[6, 9, 8], |output| run(2, output));
}

#[kernel(workgroup_size = [N, rows], instances(<2>, <3>))]
fn reversed<const N: usize>(#[specialize] rows: usize, output: &mut [u32]) {
    let cells = shared::<[AtomicU32; N]>();
    let _ = cells[local_id().x].fetch_add(1 << local_id().x, Relaxed);
    barrier();
    if local_id().y == rows - 1 {
        output[N - 1 - local_id().x] = cells[local_id().x].load(Relaxed);
    }
}

#[test]
fn a_workgroup_size_is_made_of_const_and_specialized_parameters() {
    assert_writes(&[10, 5], |output| reversed::<2>(5, output));
    assert_writes(&[8, 4, 2], |output| reversed::<3>(2, output));
}

#[device]
mod sided {
    pub trait Sided {
        type Length: Into<u32>;
        const SIDES: u32 = 4;

        fn side(&self) -> Self::Length;

        fn perimeter(&self) -> u32 {
            self.side().into() * Self::SIDES
        }
    }

    impl Sided for u8 {
        type Length = Self;

        fn side(&self) -> Self {
            *self
        }
    }
}

#[test]
fn an_associated_type_has_the_bounds_that_its_trait_gives_it() {
    #[kernel(workgroup_size = 1)]
    fn run(side: u8, output: &mut [u32]) {
        output[0] = sided::Sided::perimeter(&side);
    }
    assert_writes(&[800], |output| run(200, output));
}

#[device]
mod shapes {
    pub trait Shape {
        type Of<T>;
    }

    pub struct Rows<const N: usize>;

    impl<const N: usize> Shape for Rows<N> {
        type Of<T> = [[T; 2]; N];
    }

    pub struct Cells<T, S: Shape>(pub S::Of<T>, pub <S as Shape>::Of<u32>);

    pub fn unpacked<T, S: Shape>(cells: Cells<T, S>) -> (S::Of<T>, S::Of<u32>) {
        (cells.0, cells.1)
    }
}

#[test]
fn an_associated_type_may_be_generic() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u8, output: &mut [u32]) {
        let (bytes, words) = shapes::unpacked(shapes::Cells::<u8, shapes::Rows<3>>([[1, x]; 3], [[2, 200]; 3]));
        output[0] = u32::from(bytes[2][1].wrapping_mul(2));
        output[1] = words[2][1].wrapping_mul(2);
    }
    assert_writes(&[144, 400], |output| run(200, output));
}
