use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell(u32, u32);

impl Cell {
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }
}

#[device]
fn corner(a: Cell, b: Cell) -> Cell {
    a.max(b)
}

fn main() {}
