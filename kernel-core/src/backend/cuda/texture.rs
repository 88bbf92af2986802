//! Textures: CUDA's mipmapped arrays, and the objects through which kernels read and write them.

use super::context::{Context, no_room_for};
use super::descriptors::{ArrayShape, BoxCopy, BoxCopyEnd, Resource, Sampler};
use super::driver::Handle;
use super::memory::Heap;
use super::stream::{Event, EventKind, Stream};
use crate::error::Result;
use crate::launch::ImageArgument;
use crate::lock::lock;
use crate::storage::Memory;
use crate::texture::{Selection, TextureDescription};
use kernel_ptx::TextureArgument;
use std::collections::hash_map::{Entry, HashMap};
use std::ffi::c_uint;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};
use wgpu::{AddressMode, FilterMode, TextureFormat, TextureSampleType};

/// `CUDA_ARRAY3D_SURFACE_LDST`.
const ALLOWS_SURFACES: c_uint = 2;

// Values of `CUmemorytype`.
const DEVICE_MEMORY: c_uint = 2;
const ARRAY_MEMORY: c_uint = 3;

// The flags `CU_TRSF_READ_AS_INTEGER`, `CU_TRSF_NORMALIZED_COORDINATES` and `CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION`.
const READ_AS_INTEGER: c_uint = 1;
const NORMALIZED_COORDINATES: c_uint = 2;
const FULL_TRILINEAR: c_uint = 0x20;

/// CUDA cannot fill an array, so zeros are copied in from a buffer of at most this size, which holds any one row.
const ZEROED_BYTES: usize = 4 << 20;

/// A whole texture. It owns all its objects, since queued work holds the texture, and not the image.
pub(super) struct Texture {
    context: Arc<Context>,
    description: TextureDescription,
    array: Handle,
    /// The surface object of each mip level.
    surfaces: Vec<u64>,
    readers: Mutex<HashMap<Selection, u64>>,
    /// No journal knows of the copies that zero the texture, so it must outlive them by itself.
    zeroed: Event,
}

impl Memory for Texture {}

/// The objects of one image.
pub(super) struct Objects {
    reader: u64,
    writer: u64,
}

impl Memory for Objects {}

/// A `CUarray_format`, and the bytes of a channel.
fn channel_format(format: TextureFormat) -> (c_uint, usize) {
    use TextureFormat::*;
    match format {
        Rgba8Unorm | Rgba8Uint => (0x01, 1),
        Rgba16Uint => (0x02, 2),
        R32Uint | Rg32Uint | Rgba32Uint => (0x03, 4),
        Rgba8Snorm | Rgba8Sint => (0x08, 1),
        Rgba16Sint => (0x09, 2),
        R32Sint | Rg32Sint | Rgba32Sint => (0x0a, 4),
        Rgba16Float => (0x10, 2),
        R32Float | Rg32Float | Rgba32Float => (0x20, 4),
        _ => unreachable!("`Device::image` refuses {format:?}"),
    }
}

impl Texture {
    /// A texture of zeros, and about how many bytes it takes.
    pub fn new(heap: Heap, stream: &Arc<Stream>, description: &TextureDescription) -> Result<(Self, u64)> {
        // A depth of zero asks for two dimensions.
        let size = std::array::from_fn(|axis| description.sides().get(axis).map_or(0, |&side| side as usize));
        let context = &stream.context;
        let ((format, channel_bytes), channels) = (channel_format(description.format), description.format.components());
        let shape = ArrayShape { size, format, channels: channels.into(), flags: ALLOWS_SURFACES };
        let (zeroed, mut array) = (Event::new(context, EventKind::Plain)?, Handle::NULL);
        // SAFETY: the shape has the driver's layout, and the call stores one handle.
        let created = context.call(|driver| unsafe { (driver.create_array)(&mut array, &shape, description.levels) });
        created.map_err(no_room_for(|| format!("an image of size {:?}", description.sides())))?;
        let (surfaces, readers) = Default::default();
        let mut texture =
            Self { context: context.clone(), description: *description, array, surfaces, readers, zeroed };

        let texel_bytes = channel_bytes * usize::from(channels);
        let prepared = texture.prepare_levels(heap, stream, texel_bytes);
        texture.zeroed.record(stream).and(prepared)?;
        let texels = (0..description.levels).map(|level| description.level_size(level).map(u64::from));
        Ok((texture, texels.map(|[width, height, depth]| width * height * depth * texel_bytes as u64).sum()))
    }

    /// Gives each level its surface object and its zeros.
    fn prepare_levels(&mut self, heap: Heap, stream: &Arc<Stream>, texel_bytes: usize) -> Result<()> {
        // Some cards copy only from rows that are aligned as CUDA's own pitched memory is.
        let [width, height, depth] = self.description.size.map(|side| side as usize);
        let pitch = (width * texel_bytes).next_multiple_of(512);
        let rows = (ZEROED_BYTES / pitch).clamp(1, height);
        let slices = (ZEROED_BYTES / pitch / rows).clamp(1, depth);
        let zeros = heap.zeros(stream, (pitch * rows * slices) as u64)?;
        for level in 0..self.description.levels {
            let (mut array, mut surface) = (Handle::NULL, 0);
            // SAFETY: the texture has this level, and the call stores one handle.
            self.context.call(|driver| unsafe { (driver.array_level)(&mut array, self.array, level) })?;
            let resource = Resource { is_mipmapped: 0, array: array.0, unused: [0; 16] };
            // SAFETY: the resource has the driver's layout, and the call stores one object.
            self.context.call(|driver| unsafe { (driver.create_surface)(&mut surface, &resource) })?;
            self.surfaces.push(surface);

            let [width, height, depth] = self.description.level_size(level).map(|side| side as usize);
            for [y, z] in (0..depth).step_by(slices).flat_map(|z| (0..height).step_by(rows).map(move |y| [y, z])) {
                let end = |memory_type, start, address, array, pitch, rows| BoxCopyEnd {
                    start,
                    level: 0,
                    memory_type,
                    host: null(),
                    address,
                    array,
                    reserved: 0,
                    pitch,
                    rows,
                };
                let copy = BoxCopy {
                    from: end(DEVICE_MEMORY, [0; 3], zeros.address, null_mut(), pitch, rows),
                    to: end(ARRAY_MEMORY, [0, y, z], 0, array.0, 0, 0),
                    row_bytes: width * texel_bytes,
                    rows: rows.min(height - y),
                    slices: slices.min(depth - z),
                };
                // SAFETY: the copy has the driver's layout, and lies within both its ends.
                self.context.call(|driver| unsafe { (driver.copy_box)(&copy, stream.handle) })?;
            }
        }
        Ok(())
    }

    pub fn view(&self, selection: &Selection) -> Result<Objects> {
        let reader = match lock(&self.readers).entry(selection.clone()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => *place.insert(self.create_reader(selection)?),
        };
        Ok(Objects { reader, writer: self.surfaces[selection.levels.start as usize] })
    }

    fn create_reader(&self, Selection { levels, filter, edges, .. }: &Selection) -> Result<u64> {
        let edges = match edges {
            AddressMode::Repeat => 0,
            AddressMode::ClampToEdge => 1,
            AddressMode::MirrorRepeat => 2,
            AddressMode::ClampToBorder => 3,
        };
        let filter = c_uint::from(*filter == FilterMode::Linear);
        let is_float = matches!(self.description.sample_type, TextureSampleType::Float { .. });
        let sampler = Sampler {
            edges: [edges; 3],
            filter,
            flags: NORMALIZED_COORDINATES | FULL_TRILINEAR | if is_float { 0 } else { READ_AS_INTEGER },
            level_filter: filter,
            level_range: [levels.start as f32, (levels.end - 1) as f32],
            ..Sampler::default()
        };
        let (resource, mut reader) = (Resource { is_mipmapped: 1, array: self.array.0, unused: [0; 16] }, 0);
        let no_view = null();
        // SAFETY: both descriptions have the driver's layout, and the call stores one object.
        self.context.call(|driver| unsafe { (driver.create_texture)(&mut reader, &resource, &sampler, no_view) })?;
        Ok(reader)
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        // This fails only on a lost device, where nothing runs any more.
        _ = self.zeroed.wait();
        // SAFETY: each batch holds the textures that it uses until it has run, and each object is destroyed once.
        unsafe {
            lock(&self.readers).values().for_each(|&it| self.context.free(|driver| (driver.destroy_texture)(it)));
            self.surfaces.iter().for_each(|&it| self.context.free(|driver| (driver.destroy_surface)(it)));
            self.context.free(|driver| (driver.destroy_array)(self.array));
        }
    }
}

/// What a launch passes for an image.
pub(super) fn argument(image: &ImageArgument<'_>) -> TextureArgument {
    let (view, objects) = (image.view, image.view.binding.memory::<Objects>());
    TextureArgument {
        object: if image.writable { objects.writer } else { objects.reader },
        first_level: view.selection.levels.start,
        channels: view.description.format.components().into(),
    }
}
