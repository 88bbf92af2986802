// The orders of glam's Euler angles.

#[rust(glam::EulerRot, bare)]
#[derive(Clone, Copy, PartialEq, Debug)]
enum EulerRot {
    ZYX, ZXY, YXZ, YZX, XYZ, XZY, ZYZ, ZXZ, YXY, YZY, XYX, XZX,
    ZYXEx, ZXYEx, YXZEx, YZXEx, XYZEx, XZYEx, ZYZEx, ZXZEx, YXYEx, YZYEx, XYXEx, XZXEx,
}

impl Default for EulerRot {
    fn default() -> EulerRot { EulerRot::YXZ }
}

impl EulerRot {
    // The axis of each angle, and whether the axes stay fixed as the body turns.
    fn __axes(self) -> ([u32; 3], bool) {
        // Each order is a byte, with two bits for each of its axes. The first of either is the lowest.
        let (position, orders) = (self as u32 % 12, [0x9211206u32, 0x22261824u32, 0x8041911u32]);
        let order = select(position < 4, orders[0], select(position < 8, orders[1], orders[2])) >> (position % 4 * 8);
        ([order & 3, (order >> 2) & 3, (order >> 4) & 3], self as u32 >= 12)
    }
}
