//! Handing what kernels print to standard output, or to the program's own printer.
//!
//! Printing can panic, as `print!` does on a closed pipe. So a back end only leaves text here, and the device hands it
//! on later, when it holds no lock and all its poison and errors are in place.

use crate::lock::lock;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

/// The most bytes that one launch may print.
pub(crate) const PRINT_BYTES: u32 = 1 << 20;

type Callback = Arc<Mutex<dyn FnMut(&str) + Send>>;

#[derive(Default)]
pub(crate) struct Printer {
    /// Whether any text is waiting or being printed. It spares every other call the locks.
    busy: AtomicBool,
    state: Mutex<State>,
    /// Held by the thread that prints, so that texts stay in order, and a call that waits outlasts their printing.
    printing: Mutex<()>,
}

#[derive(Default)]
struct State {
    /// One text for each launch, the oldest first.
    texts: VecDeque<String>,
    callback: Option<Callback>,
    /// The thread that holds [`Printer::printing`].
    thread: Option<ThreadId>,
}

/// Forgets the printing thread, even if the callback unwinds.
struct Printing<'a>(&'a Mutex<State>);

impl Drop for Printing<'_> {
    fn drop(&mut self) {
        lock(self.0).thread = None;
    }
}

impl Printer {
    pub fn set_callback(&self, callback: impl FnMut(&str) + Send + 'static) {
        // The old callback may own buffers, so it is dropped outside the lock.
        let old = lock(&self.state).callback.replace(Arc::new(Mutex::new(callback)));
        drop(old);
    }

    /// Keeps what one launch printed. `dropped` more of its messages found no room.
    pub fn push(&self, kernel: &str, mut text: String, dropped: u64) {
        if dropped > 0 {
            text += &format!("[kernel `{kernel}` printed too much: {dropped} more messages were dropped]\n");
        }
        if !text.is_empty() {
            let mut state = lock(&self.state);
            state.texts.push_back(text);
            self.busy.store(true, SeqCst);
        }
    }

    /// Prints every text that is waiting. If that panics, only the text in hand is lost.
    #[inline]
    pub fn flush(&self) {
        if self.busy.load(SeqCst) {
            self.print_all();
        }
    }

    fn print_all(&self) {
        let current = Some(thread::current().id());
        // A callback that uses the device comes back here. The loop that called it will print the rest.
        if lock(&self.state).thread == current {
            return;
        }
        let _turn = lock(&self.printing);
        lock(&self.state).thread = current;
        let _printing = Printing(&self.state);
        while let Some((text, callback)) = self.next() {
            match callback {
                Some(callback) => lock(&callback)(&text),
                // A page has no standard output.
                None if cfg!(target_family = "wasm") => log::info!("{}", text.trim_end()),
                None => print!("{text}"),
            }
        }
    }

    fn next(&self) -> Option<(String, Option<Callback>)> {
        let mut state = lock(&self.state);
        self.busy.store(!state.texts.is_empty(), SeqCst);
        Some((state.texts.pop_front()?, state.callback.clone()))
    }
}
