//! A device module may hold what only the host can run, so long as no kernel reaches it.

use kernel_core::prelude::*;

pub struct Settings {
    pub title: String,
}

mod files {
    pub fn read(name: &str) -> usize {
        name.len()
    }
}

#[device]
mod cases {
    use super::Settings;
    #[allow(clippy::wildcard_imports)]
    use super::*;
    use std::collections::HashMap;
    use std::io::Read;
    use std::sync::atomic::AtomicUsize;

    pub static DROPS: AtomicUsize = AtomicUsize::new(0);
    pub static SQUARES: [u32; 4] = [0, 1, 4, 9];
    static NAMES: &[u8] = b"abcd";

    thread_local! {
        pub static DEPTH: u32 = const { 2 };
    }

    pub struct Wide(pub u128);

    pub struct Scene<'a> {
        pub name: &'a str,
        pub counters: Vec<Counter>,
        pub hook: Option<Box<dyn Fn(u32) -> u32>>,
    }

    pub struct Guard;

    impl Drop for Guard {
        fn drop(&mut self) {
            let _ = DROPS.fetch_add(1, Relaxed);
        }
    }

    #[derive(Clone, Copy)]
    pub struct Counter(pub u32);

    impl Counter {
        pub fn step(self) -> u32 {
            self.0 + 1
        }

        pub fn load(mut source: impl Read) -> std::io::Result<Self> {
            let mut bytes = [0; 4];
            source.read_exact(&mut bytes).map(|()| Self(u32::from_le_bytes(bytes)))
        }

        #[allow(clippy::unused_async)]
        pub async fn later(self) -> u32 {
            self.0
        }
    }

    impl From<Counter> for String {
        fn from(counter: Counter) -> Self {
            counter.0.to_string()
        }
    }

    impl kernel_workspace::upstream::Unmarked for Counter {}

    pub fn title_len(settings: &Settings) -> usize {
        files::read(&settings.title)
    }

    pub fn table() -> HashMap<u8, u8> {
        HashMap::new()
    }

    pub fn only_what_is_reached_is_compiled(x: u32) -> u32 {
        Counter(x).step()
    }

    pub fn immutable_statics(x: u32) -> u32 {
        static OFFSET: u32 = 100;
        SQUARES[x as usize] + u32::from(NAMES[x as usize]) + OFFSET
    }
}

agree_on! {
    only_what_is_reached_is_compiled => 4,
    immutable_statics => 209,
}

/// While this waits for the module's macros, rustc cannot tell that `Settings` has none.
#[device]
fn beside_the_module(x: u32) -> u32 {
    cases::SQUARES[x as usize] + STEPS[1].0
}

#[device]
static STEPS: [cases::Counter; 2] = [cases::Counter(1), cases::Counter(20)];

#[test]
fn statics_from_outside() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = beside_the_module(x) + STEPS[0].step();
    }
    crate::assert_writes(&[31], |output| run(3, output));
}

#[test]
fn the_host_can_use_the_rest() {
    let counter = cases::Counter::load(&[7, 0, 0, 0][..]).unwrap();
    let scene = cases::Scene { name: "scene", counters: vec![counter], hook: None };
    assert_eq!((String::from(scene.counters[0]).as_str(), scene.name, scene.hook.is_some()), ("7", "scene", false));
    assert_eq!(futures::executor::block_on(counter.later()), 7);
    assert_eq!(cases::title_len(&Settings { title: "four".to_owned() }), 4);
    assert!(cases::table().is_empty());
    drop(cases::Guard);
    assert_eq!((cases::DROPS.load(Relaxed), cases::DEPTH.with(|depth| *depth), cases::Wide(5).0), (1, 2, 5));
}
