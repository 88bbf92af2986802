//! Textures on the host: making them, wrapping an app's, and choosing their levels, layers and filters.

mod argument;

pub(crate) use argument::{ImageArgument, check_images};

use crate::cpu::{Cpu, texture_bytes};
use crate::gpu::Context;
use crate::storage::{Memory, Storage, unique_id};
use crate::{Device, Error, Recorder, Result};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use wgpu::{AddressMode, Backend, FilterMode, TextureAspect, TextureFormat, TextureSampleType, TextureUsages};

/// What the textures that we make can be used for, by us or by the app.
const USAGES: TextureUsages = TextureUsages::TEXTURE_BINDING
    .union(TextureUsages::STORAGE_BINDING)
    .union(TextureUsages::COPY_SRC)
    .union(TextureUsages::COPY_DST);

/// Some mip levels of one layer of a texture, and how they are sampled.
///
/// [`Device::wrap_texture`] gives one of an app's texture, and [`Device::image`] makes one. A kernel's
/// [`Texture2d`](crate::Texture2d) and [`StorageTexture2d`](crate::StorageTexture2d) parameters each take `&Image`.
/// Keep it from frame to frame, since bind groups are cached by it.
///
/// It is poisoned as a [`Buffer`](crate::Buffer) is, together with every image that stems from the same call of those
/// two.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_core::wgpu::TextureFormat;
///
/// #[kernel(workgroup_size = 2)]
/// fn paint(to: StorageTexture2d<f32>) {
///     to.store([local_index(), 0], [local_index() as f32, 0.0, 0.0, 1.0]);
/// }
///
/// #[kernel(workgroup_size = 1)]
/// fn centre(from: Texture2d<f32>, colour: &mut [f32; 4]) {
///     *colour = from.sample([0.5, 0.5], 0.0);
/// }
///
/// let device = Device::new()?;
/// let (image, mut colour) = (device.image(TextureFormat::Rgba16Float, [2, 1], 1)?, device.zeros(1)?);
/// device.dispatch(Grid::workgroups(1), paint(&image))?;
/// device.dispatch(Grid::workgroups(1), centre(&image, &mut colour))?;
/// assert_eq!(colour.to_vec()?, [[0.5, 0.0, 0.0, 1.0]]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub struct Image {
    pub(crate) texture: Arc<Texture>,
    pub(crate) choice: Choice,
    /// `None` on the executor.
    handles: Option<Handles>,
}

/// A whole texture, which the images of it share.
pub(crate) struct Texture {
    device: Device,
    pub storage: Arc<Storage>,
    pub format: TextureFormat,
    pub size: [u32; 2],
    layers: u32,
    usage: TextureUsages,
    sample_type: TextureSampleType,
}

/// The part of a texture that an image is, and how it is sampled.
#[derive(Clone)]
pub(crate) struct Choice {
    pub levels: Range<u32>,
    layer: u32,
    pub filter: FilterMode,
    pub edges: AddressMode,
}

/// What a GPU binds.
pub(crate) struct Handles {
    pub id: u64,
    pub view: wgpu::TextureView,
    pub sampler: wgpu::Sampler,
    /// Set when the image is dropped, so that caches let go of the texture.
    pub released: Arc<AtomicBool>,
}

impl Device {
    /// A new texture whose texels are zero, with this width and height and this many mip levels.
    ///
    /// Its format is one that every device can write: `Rgba8` (but not sRGB), `Rgba16` as floats or integers, `R32`,
    /// `Rg32` or `Rgba32`. On the executor this is the only way to an [`Image`].
    pub fn image(&self, format: TextureFormat, size: [usize; 2], levels: usize) -> Result<Image> {
        self.check_alive()?;
        let size = self.check_image(format, size, levels)?;
        let what = format!("an image of size {size:?}");
        let storage = match self.stream() {
            None => Cpu::allocate(&what, texture_bytes(size, levels as u32))?,
            Some(stream) => {
                let descriptor = wgpu::TextureDescriptor {
                    label: Some("kernel-core image"),
                    size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: 1 },
                    mip_level_count: levels as u32,
                    sample_count: 1,
                    dimension: wgpu::TextureDimension::D2,
                    format,
                    usage: USAGES,
                    view_formats: &[],
                    texture_binding_view_dimension: None,
                };
                stream.allocate_texture(what, &descriptor)?
            }
        };
        let (device, sample_type) = (self.clone(), self.sample_type(format)?);
        Image::whole(Texture { device, storage, format, size, layers: 1, usage: USAGES, sample_type }, levels as u32)
    }

    /// An app's two-dimensional texture, without a copy: all mip levels of its first layer, or of that layer's depth.
    ///
    /// It needs the usage `TEXTURE_BINDING` to be read, and `STORAGE_BINDING` to be written. It must not be destroyed
    /// while queued work uses it. Samples are clamped to its edges, and linear if its format allows.
    pub fn wrap_texture(&self, texture: &wgpu::Texture) -> Result<Image> {
        let context = &self.stream_for("wrap_texture")?.context;
        check_wrappable(texture, context.backend)?;
        context.check_owns_texture(texture)?;
        let whole = Texture {
            device: self.clone(),
            // The memory is the app's, so none of it counts as ours.
            storage: Storage::new(0, Memory::Texture(texture.clone())),
            format: texture.format(),
            size: [texture.width(), texture.height()],
            layers: texture.depth_or_array_layers(),
            usage: texture.usage(),
            sample_type: self.sample_type(texture.format())?,
        };
        Image::whole(whole, texture.mip_level_count())
    }

    fn check_image(&self, format: TextureFormat, size: [usize; 2], levels: usize) -> Result<[u32; 2]> {
        if !format.guaranteed_format_features(wgpu::Features::empty()).allowed_usages.contains(USAGES)
            || !format.required_features().is_empty()
        {
            return Err(Error::InvalidArgument(format!(
                "not every device can write the format {format:?}; take one such as Rgba8Unorm, Rgba16Float or \
                 R32Float, or make the texture with wgpu and call `wrap_texture`"
            )));
        }
        if size.contains(&0) {
            return Err(Error::InvalidArgument(format!("an image needs at least one texel, but its size is {size:?}")));
        }
        let longest = size[0].max(size[1]);
        Error::check_limit(longest, self.info().limits.max_texture_dimension_2d, "max_texture_dimension_2d", || {
            "the longer side of an image".to_owned()
        })?;
        let most = longest.ilog2() as usize + 1;
        if !(1..=most).contains(&levels) {
            let problem = format!("an image of size {size:?} has from 1 to {most} mip levels, not {levels}");
            return Err(Error::InvalidArgument(problem));
        }
        Ok(size.map(|side| side as u32))
    }

    fn sample_type(&self, format: TextureFormat) -> Result<TextureSampleType> {
        match format.sample_type(Some(aspect(format)), Some(self.info().features)) {
            // Read as plain floats, a depth needs no type of its own in kernels.
            Some(TextureSampleType::Depth) => Ok(TextureSampleType::Float { filterable: false }),
            Some(other) => Ok(other),
            None => Err(Error::InvalidArgument(format!("kernels cannot use a texture of format {format:?}"))),
        }
    }
}

fn check_wrappable(texture: &wgpu::Texture, backend: Backend) -> Result<()> {
    let problem = if texture.dimension() != wgpu::TextureDimension::D2 {
        "kernels take only two-dimensional textures; copy this one to a buffer, or to the layers of such a texture"
    } else if texture.sample_count() > 1 {
        "kernels cannot take a multisampled texture; resolve it first"
    } else if !texture.usage().intersects(TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING) {
        "a kernel's texture needs the usage TEXTURE_BINDING or STORAGE_BINDING"
    } else if backend == Backend::Gl && texture.depth_or_array_layers() > 1 {
        "OpenGL cannot bind one layer of a texture that has several; copy it to a texture of its own"
    } else {
        return Ok(());
    };
    Err(Error::invalid_argument(problem))
}

fn aspect(format: TextureFormat) -> TextureAspect {
    if format.has_depth_aspect() { TextureAspect::DepthOnly } else { TextureAspect::All }
}

impl Texture {
    fn is_filterable(&self) -> bool {
        self.sample_type == TextureSampleType::Float { filterable: true }
    }

    fn raw(&self) -> Option<&wgpu::Texture> {
        if let Memory::Texture(raw) = &self.storage.memory { Some(raw) } else { None }
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        self.device.release(&self.storage);
    }
}

impl Handles {
    fn new(context: &Context, texture: &wgpu::Texture, choice: &Choice) -> Result<Self> {
        let view = wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2),
            aspect: aspect(texture.format()),
            base_mip_level: choice.levels.start,
            mip_level_count: Some(choice.levels.end - choice.levels.start),
            base_array_layer: choice.layer,
            array_layer_count: Some(1),
            ..Default::default()
        };
        let sampler = wgpu::SamplerDescriptor {
            address_mode_u: choice.edges,
            address_mode_v: choice.edges,
            mag_filter: choice.filter,
            min_filter: choice.filter,
            mipmap_filter: match choice.filter {
                FilterMode::Nearest => wgpu::MipmapFilterMode::Nearest,
                FilterMode::Linear => wgpu::MipmapFilterMode::Linear,
            },
            border_color: (choice.edges == AddressMode::ClampToBorder)
                .then_some(wgpu::SamplerBorderColor::TransparentBlack),
            ..Default::default()
        };
        let create = || (texture.create_view(&view), context.device.create_sampler(&sampler));
        let (view, sampler) = context.guarded(|| "a view of a texture".to_owned(), create)?;
        Ok(Self { id: unique_id(), view, sampler, released: Arc::default() })
    }
}

impl Image {
    fn whole(texture: Texture, levels: u32) -> Result<Self> {
        let filter = if texture.is_filterable() { FilterMode::Linear } else { FilterMode::Nearest };
        Self::new(&Arc::new(texture), Choice { levels: 0..levels, layer: 0, filter, edges: AddressMode::ClampToEdge })
    }

    fn new(texture: &Arc<Texture>, choice: Choice) -> Result<Self> {
        let on_gpu = texture.device.stream().zip(texture.raw());
        let handles = on_gpu.map(|(stream, raw)| Handles::new(&stream.context, raw, &choice)).transpose()?;
        Ok(Self { texture: texture.clone(), choice, handles })
    }

    /// Some of its mip levels, the first of which becomes level 0. A kernel writes to an image of one level.
    pub fn levels(&self, levels: Range<usize>) -> Result<Self> {
        let (first, count) = (self.choice.levels.start, self.level_count());
        if levels.is_empty() || levels.end > count {
            return Err(Error::InvalidArgument(format!("the mip levels {levels:?} are not some of 0..{count}")));
        }
        // In OpenGL the range is a setting of the whole texture, so one image would change what another sees.
        if levels.len() < count && self.texture.device.stream().is_some_and(|it| it.context.backend == Backend::Gl) {
            return Err(Error::invalid_argument(
                "OpenGL cannot bind only some mip levels of a texture; give each level a texture of its own",
            ));
        }
        let levels = first + levels.start as u32..first + levels.end as u32;
        Self::new(&self.texture, Choice { levels, ..self.choice.clone() })
    }

    /// The same levels of another layer of the texture.
    pub fn layer(&self, layer: usize) -> Result<Self> {
        let count = self.texture.layers;
        match u32::try_from(layer) {
            Ok(layer) if layer < count => Self::new(&self.texture, Choice { layer, ..self.choice.clone() }),
            _ => Err(Error::InvalidArgument(format!("there is no layer {layer} in a texture of {count}"))),
        }
    }

    /// The same texels, with this filter between texels and between levels, and this rule beyond the edges.
    pub fn sampled(&self, filter: FilterMode, edges: AddressMode) -> Result<Self> {
        if filter == FilterMode::Linear && !self.texture.is_filterable() {
            return Err(Error::InvalidArgument(format!(
                "this device cannot filter the format {:?}: sample it with `FilterMode::Nearest`",
                self.format()
            )));
        }
        let has_borders = self.texture.device.info().features.contains(wgpu::Features::ADDRESS_MODE_CLAMP_TO_BORDER);
        if edges == AddressMode::ClampToBorder && !has_borders {
            let feature = "borders (wgpu's feature ADDRESS_MODE_CLAMP_TO_BORDER)".to_owned();
            return Err(Error::MissingFeature { what: "`AddressMode::ClampToBorder`".to_owned(), feature });
        }
        Self::new(&self.texture, Choice { filter, edges, ..self.choice.clone() })
    }

    /// The width and the height of its first level.
    pub fn size(&self) -> [usize; 2] {
        level_size(self.texture.size, self.choice.levels.start).map(|side| side as usize)
    }

    /// The number of its mip levels.
    pub fn level_count(&self) -> usize {
        self.choice.levels.len()
    }

    /// The format of its texels.
    pub fn format(&self) -> TextureFormat {
        self.texture.format
    }

    /// Accepts the whole texture as it is after the work queued so far, whatever panicked. It does not wait.
    pub fn clear_poison(&self) {
        self.texture.device.sink().cleanse(&self.texture.storage);
    }

    /// The whole wgpu texture, for the app's own passes and copies, or `None` on the executor.
    pub fn as_wgpu(&self) -> Option<&wgpu::Texture> {
        self.texture.raw()
    }

    pub(crate) fn handles(&self) -> &Handles {
        self.handles.as_ref().expect("every launch checks that an image is its device's own")
    }

    fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.choice, &other.choice);
        let shares_levels = ours.levels.start < theirs.levels.end && theirs.levels.start < ours.levels.end;
        self.texture.storage.is(&other.texture.storage) && ours.layer == theirs.layer && shares_levels
    }
}

/// The width and the height of a mip level of a texture of this size.
pub(crate) fn level_size(size: [u32; 2], level: u32) -> [u32; 2] {
    size.map(|side| (side >> level).max(1))
}

impl Drop for Image {
    fn drop(&mut self) {
        if let (Some(handles), Some(stream)) = (&self.handles, self.texture.device.stream()) {
            handles.released.store(true, SeqCst);
            stream.mark_bind_groups_stale();
        }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Image");
        f.field("format", &self.format()).field("size", &self.size()).field("levels", &self.level_count()).finish()
    }
}
