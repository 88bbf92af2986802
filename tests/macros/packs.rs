//! Programs that are deep enough for their macros to keep what they need in packs.

use crate::assert_writes;
use kernel_core::prelude::*;

/// Enough functions in a row for their packs to be merged. A macro cannot write them, since its items get no packs.
#[rustfmt::skip]
mod row {
    use kernel_core::device;

    #[device] pub fn s0(x: u32) -> u32 { x + 1 }
    #[device] pub fn s1(x: u32) -> u32 { s0(x) } #[device] pub fn s2(x: u32) -> u32 { s1(x) } #[device] pub fn s3(x: u32) -> u32 { s2(x) }
    #[device] pub fn s4(x: u32) -> u32 { s3(x) } #[device] pub fn s5(x: u32) -> u32 { s4(x) } #[device] pub fn s6(x: u32) -> u32 { s5(x) }
    #[device] pub fn s7(x: u32) -> u32 { s6(x) } #[device] pub fn s8(x: u32) -> u32 { s7(x) } #[device] pub fn s9(x: u32) -> u32 { s8(x) }
    #[device] pub fn s10(x: u32) -> u32 { s9(x) } #[device] pub fn s11(x: u32) -> u32 { s10(x) } #[device] pub fn s12(x: u32) -> u32 { s11(x) }
    #[device] pub fn s13(x: u32) -> u32 { s12(x) } #[device] pub fn s14(x: u32) -> u32 { s13(x) } #[device] pub fn s15(x: u32) -> u32 { s14(x) }
    #[device] pub fn s16(x: u32) -> u32 { s15(x) } #[device] pub fn s17(x: u32) -> u32 { s16(x) } #[device] pub fn s18(x: u32) -> u32 { s17(x) }
    #[device] pub fn s19(x: u32) -> u32 { s18(x) } #[device] pub fn s20(x: u32) -> u32 { s19(x) } #[device] pub fn s21(x: u32) -> u32 { s20(x) }
    #[device] pub fn s22(x: u32) -> u32 { s21(x) } #[device] pub fn s23(x: u32) -> u32 { s22(x) } #[device] pub fn s24(x: u32) -> u32 { s23(x) }
    #[device] pub fn s25(x: u32) -> u32 { s24(x) } #[device] pub fn s26(x: u32) -> u32 { s25(x) } #[device] pub fn s27(x: u32) -> u32 { s26(x) }
    #[device] pub fn s28(x: u32) -> u32 { s27(x) } #[device] pub fn s29(x: u32) -> u32 { s28(x) } #[device] pub fn s30(x: u32) -> u32 { s29(x) }
    #[device] pub fn s31(x: u32) -> u32 { s30(x) } #[device] pub fn s32(x: u32) -> u32 { s31(x) } #[device] pub fn s33(x: u32) -> u32 { s32(x) }
    #[device] pub fn s34(x: u32) -> u32 { s33(x) } #[device] pub fn s35(x: u32) -> u32 { s34(x) } #[device] pub fn s36(x: u32) -> u32 { s35(x) }
    #[device] pub fn s37(x: u32) -> u32 { s36(x) } #[device] pub fn s38(x: u32) -> u32 { s37(x) } #[device] pub fn s39(x: u32) -> u32 { s38(x) }
    #[device] pub fn s40(x: u32) -> u32 { s39(x) } #[device] pub fn s41(x: u32) -> u32 { s40(x) } #[device] pub fn s42(x: u32) -> u32 { s41(x) }
    #[device] pub fn s43(x: u32) -> u32 { s42(x) } #[device] pub fn s44(x: u32) -> u32 { s43(x) } #[device] pub fn s45(x: u32) -> u32 { s44(x) }
    #[device] pub fn s46(x: u32) -> u32 { s45(x) } #[device] pub fn s47(x: u32) -> u32 { s46(x) } #[device] pub fn s48(x: u32) -> u32 { s47(x) }
    #[device] pub fn s49(x: u32) -> u32 { s48(x) } #[device] pub fn s50(x: u32) -> u32 { s49(x) } #[device] pub fn s51(x: u32) -> u32 { s50(x) }
    #[device] pub fn s52(x: u32) -> u32 { s51(x) } #[device] pub fn s53(x: u32) -> u32 { s52(x) } #[device] pub fn s54(x: u32) -> u32 { s53(x) }
    #[device] pub fn s55(x: u32) -> u32 { s54(x) } #[device] pub fn s56(x: u32) -> u32 { s55(x) } #[device] pub fn s57(x: u32) -> u32 { s56(x) }
    #[device] pub fn s58(x: u32) -> u32 { s57(x) } #[device] pub fn s59(x: u32) -> u32 { s58(x) } #[device] pub fn s60(x: u32) -> u32 { s59(x) }
    #[device] pub fn s61(x: u32) -> u32 { s60(x) } #[device] pub fn s62(x: u32) -> u32 { s61(x) } #[device] pub fn s63(x: u32) -> u32 { s62(x) }
    #[device] pub fn s64(x: u32) -> u32 { s63(x) } #[device] pub fn s65(x: u32) -> u32 { s64(x) } #[device] pub fn s66(x: u32) -> u32 { s65(x) }
    #[device] pub fn s67(x: u32) -> u32 { s66(x) } #[device] pub fn s68(x: u32) -> u32 { s67(x) } #[device] pub fn s69(x: u32) -> u32 { s68(x) }
    #[device] pub fn s70(x: u32) -> u32 { s69(x) } #[device] pub fn s71(x: u32) -> u32 { s70(x) } #[device] pub fn s72(x: u32) -> u32 { s71(x) }
    #[device] pub fn s73(x: u32) -> u32 { s72(x) } #[device] pub fn s74(x: u32) -> u32 { s73(x) } #[device] pub fn s75(x: u32) -> u32 { s74(x) }
    #[device] pub fn s76(x: u32) -> u32 { s75(x) } #[device] pub fn s77(x: u32) -> u32 { s76(x) } #[device] pub fn s78(x: u32) -> u32 { s77(x) }
    #[device] pub fn s79(x: u32) -> u32 { s78(x) } #[device] pub fn s80(x: u32) -> u32 { s79(x) } #[device] pub fn s81(x: u32) -> u32 { s80(x) }
    #[device] pub fn s82(x: u32) -> u32 { s81(x) } #[device] pub fn s83(x: u32) -> u32 { s82(x) } #[device] pub fn s84(x: u32) -> u32 { s83(x) }
    #[device] pub fn s85(x: u32) -> u32 { s84(x) } #[device] pub fn s86(x: u32) -> u32 { s85(x) } #[device] pub fn s87(x: u32) -> u32 { s86(x) }
    #[device] pub fn s88(x: u32) -> u32 { s87(x) } #[device] pub fn s89(x: u32) -> u32 { s88(x) } #[device] pub fn s90(x: u32) -> u32 { s89(x) }
    #[device] pub fn s91(x: u32) -> u32 { s90(x) } #[device] pub fn s92(x: u32) -> u32 { s91(x) } #[device] pub fn s93(x: u32) -> u32 { s92(x) }
    #[device] pub fn s94(x: u32) -> u32 { s93(x) } #[device] pub fn s95(x: u32) -> u32 { s94(x) } #[device] pub fn s96(x: u32) -> u32 { s95(x) }
    #[device] pub fn s97(x: u32) -> u32 { s96(x) } #[device] pub fn s98(x: u32) -> u32 { s97(x) } #[device] pub fn s99(x: u32) -> u32 { s98(x) }
    #[device] pub fn s100(x: u32) -> u32 { s99(x) } #[device] pub fn s101(x: u32) -> u32 { s100(x) } #[device] pub fn s102(x: u32) -> u32 { s101(x) }
    #[device] pub fn s103(x: u32) -> u32 { s102(x) } #[device] pub fn s104(x: u32) -> u32 { s103(x) } #[device] pub fn s105(x: u32) -> u32 { s104(x) }
}

#[rustfmt::skip]
mod evaluated {
    use kernel_core::device;

    #[device] const fn c0() -> usize { 3 }
    #[device] const fn c1() -> usize { c0() } #[device] const fn c2() -> usize { c1() }
    #[device] const fn c3() -> usize { c2() } #[device] const fn c4() -> usize { c3() }
    #[device] const fn c5() -> usize { c4() } #[device] const fn c6() -> usize { c5() }
    #[device] const fn c7() -> usize { c6() } #[device] const fn c8() -> usize { c7() }
    #[device] pub const LEN: usize = c8() + 1;
    #[device] pub fn filled(x: u32) -> [u32; LEN] { [x; LEN] }
    #[device] pub fn total(x: u32) -> u32 { filled(x).iter().sum() }
}

#[device]
#[rustfmt::skip]
mod layers {
    pub mod base {
        pub struct Count(pub u32);
        impl Count { pub fn doubled(&self) -> u32 { self.0 * 2 } }
    }
    mod l1 { pub fn made(x: u32) -> super::base::Count { super::base::Count(x) } }
    mod l2 { pub fn made(x: u32) -> super::base::Count { super::l1::made(x + 1) } }
    mod l3 { pub fn made(x: u32) -> super::base::Count { super::l2::made(x + 1) } }
    mod l4 { pub fn made(x: u32) -> super::base::Count { super::l3::made(x + 1) } }
    mod l5 { pub fn made(x: u32) -> super::base::Count { super::l4::made(x + 1) } }
    mod l6 { pub fn made(x: u32) -> super::base::Count { super::l5::made(x + 1) } }
    mod l7 { pub fn made(x: u32) -> super::base::Count { super::l6::made(x + 1) } }
    mod l8 { pub fn made(x: u32) -> super::base::Count { super::l7::made(x + 1) } }
    pub mod ping {
        pub const STEP: u32 = 100;
        pub fn run(x: u32) -> u32 { super::pong::run(x) + super::l8::made(x).doubled() }
    }
    mod pong { pub fn run(x: u32) -> u32 { super::ping::STEP + crate::packs::row::s20(x) } }
}

#[test]
fn a_kernel_fetches_every_pack() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = row::s105(x);
        output[1] = evaluated::total(x);
        output[2] = layers::ping::run(x);
    }
    assert_writes(&[4, 12, 124], |output| run(3, output));
}

#[test]
fn a_long_chain_gathers_its_packs_in_a_tree() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = row::s0(x) + row::s1(x) + row::s2(x) + row::s3(x) + row::s4(x) + row::s5(x) + row::s6(x);
        output[1] = row::s7(x) + row::s8(x) + row::s9(x) + row::s10(x) + row::s11(x) + row::s12(x) + row::s80(x);
    }
    assert_writes(&[28, 28], |output| run(3, output));
}
