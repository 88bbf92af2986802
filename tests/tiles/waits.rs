//! Takes each wait, fence and barrier out of a lowered product in turn, and shows that the executor notices.

use crate::products::multiply;
use kernel_core::prelude::*;
use kernel_core::tile::{MatrixHost, MatrixMutHost, TileTarget};
use kernel_core::{FaultKind, Result};
use kernel_ir::tile::TileOp;
use kernel_ir::{Op, walk_mut};

type Edit = fn(&mut Op);

/// `gap` follows each row. One of 4 elements leaves rows that the copy engine cannot take.
fn run(target: TileTarget, gap: usize, edit: Edit) -> Result<()> {
    let options = kernel_workspace::tile_options(target);
    let device =
        Device::cpu_with(options.edit_kernels(move |kernel| walk_mut(&mut kernel.body, &mut |it| edit(&mut it.op))))?;
    let (ones, mut c, k) = (device.upload(&[f16::ONE; 64 * 700])?, device.zeros(64 * 64)?, 640);
    let a = MatrixHost::new(&ones, 64, k).stride(k + gap);
    device.dispatch(
        Grid::workgroups(1),
        multiply::<64, 64, 32>(128, a, a.transposed(), MatrixMutHost::new(&mut c, 64, 64)),
    )?;
    assert_eq!(c.to_vec()?, [k as f32; 64 * 64]);
    Ok(())
}

macro_rules! without {
    ($pattern:pat) => {
        |op| {
            if matches!(op, $pattern) {
                *op = Op::Assume(true.into());
            }
        }
    };
}

fn wait_for_fewer(op: &mut Op) {
    if let Op::Tile { op: TileOp::WaitCopies(groups) | TileOp::WaitProducts(groups @ 1), .. } = op {
        *groups += 1;
    }
}

#[test]
fn each_wait_is_needed() {
    use TileTarget::*;
    let cases: [(TileTarget, usize, Edit, &str); 12] = [
        (Mma, 0, without!(Op::Tile { op: TileOp::WaitCopies(_), .. }), "a copy to this panel may still be in flight"),
        (Mma, 0, without!(Op::Tile { op: TileOp::CommitCopies, .. }), "a copy to this panel may still be in flight"),
        (Mma, 0, wait_for_fewer, "a copy to this panel may still be in flight"),
        (Wgmma, 0, without!(Op::Tile { op: TileOp::WaitBulk, .. }), "a copy to this panel may still be in flight"),
        (Wgmma, 0, wait_for_fewer, "a product may still be reading this panel"),
        (Wgmma, 0, without!(Op::Tile { op: TileOp::WaitProducts(0), .. }), "a product may still be writing these sums"),
        (Wgmma, 4, without!(Op::Tile { op: TileOp::Fence, .. }), "no fence shows the product this write"),
        (Plain, 0, without!(Op::Barrier), "data race"),
        (Cooperative, 0, without!(Op::Barrier), "data race"),
        (Mma, 0, without!(Op::Barrier), "data race"),
        (Wgmma, 0, without!(Op::Barrier), "data race"),
        (Wgmma, 4, without!(Op::Barrier), "data race"),
    ];
    for (target, gap, edit, expected) in cases {
        run(target, gap, |_| {}).unwrap();
        let error = run(target, gap, edit).expect_err(expected);
        assert_eq!(error.fault().map(|fault| fault.kind()), Some(FaultKind::Race), "{error}");
        assert!(
            error.to_string().contains(expected) && error.to_string().contains("products.rs"),
            "{target:?}: {error}"
        );
    }
}
