//! Lets the tests and the benchmark try other matrix products than the planned one. It is no part of the stable
//! interface.

use std::cell::Cell;
use std::str::FromStr;

/// Overrides of the plan. Each forces what only another device, or a much larger problem, would otherwise reach.
#[derive(Clone, Copy, Debug, Default)]
pub struct Knobs {
    /// A product's tiling, counted among those that fit the device.
    pub entry: Option<usize>,
    /// How many ways a product splits K.
    pub k_splits: Option<usize>,
    /// The most of K that one segment of a split-`f16` product covers.
    pub segment: Option<usize>,
}

thread_local! {
    static KNOBS: Cell<Knobs> = Cell::default();
}

/// Overrides the tuning on this thread until the next call.
pub fn set(knobs: Knobs) {
    KNOBS.set(knobs);
}

pub(crate) fn get() -> Knobs {
    KNOBS.get()
}

impl FromStr for Knobs {
    type Err = String;

    /// Reads a list such as `entry=2,k_splits=1`.
    fn from_str(settings: &str) -> Result<Self, String> {
        fn parse<T: FromStr>(name: &str, value: &str) -> Result<T, String> {
            value.parse().map_err(|_| format!("`{name}` cannot be `{value}`"))
        }
        let mut knobs = Self::default();
        for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
            let (name, value) = setting.split_once('=').ok_or_else(|| format!("write `{setting}` as `name=value`"))?;
            match name {
                "entry" => knobs.entry = Some(parse(name, value)?),
                "k_splits" => knobs.k_splits = Some(parse(name, value)?),
                "segment" => knobs.segment = Some(parse(name, value)?),
                _ => return Err(format!("`{name}` is not a field of {knobs:?}")),
            }
        }
        Ok(knobs)
    }
}
