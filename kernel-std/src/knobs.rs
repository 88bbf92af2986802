//! Lets the tests and the benchmark try other settings than the tuned ones. It is no part of the stable interface.

use std::cell::RefCell;

thread_local! {
    static SETTINGS: RefCell<Vec<(&'static str, usize)>> = const { RefCell::new(Vec::new()) };
}

/// Each forces what only another device, or a much larger problem, would otherwise reach.
const NAMES: [&str; 9] = [
    // The tiles of the one-dimensional algorithms, and how they wait for each other.
    "invocations",
    "items",
    "patience",
    "long_words",
    "ticketed",
    "counting_workgroups",
    // A product's tiling, counted among those that fit the device; its parts; and the depth of a split one's segments.
    "entry",
    "parts",
    "segment",
];

/// Overrides some settings on this thread until the next call, as in `entry=2,parts=1`.
pub fn set(settings: &str) {
    let parse = |setting: &str| {
        let (name, value) = setting.split_once('=')?;
        Some((NAMES.into_iter().find(|known| *known == name)?, value.parse().ok()?))
    };
    let settings = settings.split(',').filter(|setting| !setting.is_empty());
    let refuse = |setting| panic!("`{setting}` is no setting: write `name=number`, with one of {NAMES:?}");
    SETTINGS.set(settings.map(|setting| parse(setting).unwrap_or_else(|| refuse(setting))).collect());
}

pub(crate) fn knob(name: &str, tuned: usize) -> usize {
    SETTINGS
        .with_borrow(|settings| settings.iter().find(|(known, _)| *known == name).map_or(tuned, |&(_, value)| value))
}
