//! A wgpu device, and calls on it that give an `Err` where wgpu would panic.

use super::signal::Signal;
use super::vulkan;
use super::watcher::Watcher;
use crate::error::{Error, Result};
use crate::lock::lock;
use futures::FutureExt;
use kernel_naga::spirv::Profile;
use std::iter::{empty, once};
use std::sync::{Arc, Mutex};
use wgpu::{BufferUsages, ErrorFilter};

pub(super) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub api: wgpu::Backend,
    /// What the driver takes, if we can hand it SPIR-V of our own.
    pub spirv: Option<Profile>,
    pub signal: Arc<Signal>,
    watcher: Mutex<Option<Watcher>>,
}

impl Context {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let passes_through = device.features().contains(wgpu::Features::PASSTHROUGH_SHADERS);
        let spirv = passes_through.then(|| vulkan::spirv_profile(&device)).flatten();
        Self {
            api: device.adapter_info().backend,
            spirv,
            device,
            queue,
            signal: Arc::default(),
            watcher: Mutex::new(None),
        }
    }

    /// Takes the device's one callback for its loss. An app's device keeps its own, and a loss shows when a batch fails.
    pub fn watch_for_loss(&self) {
        let signal = self.signal.clone();
        self.device.set_device_lost_callback(move |reason, message| {
            signal.lose(if message.is_empty() { format!("{reason:?}").to_lowercase() } else { message });
        });
    }

    /// Sees to it that wgpu calls back once a submission has ended.
    pub fn watch(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        match &mut *lock(&self.watcher) {
            Some(watcher) => watcher.watch(submission),
            none => none.insert(Watcher::spawn(self.device.clone(), self.signal.clone())?).watch(submission),
        }
        Ok(())
    }

    /// Makes wgpu calls whose errors would otherwise panic. `what` names the request if memory runs out.
    pub fn guarded<T>(&self, what: impl FnOnce() -> String, calls: impl FnOnce() -> T) -> Result<T> {
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let [validation, internal, memory] = filters.map(|filter| self.device.push_error_scope(filter));
        let value = calls();
        let errors = [memory, internal, validation].map(|scope| self.verdict(scope.pop()));
        self.signal.check_alive()?;
        match errors.into_iter().flatten().next() {
            None => Ok(value),
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::OutOfMemory { what: what() }),
            Some(error) => Err(Error::Backend(error.to_string().trim_end().to_owned())),
        }
    }

    #[cfg(not(target_family = "wasm"))]
    fn verdict(&self, scope: impl Future<Output = Option<wgpu::Error>>) -> Option<wgpu::Error> {
        scope.now_or_never().flatten()
    }

    /// A browser gives an error scope's answer later, when nobody can say which results are sound. So an error there ends the device.
    #[cfg(target_family = "wasm")]
    fn verdict(&self, scope: impl Future<Output = Option<wgpu::Error>> + 'static) -> Option<wgpu::Error> {
        use std::sync::atomic::Ordering::SeqCst;
        let signal = self.signal.clone();
        signal.scopes_asked.fetch_add(1, SeqCst);
        wasm_bindgen_futures::spawn_local(scope.map(move |error| {
            if let Some(error) = error {
                signal.lose(format!("the browser refused some work: {error}"));
            }
            signal.scopes_answered.fetch_add(1, SeqCst);
            signal.wake();
        }));
        None
    }

    pub fn buffer(&self, label: &str, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation };
        self.guarded(|| format!("a buffer of {size} bytes"), || self.device.create_buffer(&descriptor))
    }

    /// A buffer of these bytes, to copy from. wgpu's own staging would lose the device if memory ran out.
    pub fn staged(&self, parts: &[&[u8]]) -> Result<wgpu::Buffer> {
        let size = parts.iter().map(|part| part.len() as u64).sum::<u64>().next_multiple_of(4);
        let buffer = self.buffer("kernel-core upload", size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
        // Creation reported no error, so the buffer can be unmapped only because the device is lost.
        let mut mapped = buffer.get_mapped_range_mut(..).map_err(|_| self.lost())?;
        let mut start = 0;
        for part in parts {
            mapped.slice(start..start + part.len()).copy_from_slice(part);
            start += part.len();
        }
        drop(mapped);
        self.guarded(String::new, || buffer.unmap())?;
        Ok(buffer)
    }

    pub fn readable(&self, size: u64) -> Result<wgpu::Buffer> {
        self.buffer("kernel-core download", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }

    /// Declares the device lost, after wgpu has failed without an error. A poll first lets wgpu give its own reason.
    pub fn lost(&self) -> Error {
        self.signal.poll(&self.device, wgpu::PollType::Poll);
        self.signal.lose("it was destroyed, or its driver failed")
    }

    pub fn check_owns_buffer(&self, buffer: &wgpu::Buffer) -> Result<()> {
        let transition = wgpu::BufferTransition { buffer, state: wgpu::BufferUses::COPY_SRC };
        self.try_out("wrap", |encoder| encoder.transition_resources(once(transition), empty()))
    }

    pub fn check_owns_texture(&self, texture: &wgpu::Texture) -> Result<()> {
        let transition = wgpu::TextureTransition { texture, selector: None, state: wgpu::TextureUses::RESOURCE };
        self.try_out("wrap_texture", |encoder| encoder.transition_resources(empty(), once(transition)))
    }

    /// Tries an app's resource in a command that is never submitted. wgpu has no other way to tell whose it is, and
    /// another device's would take a whole batch with it.
    fn try_out(&self, call: &str, command: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        let trial = self.guarded(String::new, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            command(&mut encoder);
            encoder.finish()
        });
        match trial {
            Err(Error::Backend(why)) if why.contains("doesn't match") => {
                Err(Error::ForeignBuffer { what: format!("the argument of `{call}`") })
            }
            other => other.map(drop),
        }
    }
}
