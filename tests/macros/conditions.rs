//! `#[cfg]` and `cfg!` leave in device code what they leave in the host's.

use kernel_core::prelude::*;

#[device]
mod cases {
    #[cfg(not(test))]
    use no_such_crate::Thing;

    #[cfg(test)]
    const STEP: u32 = 10;
    #[cfg(not(test))]
    const STEP: Thing = Thing::new();

    struct Pair {
        #[cfg(not(test))]
        name: String,
        low: u32,
        #[cfg(test)]
        high: u32,
    }

    enum Level {
        #[cfg(not(test))]
        Off,
        Low,
        #[cfg(all(test, not(false)))]
        High,
    }

    impl Pair {
        #[cfg(test)]
        fn sum(&self, #[cfg(not(test))] extra: u32) -> u32 {
            let Self {
                #[cfg(not(test))]
                name,
                low,
                high,
            } = self;
            low + high
        }

        #[cfg(not(test))]
        fn sum(&self) -> u32 {
            0
        }
    }

    pub fn on_items_fields_and_variants(x: u32) -> u32 {
        let pair = Pair {
            #[cfg(not(test))]
            name: String::new(),
            low: x,
            high: STEP,
        };
        pair.sum(
            #[cfg(not(test))]
            1,
        ) * 100
            + Level::High as u32 * 10
            + Level::Low as u32
    }

    pub fn on_statements_arms_and_elements(x: u32) -> u32 {
        #[cfg(not(test))]
        let x = 0;
        let list = [
            1,
            #[cfg(not(test))]
            2,
            3,
        ];
        let class = match x {
            #[cfg(not(test))]
            3 => 100,
            #[cfg(test)]
            3 => 200,
            _ => 300,
        };
        {
            #![cfg(not(test))]
            return 0;
        }
        #[cfg(test)]
        {
            class + list[1]
        }
        #[cfg(not(test))]
        {
            0
        }
    }

    pub fn as_values(x: u32) -> u32 {
        assert!(cfg!(test) && x < 10);
        x + u32::from(cfg!(not(test))) * 10 + if core::cfg!(any(test, windows,)) { 100 } else { 200 }
    }

    #[test]
    fn a_test_inside_a_device_module() {
        assert_eq!(vec![as_values(0)], [100]);
    }

    #[cfg(test)]
    mod tests {
        #[test]
        fn a_module_of_tests_inside_a_device_module() {
            assert_eq!(format!("{}", super::STEP), "10");
        }
    }
}

agree_on! {
    on_items_fields_and_variants => 1310,
    on_statements_arms_and_elements => 203,
    as_values => 103,
}

#[test]
fn inside_a_kernel_and_a_lone_item() {
    #[device]
    #[derive(Clone, Copy)]
    struct Settings {
        #[cfg(not(test))]
        tint: f32,
        gain: u32,
    }
    #[kernel(workgroup_size = 1)]
    fn run(#[cfg(not(test))] unused: f32, settings: Settings, output: &mut [u32]) {
        #[cfg(not(test))]
        let output = &mut output[1..];
        output[0] = settings.gain + u32::from(cfg!(test));
    }
    crate::assert_writes(&[4, 0], |output| run(Settings { gain: 3 }, output));
}
