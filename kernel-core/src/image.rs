//! Textures on the host: making them, and choosing their levels, layers and filters.

use crate::allocation::Allocation;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::lang::{Channel, StorageTexture2d, StorageTexture3d, Texture2d, Texture3d};
use crate::launch::{Arguments, ImageArgument};
use crate::parameter::Parameter;
use crate::storage::Storage;
use crate::texture::{Selection, TextureDescription, TextureView, aspect};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use wgpu::{AddressMode, FilterMode, TextureFormat, TextureSampleType, TextureUsages};

/// What the textures that we make can be used for, by us or by the app.
const USAGES: TextureUsages = TextureUsages::TEXTURE_BINDING
    .union(TextureUsages::STORAGE_BINDING)
    .union(TextureUsages::COPY_SRC)
    .union(TextureUsages::COPY_DST);

/// Some mip levels of one layer of a texture, and how they are sampled.
///
/// [`Device::wrap_texture`] gives an image of an app's texture, and [`Device::image`] makes one. A kernel's
/// [`Texture2d`](crate::Texture2d) and [`StorageTexture2d`](crate::StorageTexture2d) parameters each take `&Image`.
/// [`Texture3d`](crate::Texture3d) and [`StorageTexture3d`](crate::StorageTexture3d) take an image of three dimensions,
/// `&Image<3>`. Keep it from frame to frame, since bind groups are cached by it.
///
/// It is poisoned as a [`Buffer`](crate::Buffer) is, together with every other image of its texture.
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
pub struct Image<const D: usize = 2> {
    pub(crate) view: Arc<TextureView>,
    texture: Arc<Allocation>,
    _binding: Arc<Allocation>,
    pub(crate) device: Device,
}

impl Device {
    /// A new texture whose texels are zero, of size `[width, height]` or `[width, height, depth]`, with this many mip
    /// levels.
    ///
    /// Its format is one that every device can write: `Rgba8` (but not sRGB), `Rgba16` as floats or integers, `R32`,
    /// `Rg32` or `Rgba32`. On CUDA and the executor, this is the only way to an [`Image`].
    pub fn image<const D: usize>(&self, format: TextureFormat, size: [usize; D], levels: usize) -> Result<Image<D>> {
        self.backend().check_alive()?;
        let (size, sample_type) = (self.check_image(format, &size, levels)?, self.sample_type(format)?);
        let description = TextureDescription {
            format,
            dimensions: D,
            size,
            levels: levels as u32,
            layers: 1,
            usage: USAGES,
            sample_type,
        };
        let (memory, bytes) = self.backend().allocate_texture(&description)?;
        Image::whole(self, description, Storage::new(self.id(), bytes, memory))
    }

    fn check_image(&self, format: TextureFormat, size: &[usize], levels: usize) -> Result<[u32; 3]> {
        if !matches!(size.len(), 2 | 3) {
            return Err(Error::InvalidArgument(format!(
                "an image has two or three dimensions, but its size is {size:?}"
            )));
        }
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
        let (longest, limits) = (size.iter().fold(0, |longest, &side| side.max(longest)), &self.info().limits);
        let (allowed, limit) = match size.len() {
            2 => (limits.max_texture_dimension_2d, "max_texture_dimension_2d"),
            _ => (limits.max_texture_dimension_3d, "max_texture_dimension_3d"),
        };
        Error::check_limit(longest, allowed, limit, || "the longest side of an image".to_owned())?;
        let most = longest.ilog2() as usize + 1;
        if !(1..=most).contains(&levels) {
            let problem = format!("an image of size {size:?} has from 1 to {most} mip levels, not {levels}");
            return Err(Error::InvalidArgument(problem));
        }
        Ok(std::array::from_fn(|axis| size.get(axis).map_or(1, |&side| side as u32)))
    }

    pub(crate) fn sample_type(&self, format: TextureFormat) -> Result<TextureSampleType> {
        match format.sample_type(Some(aspect(format)), Some(self.info().features)) {
            // Read as plain floats, a depth needs no type of its own in kernels.
            Some(TextureSampleType::Depth) => Ok(TextureSampleType::Float { filterable: false }),
            Some(other) => Ok(other),
            None => Err(Error::InvalidArgument(format!("kernels cannot use a texture of format {format:?}"))),
        }
    }
}

impl<const D: usize> Image<D> {
    /// All the mip levels of the first layer of a texture.
    pub(crate) fn whole(device: &Device, description: TextureDescription, texture: Storage) -> Result<Self> {
        let filter = if description.is_filterable() { FilterMode::Linear } else { FilterMode::Nearest };
        let selection = Selection { levels: 0..description.levels, layer: 0, filter, edges: AddressMode::ClampToEdge };
        Self::new(device, description, device.adopt(texture), selection)
    }

    fn new(
        device: &Device,
        description: TextureDescription,
        texture: Arc<Allocation>,
        selection: Selection,
    ) -> Result<Self> {
        let memory = device.backend().view_texture(&texture.storage, &selection)?;
        let binding = device.adopt(Storage::new(device.id(), 0, memory));
        let view =
            TextureView { description, selection, texture: texture.storage.clone(), binding: binding.storage.clone() };
        Ok(Self { view: Arc::new(view), texture, _binding: binding, device: device.clone() })
    }

    /// Another image of the same texture.
    fn with(&self, selection: Selection) -> Result<Self> {
        Self::new(&self.device, self.view.description, self.texture.clone(), selection)
    }

    /// Some of its mip levels, the first of which becomes level 0. A kernel writes to an image of one level.
    pub fn levels(&self, levels: Range<usize>) -> Result<Self> {
        let (first, count) = (self.view.selection.levels.start, self.level_count());
        if levels.is_empty() || levels.end > count {
            return Err(Error::InvalidArgument(format!("the mip levels {levels:?} are not some of 0..{count}")));
        }
        let levels = first + levels.start as u32..first + levels.end as u32;
        self.with(Selection { levels, ..self.view.selection.clone() })
    }

    /// The same texels, with this filter between texels and between levels, and this rule beyond the edges.
    pub fn sampled(&self, filter: FilterMode, edges: AddressMode) -> Result<Self> {
        if filter == FilterMode::Linear && !self.view.description.is_filterable() {
            return Err(Error::InvalidArgument(format!(
                "this device cannot filter the format {:?}: sample it with `FilterMode::Nearest`",
                self.format()
            )));
        }
        let has_borders = self.device.info().features.contains(wgpu::Features::ADDRESS_MODE_CLAMP_TO_BORDER);
        if edges == AddressMode::ClampToBorder && !has_borders {
            let feature = "borders (wgpu's feature ADDRESS_MODE_CLAMP_TO_BORDER)".to_owned();
            return Err(Error::MissingFeature { what: "`AddressMode::ClampToBorder`".to_owned(), feature });
        }
        self.with(Selection { filter, edges, ..self.view.selection.clone() })
    }

    /// The width and the height of its first level, and with three dimensions, the depth.
    pub fn size(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.view.level_size(0)[axis] as usize)
    }

    /// The number of its mip levels.
    pub fn level_count(&self) -> usize {
        self.view.level_count()
    }

    /// The format of its texels.
    pub fn format(&self) -> TextureFormat {
        self.view.description.format
    }

    /// Accepts the whole texture as it is after the work queued so far, whatever panicked. It does not wait.
    pub fn clear_poison(&self) {
        self.device.clear_poison(&self.texture.storage);
    }
}

impl Image {
    /// The same levels of another layer of the texture.
    pub fn layer(&self, layer: usize) -> Result<Self> {
        let count = self.view.description.layers;
        match u32::try_from(layer) {
            Ok(layer) if layer < count => self.with(Selection { layer, ..self.view.selection.clone() }),
            _ => Err(Error::InvalidArgument(format!("there is no layer {layer} in a texture of {count}"))),
        }
    }
}

impl<const D: usize> fmt::Debug for Image<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Image");
        f.field("format", &self.format()).field("size", &self.size()).field("levels", &self.level_count()).finish()
    }
}

/// The scalars are the fields that the compiler's library gives each kind of texture.
fn encode<'a, T: Channel, const D: usize>(image: &'a Image<D>, writable: bool, arguments: &mut Arguments<'a>) {
    let number = arguments.images.len();
    arguments.images.push(ImageArgument {
        view: &image.view,
        parameter: arguments.scalars.len(),
        channel: T::SCALAR,
        writable,
    });
    let fields = [number].into_iter().chain(image.size()).chain([image.level_count() - 1]);
    fields.for_each(|field| arguments.scalar(field as u64));
}

macro_rules! parameters {
    ($($texture:ident: $dimensions:literal, writable = $writable:literal;)*) => {$(
        impl<'a, T: Channel> Parameter<'a> for $texture<T> {
            type Host = &'a Image<$dimensions>;
            const SCALARS: usize = 2 + $dimensions;
            fn encode(image: Self::Host, arguments: &mut Arguments<'a>) {
                encode::<T, $dimensions>(image, $writable, arguments);
            }
        }
    )*};
}

parameters! {
    Texture2d: 2, writable = false;
    Texture3d: 3, writable = false;
    StorageTexture2d: 2, writable = true;
    StorageTexture3d: 3, writable = true;
}
